// Package spool keeps an agent's events on disk until the hub has sealed them.
//
// Batches and the marks that say how far each input was read commit in one
// transaction, and a batch that is unsent is never removed. A crash can
// therefore repeat a batch, but cannot skip one.
//
// An input that can be read again may have its batches held in memory for some
// seconds, and sent from there. A crash loses them together with their marks.
//
// The spool is a chain of small bbolt files. Only the newest is written, and the
// oldest is deleted whole. So memory stays flat, disk space comes back, and damage
// reaches no further than one file. A commit appends the marks that have changed,
// so its cost does not depend on how many there are.
package spool

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/internal/event"
)

const (
	// MinSize is the least that Options.Max may be.
	MinSize = 1 << 20

	maxFileSize = 2 << 20
	// maxFileAge ends a file on a quiet site, so that it too can be sealed and deleted.
	maxFileAge = 10 * time.Minute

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
	held       *holding
	joiner     Joiner
	marks      markTable
	cleared    bool      // whether the next file must say that the marks in earlier ones are void
	written    time.Time // when a commit was last tried
	events     int64     // taken since Open
	sent       int64     // acknowledged since Open
	trouble    error     // why the last commit failed

	unsealed    place                 // as the last commit gave it
	unconfirmed map[event.Source]bool // deliveries that have changed
	newSources  int                   // deliveries begun since the last pruning
}

// Instance returns the random name that the spool got when it was made.
func (s *Spool) Instance() string { return s.instance }

// Marks returns the inputs' present marks.
func (s *Spool) Marks() Marks {
	s.mu.Lock()
	defer s.mu.Unlock()
	marks := maps.Clone(s.marks.values)
	maps.DeleteFunc(marks, func(key string, _ []byte) bool { return strings.HasPrefix(key, deliveryPrefix) })
	return marks
}

// Commit stores batches and changed marks together, with all that is held, and
// returns once they are on disk. After an error, which may wrap ErrFull, it can be called again.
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
	s.noteTrouble(err)
	return err
}

func (s *Spool) noteTrouble(err error) {
	s.trouble = err
	if err != nil {
		s.options.Board.Raise(fullTopic, err.Error()+"; until then logs wait and HTTP is refused")
	} else {
		s.options.Board.Clear(fullTopic)
	}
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

// Usage is how much a spool holds.
type Usage struct {
	Events  int64 // taken since the spool was opened
	Sent    int64 // acknowledged since then, repeats too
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
	usage := Usage{Events: s.events, Sent: s.sent, Backlog: s.held.backlog, Trouble: s.trouble}
	for _, f := range s.files {
		usage.Backlog += f.backlog
		usage.Bytes += f.size
	}
	return usage
}

// Close writes what is held, notes what has been sent, and closes the files.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.options.Transient {
		_ = s.write(nil, nil) // or else lines are only read again, and batches sent again
	}
	s.closeWriter()
}
