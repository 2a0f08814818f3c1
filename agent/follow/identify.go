package follow

import (
	"bytes"
	"errors"
	"io"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/event"
)

// magicSize is enough of a file to tell whether it is compressed.
const magicSize = 4

// A search is the hunt for a file's first request. It goes on where it left
// off, so a growing file in an unknown format is read only once.
type search struct {
	place
	identity *logfile.Identity
	tally    edge.Tally
	more     bool // its turn ended before the file did
}

// identify gives a file its cursor, if it holds a request by now.
func (f *Follower) identify(file *file) {
	defer f.rest(file)
	err := f.hunt(file)
	switch {
	case errors.Is(err, errShorter) || errors.Is(err, errDiffers):
		f.forget(file)
		f.fail(file, errReplaced)
	case err != nil:
		f.fail(file, err)
	case file.cursor == nil && file.search != nil && file.search.tally.Err(file.path) != nil:
		f.Board.Raise(file.topic(), file.search.tally.Err(file.path).Error())
	default:
		f.mend(file)
	}
}

func (f *Follower) hunt(file *file) error {
	if err := f.open(file); err != nil {
		return err
	}
	if file.stamp.Size < magicSize {
		file.content, file.due = content{}, false
		return nil
	}
	if file.search == nil || file.search.Lines == 0 {
		text, err := file.unpack()
		if file.packed = err != nil || !text.Plain; err != nil {
			return err
		}
		text.Close()
		f.searching[file] = true
		file.search = &search{identity: logfile.NewIdentity(f.Edge, file.log.base, "")}
	}
	s, err := f.resume(file, &file.search.place)
	if err != nil {
		return err
	}
	defer s.close()
	found, err := f.seekRequest(s)
	tally := f.reader.TakeTally()
	if found {
		// The lines before the request are counted when the file is read.
		file.search = nil
		f.bind(file)
		return nil
	}
	if search := file.search; search != nil {
		search.tally.Add(tally)
	}
	return err
}

func (f *Follower) seekRequest(s *stream) (found bool, err error) {
	file, search := s.file, s.file.search
	defer s.note()
	f.reader.Restore(nil)
	search.more = true
	for limit := s.end + turnSize; file.packed || s.end < limit; {
		line, err := s.next()
		if errors.Is(err, io.EOF) {
			search.more = false
			return f.tryRest(s), nil
		} else if err != nil {
			return false, err
		}
		if file.source, found = search.identity.Add(line); found {
			file.opening = opening{line: bytes.Clone(line), start: s.end - 1 - int64(len(line))}
			return true, nil
		}
		f.reader.Line(line, new(event.Event))
	}
	return false, nil
}

// tryRest looks for the first request after the last newline of a finished file.
func (f *Follower) tryRest(s *stream) (found bool) {
	file := s.file
	line, size := s.lines.Rest()
	if !f.restIsReady(file, size) {
		return false
	}
	if file.source, found = file.search.identity.Add(line); found {
		file.opening, file.due = opening{line: bytes.Clone(line), start: s.end + size - int64(len(line))}, true
		return true
	}
	file.search.place = place{} // the identity has taken a line that may yet grow
	f.reader.LastLine(line, new(event.Event))
	return false
}
