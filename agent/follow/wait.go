package follow

import (
	"context"
	"iter"
	"time"

	"github.com/fsnotify/fsnotify"
)

// blindPoll is how often a quiet log is looked at when nothing would tell of a write.
const blindPoll = 200 * time.Millisecond

// A waiter sleeps until a quiet log is written. The system's word is only a
// hint: with none, as on a network disk, lines are just found a little later.
type waiter struct {
	watcher  *fsnotify.Watcher // nil if the system has none to spare
	woken    chan struct{}
	watched  map[string]bool
	complete bool // whether every open file is watched
}

func newWaiter() *waiter {
	w := &waiter{woken: make(chan struct{}, 1), watched: map[string]bool{}}
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		w.watcher = watcher
		go w.relay()
	}
	return w
}

func (w *waiter) relay() {
	for open := true; open; {
		select {
		case _, open = <-w.watcher.Events:
		case _, open = <-w.watcher.Errors:
		}
		select {
		case w.woken <- struct{}{}:
		default:
		}
	}
}

// arm watches files, and reports whether any was not watched before.
func (w *waiter) arm(paths iter.Seq[string]) (added bool) {
	if len(w.watched) == 0 {
		w.complete = w.watcher != nil
	}
	for path := range paths {
		if w.watcher != nil && !w.watched[path] {
			w.complete = w.watcher.Add(path) == nil && w.complete
			w.watched[path], added = true, true
		}
	}
	return added
}

func (w *waiter) disarm() {
	for path := range w.watched {
		_ = w.watcher.Remove(path) // renaming or deleting a file has removed it already
	}
	clear(w.watched)
}

func (w *waiter) wait(ctx context.Context, pause time.Duration) {
	woken := w.woken
	if len(w.watched) == 0 {
		woken = nil
	}
	select {
	case <-woken:
		w.disarm() // a path may name another file now
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

func (w *waiter) close() {
	if w.watcher != nil {
		w.watcher.Close()
	}
}
