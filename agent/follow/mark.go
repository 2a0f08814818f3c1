package follow

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/viewtally/viewtally/internal/envelope"
)

// A cursor is stored as two marks, since the spool writes only those that change.
// The one under its source's name has what seldom does. The tip has the last line read.
const (
	tipSuffix = "+"
	// markLayout starts the first mark. Version 1 of the spool had all in that one, as JSON.
	markLayout = 2
)

// The bits of a tip's flags.
const (
	unreadFlag = 1 << iota
	currentFlag
)

func (c *cursor) encode() (mark, tip []byte) {
	settled := max(len(c.Landmarks)-1, 0)
	mark = envelope.AppendBytes([]byte{markLayout}, c.Base)
	mark = envelope.AppendBytes(mark, c.State)
	mark = envelope.AppendUints(mark, c.Inode, c.Selection, uint64(c.Finished.Size), uint64(c.Finished.Modified))
	mark = appendLandmarks(mark, c.Landmarks[:settled])
	if c.Reached != nil {
		mark = appendLandmarks(envelope.AppendUints(mark, c.Reached.Lines), c.Reached.Landmarks)
	}

	var flags uint64
	if c.Unread {
		flags |= unreadFlag
	}
	if c.Current {
		flags |= currentFlag
	}
	tip = envelope.AppendUints(nil, flags, c.Lines, uint64(c.Rest))
	return mark, appendLandmarks(tip, c.Landmarks[settled:])
}

func (c *cursor) decode(mark, tip []byte) error {
	if mark[0] == '{' {
		return json.Unmarshal(mark, c)
	}
	if mark[0] != markLayout {
		return errors.New("its layout is unknown")
	}
	r := envelope.NewReader(mark[1:])
	c.Base, c.State = string(r.Bytes()), bytes.Clone(r.Bytes())
	c.Inode, c.Selection = r.Uint(), r.Uint()
	c.Finished = stamp{Size: int64(r.Uint()), Modified: int64(r.Uint())}
	c.Landmarks = readLandmarks(r)
	if len(r.Rest()) > 0 {
		c.Reached = &place{Lines: r.Uint(), Landmarks: readLandmarks(r)}
	}
	if len(tip) == 0 { // lost in a crash, while a full spool was making room
		c.place, c.Finished = place{}, stamp{}
		return r.Err()
	}

	t := envelope.NewReader(tip)
	flags := t.Uint()
	c.Unread, c.Current = flags&unreadFlag != 0, flags&currentFlag != 0
	c.Lines, c.Rest = t.Uint(), int64(t.Uint())
	c.Landmarks = append(c.Landmarks, readLandmarks(t)...)
	return errors.Join(r.Err(), t.Err())
}

func appendLandmarks(dst []byte, landmarks []landmark) []byte {
	dst = envelope.AppendUints(dst, uint64(len(landmarks)))
	for _, l := range landmarks {
		dst = envelope.AppendUints(dst, uint64(l.Start), uint64(l.End-l.Start), uint64(l.Sum))
	}
	return dst
}

func readLandmarks(r *envelope.Reader) []landmark {
	landmarks := make([]landmark, r.Int(len(r.Rest())))
	for i := range landmarks {
		start := int64(r.Uint())
		landmarks[i] = landmark{Start: start, End: start + int64(r.Uint()), Sum: uint32(r.Uint())}
	}
	return landmarks
}
