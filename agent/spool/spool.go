// Package spool keeps an agent's events on disk until the hub has sealed them.
//
// Batches and the marks that say how far each input was read commit in one
// transaction, and a batch that is unsent is never removed. A crash can
// therefore repeat a batch, but cannot skip one.
//
// The spool is a chain of small bbolt files. Each starts with all marks, only
// the newest is written, and a file is deleted whole. So memory stays flat,
// disk space comes back, and damage reaches no further than one file.
package spool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	bolt "go.etcd.io/bbolt"

	"github.com/viewtally/viewtally/agent/notice"
)

const (
	// MinSize is the least that Options.Max may be.
	MinSize = 1 << 20

	maxFileSize = 2 << 20
	// maxFileAge ends a file on a quiet site, so that it too can be sealed and deleted.
	maxFileAge = 10 * time.Minute
	// commitSize is the most that bbolt adds to a file besides the batches.
	commitSize = 32<<10 + growth

	fullTopic = "spool: full"
)

// ErrFull means that nothing was stored, because the spool or its disk has no room.
var ErrFull = errors.New("is full")

// Options say where a spool lives and how large it may grow.
type Options struct {
	Dir   string
	Owner string // the agent's name
	Max   int64  // bytes on disk
	// Transient is for a spool that ends with its process. It is not synced,
	// and keeps sent batches until they are sealed even when it lacks room.
	Transient bool
	Board     *notice.Board
}

// Marks say how far inputs have been read, in a form that each input chooses.
// In a commit, a nil value deletes a mark.
type Marks map[string][]byte

// A Spool is safe for any number of writers and one sender.
type Spool struct {
	options  Options
	instance string
	arrived  chan struct{}

	mu         sync.Mutex
	files      []*file  // oldest first
	writer     *bolt.DB // of the newest file, while that is being written
	writerFile *os.File
	next       uint64 // the number of the next file
	marks      Marks
	events     int64 // committed since Open
	trouble    error // why the last commit failed
}

// Instance returns the random name that the spool got when it was made.
func (s *Spool) Instance() string { return s.instance }

// Marks returns those of the last commit.
func (s *Spool) Marks() Marks {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.marks)
}

// Commit stores batches and changed marks together, and returns once they are
// on disk. After an error, which may wrap ErrFull, it can be called again.
func (s *Spool) Commit(batches []Batch, marks Marks) error {
	err := s.commitQuietly(batches, marks)
	if err == nil && len(batches) > 0 {
		s.WakeSender()
	}
	return err
}

func (s *Spool) commitQuietly(batches []Batch, marks Marks) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.makeRoom(batches)
	if err == nil {
		err = s.write(batches, marks)
	} else if s.options.Transient {
		return err // it has only run ahead of the hub
	}
	if s.trouble = err; err != nil {
		s.options.Board.Raise(fullTopic, err.Error()+"; until then logs wait and HTTP is refused")
		return err
	}
	s.options.Board.Clear(fullTopic)
	return nil
}

// CommitPatiently is Commit for an input that can wait. It fails only when ctx
// ends, and calls meanwhile between tries.
func (s *Spool) CommitPatiently(ctx context.Context, batches []Batch, marks Marks, meanwhile func()) error {
	for pause := 5 * time.Millisecond; s.Commit(batches, marks) != nil; pause = min(2*pause, time.Second) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			meanwhile()
		}
	}
	return nil
}

func (s *Spool) makeRoom(batches []Batch) error {
	if len(batches) == 0 {
		return nil
	}
	needed := int64(commitSize)
	for _, batch := range batches {
		needed += int64(len(batch.Data))
	}
	for {
		usage := s.usage()
		if usage.Bytes+needed <= s.options.Max {
			return nil
		}
		if s.evict() {
			continue
		}
		if usage.Backlog == 0 && !s.options.Transient {
			return nil // waiting would free nothing
		}
		return fmt.Errorf("the spool %w at %s: bring the hub back, or raise --spool-max", ErrFull, humanize.IBytes(uint64(s.options.Max)))
	}
}

// evict deletes the oldest file whose batches have all been sent, if there is one.
func (s *Spool) evict() bool {
	i := slices.IndexFunc(s.older(), func(f *file) bool { return f.sent == f.batches })
	return i >= 0 && !s.options.Transient && s.remove(s.files[i])
}

// older returns every file but the newest, which must stay for its marks.
func (s *Spool) older() []*file { return s.files[:max(len(s.files)-1, 0)] }

// sweep deletes the files that the hub has sealed.
func (s *Spool) sweep() {
	for _, f := range slices.Clone(s.older()) {
		if f.sealed == f.batches {
			s.remove(f)
		}
	}
}

func (s *Spool) remove(f *file) bool {
	if err := os.Remove(f.path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return false
	}
	s.files = slices.DeleteFunc(s.files, func(other *file) bool { return other == f })
	return true
}

// Usage is how much a spool holds.
type Usage struct {
	Events  int64 // committed since the spool was opened
	Backlog int64 // events not sent yet
	Bytes   int64 // on disk
	Trouble error // why the last commit failed, if it did
}

// Usage returns the spool's present state.
func (s *Spool) Usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage()
}

// Health returns nil while events can be stored. A failure with no backlog is
// tried afresh, since an agent that is shunned for it gets nothing else to commit.
func (s *Spool) Health() error {
	usage := s.Usage()
	if usage.Trouble != nil && usage.Backlog == 0 {
		return s.Commit(nil, nil)
	}
	return usage.Trouble
}

func (s *Spool) usage() Usage {
	usage := Usage{Events: s.events, Trouble: s.trouble}
	for _, f := range s.files {
		usage.Backlog += f.backlog
		usage.Bytes += f.size
	}
	return usage
}

// Close notes what has been sent, to spare the hub repeats, and closes the files.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.options.Transient {
		_ = s.write(nil, nil) // without the note, batches are only sent again
	}
	s.closeWriter()
}
