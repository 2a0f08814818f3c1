package spool

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/viewtally/viewtally/internal/event"
)

// A Funnel stores the events of inputs that have no file to read again, and so
// must wait for the disk before they acknowledge anything. Callers that arrive
// during one commit share the next.
type Funnel struct {
	spool *Spool
	flush time.Duration
	kept  map[string]func() []byte

	turn   sync.Mutex // held by the caller that commits
	wakeAt time.Time  // when the sender was last woken, or is about to be

	mu       sync.Mutex
	source   event.Source
	position uint64
	packer   Packer
	group    *group // the one that is gathering, if any
}

type group struct {
	done  chan struct{}
	marks Marks
	err   error
}

// NewFunnel returns a Funnel with a random source. Its events are stored at
// once, and then wait up to flush for others to be sent with.
func (s *Spool) NewFunnel(flush time.Duration) *Funnel {
	f := &Funnel{spool: s, flush: flush, kept: map[string]func() []byte{}}
	rand.Read(f.source[:])
	return f
}

// Store returns once n events are on disk. It stores all or none; the error may
// wrap ErrFull. fill sets all of the i'th event but its Source and Position,
// and no two calls of it overlap.
func (f *Funnel) Store(n int, fill func(i int, e *event.Event)) error {
	return f.StoreMarked(n, fill, "", nil)
}

// Keep has every commit store the mark that current gives then. Call it before Store.
func (f *Funnel) Keep(key string, current func() []byte) { f.kept[key] = current }

// Mark returns the last mark stored under a key.
func (f *Funnel) Mark(key string) []byte { return f.spool.Marks()[key] }

// StoreMarked is Store with a mark, which commits with the events unless its key is empty.
func (f *Funnel) StoreMarked(n int, fill func(i int, e *event.Event), key string, mark []byte) error {
	g, leads := f.join(n, fill, key, mark)
	if leads {
		f.turn.Lock()
		g.err = f.commit()
		f.turn.Unlock()
		close(g.done)
	}
	<-g.done
	return g.err
}

func (f *Funnel) join(n int, fill func(int, *event.Event), key string, mark []byte) (g *group, leads bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var e event.Event
	for i := range n {
		f.position++
		e = event.Event{Source: f.source, Position: f.position}
		fill(i, &e)
		f.packer.Add(&e)
	}
	if leads = f.group == nil; leads {
		f.group = &group{done: make(chan struct{}), marks: Marks{}}
	}
	if key != "" {
		f.group.marks[key] = mark
	}
	return f.group, leads
}

func (f *Funnel) commit() error {
	f.mu.Lock()
	batches, marks := f.packer.Take(), f.group.marks
	f.group = nil
	f.mu.Unlock()
	for i := range batches {
		batches[i].direct = true
	}
	for key, current := range f.kept {
		marks[key] = current()
	}
	if err := f.spool.commitQuietly(batches, marks); err != nil {
		return err
	}
	if now := time.Now(); !now.Before(f.wakeAt) {
		pause := max(f.wakeAt.Add(f.flush).Sub(now), 0)
		f.wakeAt = now.Add(pause)
		time.AfterFunc(pause, f.spool.WakeSender)
	}
	return nil
}
