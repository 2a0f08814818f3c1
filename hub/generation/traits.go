package generation

import (
	"bufio"
	"errors"
	"io"
	"math/bits"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/internal/flat"
)

const mostRecentTraits = 1 << 14

// A traitsWriter numbers traits, giving those that it has lately seen the same
// number again. Their table waits in a file, since with CMCD hardly two are equal.
type traitsWriter struct {
	recent []numberedTraits
	count  uint32
	file   *os.File
	out    *bufio.Writer
}

type numberedTraits struct {
	traits [1]Traits
	after  uint32 // one more than their number
}

func newTraitsWriter(dir string, views int) (*traitsWriter, error) {
	file, err := ScratchFile(dir)
	slots := min(mostRecentTraits, 1<<bits.Len(uint(views)))
	return &traitsWriter{recent: make([]numberedTraits, slots), file: file, out: bufio.NewWriterSize(file, 64<<10)}, err
}

func (t *traitsWriter) number(run *Run) uint32 {
	traits := [1]Traits{{run.Labels, run.Reports}}
	slot := &t.recent[xxh3.Hash(flat.Bytes(traits[:]))&uint64(len(t.recent)-1)]
	if slot.after == 0 || slot.traits != traits {
		t.count++
		*slot = numberedTraits{traits, t.count}
		_, _ = t.out.Write(flat.Bytes(slot.traits[:])) // the error stays for Flush
	}
	return slot.after - 1
}

// copyTo passes the table's bytes to write.
func (t *traitsWriter) copyTo(write func([]byte)) error {
	err, buffer := t.out.Flush(), make([]byte, t.out.Size())
	for offset, n := int64(0), 0; err == nil; offset += int64(n) {
		n, err = t.file.ReadAt(buffer, offset)
		write(buffer[:n])
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
