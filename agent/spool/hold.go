package spool

import (
	"context"
	"slices"
	"time"

	"github.com/viewtally/viewtally/internal/wait"
)

const (
	// writeEvery is how often what is held is written. A commit writes 20 KB or
	// more however little it stores, which at every flush would wear out an SD card.
	writeEvery = 10 * time.Second
	// Past these sizes, what is held is worth a commit of its own.
	maxHeldData  = 64 << 10
	maxHeldMarks = markBudget / 2
)

// A holding is the batches that are in memory only. They are sent and asked
// about like those of a file, after all that are in files.
type holding struct {
	file
	data    []Batch
	bytes   int
	offered int // how many the sender has been given
}

// Hold is Commit for an input that can be read again from its last written
// mark. The batches can be sent at once, and are written with the marks by the
// next commit. If Hold returns false it has taken nothing, and a commit is due.
func (s *Spool) Hold(batches []Batch, marks Marks) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	marks = s.marks.changes(marks)
	dataBytes, markBytes := s.held.bytes+sizeOf(batches), s.marks.dueBytes
	for key, value := range marks {
		if !s.marks.due[key] {
			markBytes += markSize(key, value)
		}
	}
	if len(batches) == 0 && len(marks) == 0 {
		return true
	}
	if time.Since(s.written) >= writeEvery || dataBytes > maxHeldData || markBytes > maxHeldMarks {
		return false
	}
	if s.trouble != nil || !s.hasRoom(dataBytes) {
		return false
	}
	for key, value := range marks {
		s.marks.putDue(key, value)
	}
	s.held.data, s.held.bytes = append(s.held.data, batches...), dataBytes
	s.events += s.held.add(batches)
	s.WakeSender()
	return true
}

// Run writes what is held, and moves marks out of old files, until ctx ends.
func (s *Spool) Run(ctx context.Context) {
	for wait.For(ctx, time.Second) {
		s.mu.Lock()
		waiting := s.held.batches > 0 || s.marks.unwritten() || len(s.spare(isSealed)) > 0
		if waiting && time.Since(s.written) >= writeEvery {
			s.noteTrouble(s.write(nil, nil))
		}
		s.mu.Unlock()
	}
}

// pack returns the batches as they are to be written, and how many of them have
// been sent. Small ones are joined, but for those that the sender has in hand.
func (h *holding) pack(joiner *Joiner) (batches []Batch, sent int) {
	offered := max(h.offered, h.sent)
	joined := joiner.joinAll(h.data[:h.sent])
	return slices.Concat(joined, h.data[h.sent:offered], joiner.joinAll(h.data[offered:])), len(joined)
}
