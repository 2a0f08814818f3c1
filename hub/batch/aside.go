package batch

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/envelope"
)

// An aside takes the records that a count has no room for, from all its workers.
// They go to a temporary file, or to the hub that will finish the count.
type aside struct {
	mu   sync.Mutex
	dir  string
	file *os.File // made when first needed, unless there is another place
	out  *bufio.Writer
	size int64
}

// A stretch is where some bytes lie in an aside.
type stretch struct {
	Offset   int64
	Bytes    uint32
	Checksum uint32
}

const asideBuffer = 256 << 10

// use calls write with the aside to itself. What that puts can be read once use returns.
func (a *aside) use(write func()) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.out == nil {
		if a.file, err = generation.ScratchFile(a.dir); err == nil {
			a.out = bufio.NewWriterSize(a.file, asideBuffer)
		}
	}
	if err == nil {
		write()
		err = a.out.Flush()
	}
	if err != nil {
		return fmt.Errorf("set records aside: %w", err)
	}
	return nil
}

// put is for the functions given to use.
func (a *aside) put(data []byte) stretch {
	_, _ = a.out.Write(data) // the error stays for Flush
	a.size += int64(len(data))
	return stretch{a.size - int64(len(data)), uint32(len(data)), envelope.Extend(0, data)}
}

// fetch fills data, which must be as long as the stretch.
func (s stretch) fetch(from io.ReaderAt, data []byte) error {
	if n, err := from.ReadAt(data, s.Offset); n < len(data) || envelope.Extend(0, data) != s.Checksum {
		return fmt.Errorf("read records back: %w", cmp.Or(err, envelope.ErrDamaged))
	}
	return nil
}

func (a *aside) ReadAt(data []byte, offset int64) (int, error) { return a.file.ReadAt(data, offset) }

func (a *aside) close() {
	if a.file != nil {
		a.file.Close()
	}
}
