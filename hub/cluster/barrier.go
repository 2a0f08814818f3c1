package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// barrierTimeout is the longest that one check holds questions up.
const barrierTimeout = 400 * time.Millisecond

// A Barrier lets a hub learn, before it answers, all that any hub had been told
// when the question came. Questions that come together share one check.
type Barrier struct {
	// Check returns nil once the hub has all that the streams held when it was called.
	Check func(context.Context) error

	passed  atomic.Bool
	running sync.Mutex
	next    atomic.Pointer[chan struct{}] // closed by the check that has yet to start
}

// Wait returns after a check that started no earlier than the call.
func (b *Barrier) Wait() {
	done := make(chan struct{})
	for !b.next.CompareAndSwap(nil, &done) {
		if next := b.next.Load(); next != nil {
			<-*next
			return
		}
	}
	defer close(done)
	b.running.Lock()
	defer b.running.Unlock()
	b.next.Store(nil)
	ctx, cancel := context.WithTimeout(context.Background(), barrierTimeout)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- b.Check(ctx) }() // it may be held up by a lock
	select {
	case err := <-result:
		b.passed.Store(err == nil)
	case <-ctx.Done():
		b.passed.Store(false)
	}
}

// Passed reports whether the last check succeeded.
func (b *Barrier) Passed() bool { return b.passed.Load() }
