package follow

import (
	"context"
	"errors"
	"sync"

	"github.com/viewtally/viewtally/internal/event"
)

// rewind has a source read again from its first line. Its events keep their
// positions, so the hub adds only those that it lacks.
func (f *Follower) rewind(c *cursor) {
	if c.Reached == nil && c.Lines > 0 {
		c.Reached = new(c.place)
	}
	c.place, c.Finished, c.Rest = place{}, stamp{}, 0
	c.Selection = f.Edge.Selection()
	f.dirty[c.source] = true
}

// checkReached returns errDiffers if a file that is about to be read again is
// not the one that was read before, but only opens like it.
func (f *Follower) checkReached(file *file) error {
	if file.cursor.Reached == nil {
		return nil
	}
	s, err := f.resume(file, file.cursor.Reached)
	if errors.Is(err, errShorter) {
		return nil // a copy that lacks the last lines can still give the others
	}
	if err == nil {
		s.close()
	}
	return err
}

// A mailbox takes other goroutines' requests to read sources again.
type mailbox struct {
	mu      sync.Mutex
	sources []event.Source
	busy    bool // whether any request has yet to be met
}

// ReadAgain has the follower read sources from their first lines, as far as it
// still has files that hold them. It is safe to call from any goroutine.
func (f *Follower) ReadAgain(sources []event.Source) {
	f.requests.mu.Lock()
	defer f.requests.mu.Unlock()
	f.requests.sources, f.requests.busy = append(f.requests.sources, sources...), true
}

// Rereading reports whether any event that ReadAgain asked for has yet to reach
// the spool. It is safe to call from any goroutine.
func (f *Follower) Rereading() bool {
	f.requests.mu.Lock()
	defer f.requests.mu.Unlock()
	return f.requests.busy
}

// serveRequests starts on what ReadAgain has asked for, and notes when all is done.
func (f *Follower) serveRequests(ctx context.Context) {
	if !f.Rereading() {
		return
	}
	f.requests.mu.Lock()
	sources := f.requests.sources
	f.requests.sources = nil
	f.requests.mu.Unlock()
	if len(sources) > 0 {
		f.commit(ctx) // so that no batch holds a line twice
		f.expire(sources)
	}
	if f.mayGiveMore() {
		return
	}
	f.commit(ctx)
	f.again = map[*cursor]bool{}
	f.requests.mu.Lock()
	defer f.requests.mu.Unlock()
	f.requests.busy = len(f.requests.sources) > 0 || f.abandoned
}

// expire has sources rewound at their files' next turns.
func (f *Follower) expire(sources []event.Source) {
	expired := map[*cursor]bool{}
	for _, source := range sources {
		if c := f.cursors[source]; c != nil {
			c.Selection = 0 // which is no edge's
			expired[c], f.again[c], f.dirty[source] = true, true, true
		}
	}
	for _, file := range f.files {
		if expired[file.cursor] {
			f.stopUnpacking(file)
			file.due = true
			f.roster.activate(file.log)
		}
	}
}

// mayGiveMore reports whether any file has yet to give lines of a source that is being read again.
func (f *Follower) mayGiveMore() bool {
	for c := range f.again {
		if c.Selection != 0 && c.Reached == nil || f.cursors[c.source] != c {
			delete(f.again, c)
		} else if f.mayTurnUp(c) {
			return true
		}
	}
	return f.roster.hasDue(func(file *file) bool { return f.again[file.cursor] })
}
