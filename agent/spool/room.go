package spool

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
)

const (
	// commitSize is the most that bbolt adds to a file besides the batches.
	commitSize = 32<<10 + markBudget + growth
	// sparseness is how many times larger than their present marks files must be
	// to be deleted. It keeps the cost of moving marks below that of filling the files.
	sparseness = 4
)

func (s *Spool) hasRoom(bytes int) bool {
	return s.usage().Bytes+commitSize+int64(bytes) <= s.options.Max
}

func (s *Spool) makeRoom(batches []Batch) error {
	for len(batches) > 0 && !s.hasRoom(s.held.bytes+sizeOf(batches)) {
		if s.evict() {
			continue
		}
		if s.usage().Backlog == 0 && !s.options.Transient {
			return nil // waiting would free nothing
		}
		return fmt.Errorf("the spool %w at %s: bring the hub back, or raise --spool-max",
			ErrFull, humanize.IBytes(uint64(s.options.Max)))
	}
	return nil
}

func isSent(f *file) bool   { return f.sent == f.batches }
func isSealed(f *file) bool { return f.sealed == f.batches }

// spare returns the oldest files, as far as they are done with and worth
// deleting. Files go in order, so that no deleted mark can show through again,
// and the newest stays for its state.
func (s *Spool) spare(done func(*file) bool) (files []*file) {
	var size, markBytes int64
	for i := 0; i < len(s.files)-1 && done(s.files[i]); i++ {
		size += s.files[i].size
		markBytes += int64(s.files[i].markBytes)
		if size >= sparseness*markBytes {
			files = s.files[:i+1]
		}
	}
	return files
}

// sweep deletes the oldest files while they are sealed and hold no present mark.
func (s *Spool) sweep() {
	for len(s.files) > 1 && isSealed(s.files[0]) && len(s.files[0].marks) == 0 && !s.marks.unwritten() {
		if !s.removeOldest() {
			return
		}
	}
}

// evict deletes the oldest file if all its batches have been sent. There may be
// no room to move its marks first, so a crash just then has their logs read again.
func (s *Spool) evict() bool {
	if s.options.Transient || len(s.spare(isSent)) == 0 {
		return false
	}
	s.letGo(s.files[0])
	for _, keys := range []map[string]bool{s.files[0].marks, s.marks.owed} {
		for key := range keys {
			s.marks.putDue(key, s.marks.values[key])
		}
	}
	return s.removeOldest()
}

func (s *Spool) removeOldest() bool {
	if err := os.Remove(s.files[0].path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return false
	}
	s.files = slices.Delete(s.files, 0, 1)
	return true
}
