package logfile

import (
	"bytes"
	"io"

	"github.com/viewtally/viewtally/agent/edge"
)

const (
	// blockSize stays within a core's cache, and holds the longest line.
	blockSize = 128 << 10
	// chunkSize is larger, so that the workers of a scan seldom wait for their turn.
	chunkSize = 256 << 10
	// keptOfLine is enough of a line for a reader to see that it is too long.
	keptOfLine = edge.MaxLine + 16
)

// A splitter cuts a stream into blocks of whole lines, in fixed memory.
type splitter struct {
	r       io.Reader
	partial []byte // the start of a line whose end has not been read
	dropped int64  // bytes of that line that are not kept
}

// next fills buffer with one line or more, and says how many bytes are missing
// from the first. After io.EOF it may be called again, if the stream grows.
func (s *splitter) next(buffer []byte) (block []byte, dropped int64, err error) {
	n := copy(buffer, s.partial)
	for err == nil {
		n = s.shorten(buffer, n)
		var read int
		read, err = s.r.Read(buffer[n:])
		n += read
		if bytes.IndexByte(buffer[n-read:n], '\n') >= 0 {
			end := bytes.LastIndexByte(buffer[:n], '\n') + 1
			s.partial = append(s.partial[:0], buffer[end:n]...)
			dropped, s.dropped = s.dropped, 0
			return buffer[:end], dropped, nil // a reader repeats its error
		}
	}
	s.partial = append(s.partial[:0], buffer[:s.shorten(buffer, n)]...)
	return nil, 0, err
}

// shorten makes room after an unfinished line of n bytes, and returns its new
// length. Zeros before it go first: truncating an open log leaves any number.
func (s *splitter) shorten(buffer []byte, n int) int {
	length := n
	if n > 0 && buffer[0] == 0 {
		length = copy(buffer, bytes.TrimLeft(buffer[:n], "\x00"))
	}
	length = min(length, keptOfLine)
	s.dropped += int64(n - length)
	return length
}

// cutLine parts a block's first line, without its newline, from the rest.
func cutLine(block []byte) (line, rest []byte) {
	end := bytes.IndexByte(block, '\n')
	return block[:end], block[end+1:]
}

// Lines reads a stream line by line, in fixed memory. A line longer than
// edge.MaxLine may come shortened, but still too long for a reader to accept.
type Lines struct {
	splitter      splitter
	buffer, block []byte
	last, kept    []byte // the line last returned, and room for it while the buffer is filled again
	offset        int64
}

// NewLines returns the lines of r.
func NewLines(r io.Reader) *Lines { return &Lines{splitter: splitter{r: r}} }

// Next returns the next line without its newline, valid until the next call.
// It returns io.EOF when no whole line is left, and goes on if the stream grows.
func (l *Lines) Next() ([]byte, error) {
	if len(l.block) == 0 {
		if l.buffer == nil {
			l.buffer = make([]byte, blockSize)
		}
		l.kept = append(l.kept[:0], l.last...)
		l.last = l.kept
		block, dropped, err := l.splitter.next(l.buffer)
		if err != nil {
			return nil, err
		}
		l.block, l.offset = block, l.offset+dropped
	}
	l.last, l.block = cutLine(l.block)
	l.offset += int64(len(l.last)) + 1
	return l.last, nil
}

// Last returns the last line that Next has given, even if that has failed since.
func (l *Lines) Last() []byte { return l.last }

// Offset returns how many bytes of the stream the lines returned so far took up.
func (l *Lines) Offset() int64 { return l.offset }

// Rest returns, after io.EOF, what follows the last newline, and how many bytes
// of the stream that takes up. Once a file is finished, it is for Reader.LastLine.
func (l *Lines) Rest() (line []byte, size int64) {
	return l.splitter.partial, int64(len(l.splitter.partial)) + l.splitter.dropped
}

// Reset starts again on another stream, and keeps the memory.
func (l *Lines) Reset(r io.Reader) {
	*l = Lines{splitter: splitter{r: r, partial: l.splitter.partial[:0]}, buffer: l.buffer, kept: l.kept}
}
