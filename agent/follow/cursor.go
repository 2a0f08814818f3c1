package follow

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/text"
)

// lossShown is how long a warning about lines that were missed stays up.
const lossShown = 24 * time.Hour

// A cursor is how far one source has been read. It is stored, as the spool's
// mark; the JSON names are those that version 1 of the spool used.
type cursor struct {
	Base  string `json:"base"`
	Inode uint64 `json:"inode"` // of the last plain file that held it
	place
	// Selection is the edge's, as it was when those lines were read.
	Selection uint64 `json:"-"`
	// Reached is the furthest place, while the lines before it are being read again.
	Reached *place `json:"-"`
	// Finished is the compressed file that was read to its end, if one was.
	Finished stamp `json:"finished,omitzero"`
	// Rest is the size of a last line without a newline, once that has been taken.
	Rest int64 `json:"rest,omitempty"`

	Unread  bool `json:"unread,omitempty"`  // more was seen to follow
	Current bool `json:"current,omitempty"` // the server was still writing it

	source event.Source
	met    bool      // in a file, since the agent started
	absent time.Time // since when no file has held it
}

// A place is a number of lines into a file.
type place struct {
	Lines uint64 `json:"lines"`
	State []byte `json:"state,omitempty"` // the reader's
	// Landmarks are lines 1, 2, 4, 8 and so on, and then the last one read. By
	// them a file proves to hold the same text, however much of it.
	Landmarks []landmark `json:"landmarks,omitempty"`
}

// A landmark is where a line lies in the text, and its keyed hash.
type landmark struct {
	Start int64  `json:"start"`
	End   int64  `json:"end"`
	Sum   uint32 `json:"sum"`
}

func (p *place) end() int64 {
	if len(p.Landmarks) == 0 {
		return 0
	}
	return p.Landmarks[len(p.Landmarks)-1].End
}

func isPowerOfTwo(n uint64) bool { return n&(n-1) == 0 }

// advance moves the place to the end of a later line.
func (p *place) advance(lines uint64, last landmark) {
	if !isPowerOfTwo(p.Lines) {
		p.Landmarks = p.Landmarks[:len(p.Landmarks)-1]
	}
	p.Lines, p.Landmarks = lines, append(p.Landmarks, last)
}

// sum is keyed because a line holds an address.
func (f *Follower) sum(line []byte) uint32 {
	line = logformat.Trim(line)
	f.hash.Reset()
	f.hash.Write(line[:min(len(line), edge.MaxLine/2)])
	return binary.LittleEndian.Uint32(f.hash.Sum(nil))
}

func (f *Follower) loadCursors() error {
	marks := f.Spool.Marks()
	for key, mark := range marks {
		c := new(cursor)
		if c.source.UnmarshalText([]byte(key)) != nil {
			continue // a tip, or another input's
		}
		if err := c.decode(mark, marks[key+tipSuffix]); err != nil {
			return fmt.Errorf("read the spool's mark %s: %w", key, err)
		}
		f.addCursor(c)
	}
	return nil
}

// contentOf returns the part of a source that does not depend on the log's path.
func contentOf(source event.Source) [8]byte { return [8]byte(source[:]) }

func (f *Follower) addCursor(c *cursor) {
	key := contentOf(c.source)
	f.cursors[c.source] = c
	f.alike[key] = append(f.alike[key], c)
}

func (f *Follower) dropCursor(c *cursor) {
	key := contentOf(c.source)
	delete(f.cursors, c.source)
	f.alike[key] = slices.DeleteFunc(f.alike[key], func(other *cursor) bool { return other == c })
	if len(f.alike[key]) == 0 {
		delete(f.alike, key)
	}
	f.dirty[c.source] = true
}

// takeMarks returns the cursors that changed since it was last called.
func (f *Follower) takeMarks() spool.Marks {
	marks := make(spool.Marks, 2*len(f.dirty))
	for source := range f.dirty {
		var mark, tip []byte
		if c := f.cursors[source]; c != nil {
			mark, tip = c.encode()
		}
		key := source.String()
		marks[key], marks[key+tipSuffix] = mark, tip
	}
	f.dirty = map[event.Source]bool{} // a map that was large once stays slow to walk
	return marks
}

func (f *Follower) setUnread(c *cursor, unread bool) {
	if c.Unread != unread {
		c.Unread, f.dirty[c.source] = unread, true
	}
}

// bind gives a file the cursor of its source.
func (f *Follower) bind(file *file) {
	source := file.source
	// A file that opens like another and then differs must not be taken for a repeat of it.
	binary.BigEndian.PutUint32(source[12:], binary.BigEndian.Uint32(source[12:])+uint32(file.twin))
	c := f.cursors[source]
	if c == nil && file.twin == 0 {
		c = f.renamedCursor(file)
	}
	if c == nil {
		c = &cursor{Base: file.log.base, source: source, Selection: f.Edge.Selection(), Unread: true}
		f.addCursor(c)
	}
	file.cursor, c.met, f.dirty[c.source] = c, true, true
	file.wasUnread = c.Unread
	c.Current = c.Current || file.isCurrent()
	c.Unread = c.Unread || !file.packed && file.stamp.Size > c.end()+c.Rest
	f.Board.Clear(c.topic())
}

// renamedCursor finds a file that was read under a name that is no sibling of its present one.
func (f *Follower) renamedCursor(file *file) *cursor {
	for _, c := range f.alike[contentOf(file.source)] {
		if c.Inode == file.id.inode {
			return c
		}
	}
	return nil
}

func (c *cursor) topic() string { return "lost: " + c.source.String() }

// reviewCursors lets go of the sources that no file holds any more.
func (f *Follower) reviewCursors() {
	held, current := make(map[*cursor]bool, len(f.cursors)), make(map[*cursor]bool, len(f.cursors))
	for _, file := range f.files {
		held[file.cursor] = true
		current[file.cursor] = current[file.cursor] || file.isCurrent()
	}
	for source, c := range f.cursors {
		switch {
		case held[c] && c.Current != current[c]:
			c.Current, f.dirty[source] = current[c], true
			fallthrough
		case held[c] || f.mayTurnUp(c):
			c.absent = time.Time{}
		case c.absent.IsZero(): // a listing can miss a file that is being renamed
			c.absent = time.Now()
		case time.Since(c.absent) >= scanEvery/2:
			f.mourn(c)
			f.dropCursor(c)
		}
	}
}

// mayTurnUp reports whether a file that has yet to be identified could hold a source.
func (f *Follower) mayTurnUp(c *cursor) bool {
	l := f.logs[c.Base]
	return l != nil && slices.ContainsFunc(l.files, func(file *file) bool {
		return file.cursor == nil && file.due && (!file.failing || file.id.inode == c.Inode)
	})
}

func (f *Follower) mourn(c *cursor) {
	const remedy = `if a copy exists, send it with "viewtally import COPY --path %[1]s"; keep rotated logs for longer`
	if f.logs[c.Base] == nil && !slices.ContainsFunc(f.Logs, func(pattern string) bool { return covers(pattern, c.Base) }) {
		return // it is only no longer followed
	}
	switch lines := text.Plural(int64(c.Lines), "line"); {
	case c.Unread:
		f.Board.RaiseFor(lossShown, c.topic(), fmt.Sprintf(
			"lines were missed: a file of %s was deleted or emptied when only %s had been read; "+remedy, c.Base, lines))
	case c.Current && !c.met:
		f.Board.RaiseFor(lossShown, c.topic(), fmt.Sprintf(
			"lines may have been missed: a file of %s, read as far as %s, was deleted or emptied while the agent was stopped; "+remedy, c.Base, lines))
	}
}
