package follow

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/event"
)

const (
	// turnSize is the most text that one log reads before the others have a turn.
	turnSize = 16 << 20
	// packingTime is how long a compressed file may rest unfinished before that is called damage.
	packingTime = 30 * time.Second
	// refillTime is how long a log that has lost its end may take to get the same text back.
	// After that, new lines would lie unseen before the place until they had passed it.
	refillTime = 5 * time.Second
)

// read gives one file a turn.
func (f *Follower) read(file *file) progress {
	switch {
	case !file.due || time.Now().Before(file.notBefore) || f.files[file.id] != file:
		return nothingNew
	case file.cursor == nil && (file.search == nil || file.search.more):
		return behind // the next look goes on identifying it
	case file.cursor == nil:
		return nothingNew
	case file.cursor.Selection != f.Edge.Selection():
		f.rewind(file.cursor)
		return behind
	case file.packed && file.cursor.Finished == file.stamp:
		file.due = false
		return nothingNew
	case file.packed && f.unpacking != nil && f.unpacking.file != file:
		return caughtUp // so that its log stays active until that one is done
	}
	defer f.rest(file)
	c := file.cursor
	before := c.Lines
	err := f.turn(file)
	if c.Lines != before {
		f.dirty[c.source] = true
		f.urgent = f.urgent || !file.listed
	}
	cut := errors.Is(err, errShorter) && !file.packed && (file.isCurrent() || c.Inode == file.id.inode)
	if !cut {
		file.shortSince = time.Time{}
	} else if file.shortSince.IsZero() {
		file.shortSince = time.Now()
	}
	switch {
	case err == nil:
		return behind
	case errors.Is(err, errDiffers), cut && time.Since(file.shortSince) >= refillTime:
		f.fork(file)
		return behind
	case cut:
		file.notBefore = time.Now().Add(settleTime)
	case errors.Is(err, io.EOF), errors.Is(err, errShorter):
		if errors.Is(err, errShorter) { // such as a copy that is still being made
			file.due = false
		}
		if file.packed {
			c.Finished, f.dirty[c.source] = file.stamp, true
		}
		f.setUnread(c, false)
		f.mend(file)
	default:
		f.fail(file, err)
	}
	if c.Lines == before && !errors.Is(err, errReplaced) && !errors.Is(err, errMoved) {
		return nothingNew
	}
	return caughtUp
}

// turn reads until a commit is full, and returns io.EOF if the file ends first.
func (f *Follower) turn(file *file) (err error) {
	c, s := file.cursor, f.unpacking
	// Another file with the same text may have moved the cursor since.
	if s == nil || s.file != file || s.number != c.Lines {
		f.stopUnpacking(file)
		if err := f.checkReached(file); err != nil {
			return err
		}
		if s, err = f.resume(file, &c.place); err != nil {
			return err
		}
	}
	if file.packed {
		f.unpacking = s
	} else {
		c.Inode = file.id.inode
	}
	f.reader.Restore(c.State)
	err = f.readLines(s)
	if errors.Is(err, io.EOF) {
		f.readRest(s)
	}
	if err != nil {
		f.stopUnpacking(file)
	}
	s.note()
	if c.Reached != nil && c.Lines >= c.Reached.Lines {
		c.Reached = nil
	}
	c.State = append(c.State[:0], f.reader.State()...)
	tally := f.reader.TakeTally()
	f.tally.Add(tally)
	file.log.tally.Add(tally)
	return err
}

func (f *Follower) readLines(s *stream) error {
	c := s.file.cursor
	e := event.Event{Source: c.source, Log: logfile.LogOf(c.Base)}
	for limit := s.end + turnSize; s.end < limit && f.packer.Packed() < batchesAtOnce; {
		line, err := s.next()
		if err != nil {
			return err
		}
		c.Rest = 0
		if f.reader.Line(line, &e) == edge.Kept {
			e.Position = s.number
			f.packer.Add(&e)
		}
	}
	return nil
}

// readRest takes a finished file's last line, if that has no newline. The place
// stays before it: should the line grow after all, it comes again under the
// same number, and the hub keeps one.
func (f *Follower) readRest(s *stream) {
	c := s.file.cursor
	line, size := s.lines.Rest()
	if !f.restIsReady(s.file, size) || size <= c.Rest {
		return
	}
	c.Rest, f.dirty[c.source] = size, true
	e := event.Event{Source: c.source, Log: logfile.LogOf(c.Base), Position: s.number + 1}
	if f.reader.Recall(s.lines.Last()); f.reader.LastLine(line, &e) == edge.Kept {
		f.packer.Add(&e)
	}
}

// restIsReady reports whether the bytes after a file's last newline will stay
// as they are. If they may not, the file stays due.
func (f *Follower) restIsReady(file *file, size int64) bool {
	finished := file.packed || !file.isCurrent() && time.Since(file.changed) >= settleTime
	if file.due = size > 0 && !finished; file.due {
		file.notBefore = time.Now().Add(settleTime)
	}
	return size > 0 && finished
}

// fork reads a file from its start, as a source of its own. The hub counts only the requests that it lacks.
func (f *Follower) fork(file *file) {
	// What this file holds beyond the place is not the old source's, and so is not missed of it.
	c := file.cursor
	f.setUnread(c, file.wasUnread && c.Inode != file.id.inode)
	file.shortSince = time.Time{}
	file.twin++
	f.urgent = true // after a crash, the files might be told apart in another order
	f.bind(file)
}

// fail arranges for a file to be tried again.
func (f *Follower) fail(file *file, err error) {
	_, ofSystem := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, errReplaced):
		f.forget(file)
		f.scans.hasten() // for the copy, if one was made
		f.urgent = true
	case errors.Is(err, errMoved):
		f.scans.hasten()
		file.notBefore = time.Now().Add(busyPoll)
	case ofSystem:
		file.failing, file.notBefore = true, time.Now().Add(settleTime)
		f.Board.Raise(file.topic(), cannotRead(err))
		f.release(file)
	case time.Since(file.changed) < packingTime:
		file.notBefore = file.changed.Add(packingTime)
	default:
		file.due = false
		f.Board.Raise(file.topic(), fmt.Sprintf("%s cannot be unpacked to its end (%v); unless it was read before it was compressed, "+
			"lines are missing: put a whole copy in its place", file.path, err))
	}
}

func (f *Follower) mend(file *file) {
	file.failing = false
	f.Board.Clear(file.topic())
}
