package logfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxWindow is what "zstd --long" asks for, and the most that zstd itself allows unasked.
const maxWindow = 128 << 20

// A File reads a log's text, whatever way it is stored.
type File struct {
	io.Reader
	// Plain says that the text is the file's own bytes, so offsets are the same in both.
	Plain bool

	stored  countingReader
	closers []io.Closer
}

type countingReader struct {
	io.Reader
	count atomic.Int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// Open opens a log, or standard input for "-". It goes by content, not by name,
// to undo gzip, zstd, bzip2 and UTF-16.
func Open(path string) (*File, error) {
	if path == Stdin {
		return NewFile(os.Stdin)
	}
	stored, err := os.Open(path)
	if err != nil {
		return nil, ExplainDenied(err)
	}
	f, err := NewFile(stored)
	if err != nil {
		stored.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.closers = append(f.closers, stored)
	return f, nil
}

// NewFile is Open for a log that is open already, and that Close leaves open.
func NewFile(stored io.Reader) (*File, error) {
	f := &File{stored: countingReader{Reader: stored}}
	f.Reader = &f.stored
	head, err := f.peek()
	if err != nil {
		return nil, err
	}
	opens := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case opens("\x1f\x8b"):
		if f.Reader, err = gzip.NewReader(bufio.NewReaderSize(f.Reader, 64<<10)); err != nil {
			return nil, err
		}
	case opens("\x28\xb5\x2f\xfd"), opens("\x50\x2a\x4d\x18"): // pzstd opens with a skippable frame
		decoder, err := zstd.NewReader(f.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		f.Reader, f.closers = decoder, append(f.closers, decoder.IOReadCloser())
	case opens("BZh") && len(head) > 3 && head[3] >= '1' && head[3] <= '9':
		f.Reader = bzip2.NewReader(bufio.NewReaderSize(f.Reader, 64<<10))
	case opens("\xfd7zX"), opens("PK\x03\x04"):
		return nil, errors.New(`only gzip, zstd and bzip2 are unpacked; unpack it first, or pipe it to "-"`)
	default:
		f.Plain = true
	}
	if !f.Plain {
		if head, err = f.peek(); err != nil {
			f.Close()
			return nil, err
		}
	}
	if opens("\xff\xfe") || opens("\xfe\xff") {
		f.Reader, f.Plain = transform.NewReader(f.Reader, unicode.BOMOverride(transform.Nop)), false
	}
	return f, nil
}

// peek returns the first bytes, and leaves them to be read.
func (f *File) peek() ([]byte, error) {
	buffered := bufio.NewReaderSize(f.Reader, 16) // larger reads pass it by
	f.Reader = buffered
	head, err := buffered.Peek(4)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// Consumed returns how many of the stored bytes have been read.
func (f *File) Consumed() int64 { return f.stored.count.Load() }

// Close releases the file.
func (f *File) Close() (err error) {
	for _, closer := range f.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}
