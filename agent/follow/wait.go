package follow

import (
	"errors"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// A waiter tells which quiet logs have been touched. The system's word is only
// a hint: with none, as on a network disk, lines are just found by the next scan.
type waiter struct {
	watcher *fsnotify.Watcher // nil if the system has none to spare
	watched map[string]*log   // by path
	woken   chan struct{}

	mu      sync.Mutex
	touched map[string]bool
	missed  bool // whether the system has dropped some hints
}

func newWaiter() *waiter {
	w := &waiter{woken: make(chan struct{}, 1), watched: map[string]*log{}, touched: map[string]bool{}}
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		w.watcher = watcher
		go w.relay()
	}
	return w
}

func (w *waiter) relay() {
	for open := true; open; {
		var hint fsnotify.Event
		var err error
		select {
		case hint, open = <-w.watcher.Events:
		case err, open = <-w.watcher.Errors:
		}
		w.mu.Lock()
		w.touched[hint.Name] = true
		w.missed = w.missed || errors.Is(err, fsnotify.ErrEventOverflow)
		w.mu.Unlock()
		select {
		case w.woken <- struct{}{}:
		default:
		}
	}
}

// take returns the logs touched since it was last called, and whether there may be others.
func (w *waiter) take() (logs []*log, missed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range w.touched {
		if l := w.watched[path]; l != nil {
			logs = append(logs, l)
		}
	}
	if len(w.touched) > 0 {
		w.touched = map[string]bool{}
	}
	missed, w.missed = w.missed, false
	return logs, missed
}

// watch reports whether the system will tell of changes to the file that a path names now.
func (w *waiter) watch(path string, l *log) bool {
	w.unwatch(path, w.watched[path])
	if w.watcher == nil || w.watcher.Add(path) != nil {
		return false
	}
	w.watched[path] = l
	return true
}

func (w *waiter) unwatch(path string, l *log) {
	if owner, known := w.watched[path]; known && owner == l {
		_ = w.watcher.Remove(path) // renaming or deleting a file has removed it already
		delete(w.watched, path)
	}
}

func (w *waiter) close() {
	if w.watcher != nil {
		w.watcher.Close()
	}
}
