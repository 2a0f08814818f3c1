package follow

import (
	"context"
	"runtime"
	"slices"
	"time"
)

const (
	// blindPoll is how often a quiet log is looked at when nothing would tell of a write.
	blindPoll = 200 * time.Millisecond
	// pollShare slows that down for each such log, where there are hundreds.
	pollShare = 2 * time.Millisecond
)

// A roster says which logs to look at, so that the cost of following depends on
// how many are written, and not on how many there are. A log with nothing new is
// watched instead. If a watch would not tell all, it is also polled now and then.
type roster struct {
	active, polled map[*log]bool
	nextPoll       time.Time
	waiter         *waiter
}

func newRoster() *roster {
	return &roster{active: map[*log]bool{}, polled: map[*log]bool{}, waiter: newWaiter()}
}

// A watch is a file that the system was asked to tell about, under the name that it had then.
type watch struct {
	path string
	id   fileID
}

// watchable returns the files of a log that may yet be written.
func (l *log) watchable() (watches []watch) {
	for _, file := range l.files {
		// Elsewhere than on Linux a watch takes a descriptor, and those are rationed.
		if file.listed && (file.handle != nil || file.isCurrent() && runtime.GOOS == "linux") {
			watches = append(watches, watch{file.path, file.id})
		}
	}
	return watches
}

// needsLook reports whether a file may have something to give that no watch would tell of.
func (file *file) needsLook() bool { return file.due || !file.listed }

// activate has a log looked at in every round.
func (r *roster) activate(l *log) {
	r.unwatch(l)
	r.active[l] = true
}

func (r *roster) unwatch(l *log) {
	for _, w := range l.watches {
		r.waiter.unwatch(w.path, l)
	}
	l.watches, l.watching = nil, false
}

// review activates a log that a scan has found new, changed, or under other names.
func (r *roster) review(l *log) {
	if !l.watching || !slices.Equal(l.watches, l.watchable()) {
		r.activate(l)
	} else if l.current == nil || slices.ContainsFunc(l.files, (*file).needsLook) {
		r.active[l] = true
	}
}

func (r *roster) drop(l *log) {
	r.unwatch(l)
	delete(r.active, l)
	delete(r.polled, l)
}

// hasDue reports whether any file that may hold something unread meets a condition.
func (r *roster) hasDue(meets func(*file) bool) bool {
	for _, logs := range []map[*log]bool{r.active, r.polled} {
		for l := range logs {
			if slices.ContainsFunc(l.files, func(file *file) bool { return file.due && meets(file) }) {
				return true
			}
		}
	}
	return false
}

// quieten takes a log with nothing new out of the rounds. It stays for one more,
// which finds what was written before its watches were set.
func (r *roster) quieten(l *log) {
	if !r.active[l] {
		return // a scan has dropped it
	}
	if !l.watching {
		l.watches, l.watching, l.blind = l.watchable(), true, false
		for _, w := range l.watches {
			if !r.waiter.watch(w.path, l) {
				l.blind = true
			}
		}
		return
	}
	delete(r.active, l)
	writesTell := !l.blind && l.current != nil && slices.Contains(l.watches, watch{l.current.path, l.current.id})
	if !writesTell || slices.ContainsFunc(l.files, (*file).needsLook) {
		r.polled[l] = true
	} else {
		delete(r.polled, l)
	}
}

// rouse activates the logs that were touched, and those whose poll is due.
// It reports whether the system has failed to tell of some.
func (r *roster) rouse() (missed bool) {
	touched, missed := r.waiter.take()
	for _, l := range touched {
		r.activate(l)
	}
	if time.Now().Before(r.nextPoll) {
		return missed
	}
	r.nextPoll = time.Now().Add(max(blindPoll, time.Duration(len(r.polled))*pollShare))
	for l := range r.polled {
		r.active[l] = true // its watches stay, so it leaves again after one round
	}
	return missed
}

// wait sleeps until a log is touched or is to be polled, or for a pause at most.
func (r *roster) wait(ctx context.Context, pause time.Duration) {
	if len(r.polled) > 0 {
		pause = min(pause, time.Until(r.nextPoll))
	}
	select {
	case <-r.waiter.woken:
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
