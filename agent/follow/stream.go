package follow

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/viewtally/viewtally/agent/logfile"
)

var (
	errMoved    = errors.New("its path names another file now")
	errReplaced = errors.New("it holds another log now")
	errShorter  = errors.New("it ends before the place")
	errDiffers  = errors.New("it holds other lines before the place")
)

// An opening is a plain file's first request, and where that lies.
type opening struct {
	line, scratch []byte
	start         int64
}

// checkOpening returns errReplaced if a plain file no longer holds its first request.
func (file *file) checkOpening() error {
	o := &file.opening
	if file.packed || o.line == nil {
		return nil
	}
	o.scratch = slices.Grow(o.scratch[:0], len(o.line))[:len(o.line)]
	n, err := file.handle.ReadAt(o.scratch, o.start)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(o.scratch[:n], o.line) {
		return errReplaced
	}
	return nil
}

// A plainReader fails with errReplaced rather than return bytes that were
// written after the file was truncated.
type plainReader struct {
	file   *file
	offset int64
}

func (r *plainReader) Read(p []byte) (int, error) {
	n, err := r.file.handle.ReadAt(p, r.offset)
	if err := r.file.checkOpening(); err != nil {
		return 0, err
	}
	r.offset += int64(n)
	return n, err
}

// A stream yields a file's lines from a place on, and moves the place along.
type stream struct {
	file  *file
	place *place
	lines *logfile.Lines
	text  *logfile.File // nil for a plain file
	sum   func([]byte) uint32

	base       int64  // the offset in the text at which lines began
	number     uint64 // of the last line
	start, end int64
}

// resume opens a stream at a place. It reads the line before the place again,
// and fails with errShorter or errDiffers if the file does not have that there.
func (f *Follower) resume(file *file, at *place) (*stream, error) {
	if err := f.open(file); err != nil {
		return nil, err
	}
	s := &stream{file: file, place: at, lines: f.lines, sum: f.sum, number: at.Lines, end: at.end()}
	seek := s.seekPlain
	if file.packed {
		seek = s.seekPacked
	}
	err := seek()
	if errors.Is(err, io.EOF) {
		err = cmp.Or(file.checkOpening(), errShorter)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// seekPlain goes to the place, or returns io.EOF if the file ends before it. The
// last landmark that the file is long enough for tells whether it holds the same text.
func (s *stream) seekPlain() error {
	within := s.place.Landmarks
	for len(within) > 0 && within[len(within)-1].End > s.file.stamp.Size {
		within = within[:len(within)-1]
	}
	if len(within) == 0 {
		s.lines.Reset(&plainReader{s.file, 0})
	} else {
		last := within[len(within)-1]
		s.base = last.Start
		s.lines.Reset(&plainReader{s.file, s.base})
		if _, err := s.lines.Next(); err != nil {
			return err
		}
		if !s.isAt(last) {
			return errDiffers
		}
	}
	if len(within) < len(s.place.Landmarks) {
		return io.EOF
	}
	return nil
}

// seekPacked is seekPlain for a file whose length is known only once it has been read.
func (s *stream) seekPacked() (err error) {
	if s.text, err = s.file.unpack(); err != nil {
		return err
	}
	s.lines = logfile.NewLines(s.text)
	var verdict error
	for _, l := range s.place.Landmarks {
		for s.lines.Offset() < l.End {
			if _, err := s.lines.Next(); errors.Is(err, io.EOF) {
				return cmp.Or(verdict, err)
			} else if err != nil {
				return err
			}
		}
		verdict = nil
		if !s.isAt(l) {
			verdict = errDiffers
		}
	}
	return verdict
}

func (file *file) unpack() (*logfile.File, error) {
	return logfile.NewFile(io.NewSectionReader(file.handle, 0, math.MaxInt64))
}

// isAt reports whether the line last read is a landmark's.
func (s *stream) isAt(l landmark) bool {
	return s.base+s.lines.Offset() == l.End && s.sum(s.lines.Last()) == l.Sum
}

// next returns the next whole line, or io.EOF.
func (s *stream) next() ([]byte, error) {
	line, err := s.lines.Next()
	if err != nil {
		return nil, err
	}
	s.number++
	s.start, s.end = s.end, s.base+s.lines.Offset()
	if isPowerOfTwo(s.number) {
		s.note()
	}
	return line, nil
}

// note brings the place up to the last line.
func (s *stream) note() {
	if s.number != s.place.Lines {
		s.place.advance(s.number, landmark{s.start, s.end, s.sum(s.lines.Last())})
	}
}

func (s *stream) close() {
	if s.text != nil {
		s.text.Close()
	}
}

func (f *Follower) stopUnpacking(file *file) {
	if f.unpacking != nil && f.unpacking.file == file {
		f.unpacking.close()
		f.unpacking = nil
	}
}
