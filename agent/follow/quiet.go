package follow

import (
	"runtime"
	"slices"
	"time"
)

// Only active logs are looked at, so that the cost of following depends on how
// many are written, and not on how many there are. A log with nothing new is
// watched instead. If a watch would not tell all, it is also polled now and then.

const (
	// blindPoll is how often a quiet log is looked at when nothing would tell of a write.
	blindPoll = 200 * time.Millisecond
	// pollShare slows that down for each such log, where there are hundreds.
	pollShare = 2 * time.Millisecond
)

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
func (f *Follower) activate(l *log) {
	f.unwatch(l)
	f.active[l] = true
}

func (f *Follower) unwatch(l *log) {
	for _, w := range l.watches {
		f.waiter.unwatch(w.path, l)
	}
	l.watches, l.watching = nil, false
}

// quieten takes a log with nothing new out of the rounds. It stays for one more,
// which finds what was written before its watches were set.
func (f *Follower) quieten(l *log) {
	if !f.active[l] {
		return // a scan has dropped it
	}
	if !l.watching {
		l.watches, l.watching, l.blind = l.watchable(), true, false
		for _, w := range l.watches {
			if !f.waiter.watch(w.path, l) {
				l.blind = true
			}
		}
		return
	}
	delete(f.active, l)
	writesTell := !l.blind && l.current != nil && slices.Contains(l.watches, watch{l.current.path, l.current.id})
	if !writesTell || slices.ContainsFunc(l.files, (*file).needsLook) {
		f.polled[l] = true
	} else {
		delete(f.polled, l)
	}
}

// rouse activates the logs that were touched, and those whose poll is due.
func (f *Follower) rouse() {
	touched, missed := f.waiter.take()
	for _, l := range touched {
		f.activate(l)
	}
	if missed {
		f.askForScan()
	}
	if time.Now().Before(f.nextPoll) {
		return
	}
	f.nextPoll = time.Now().Add(max(blindPoll, time.Duration(len(f.polled))*pollShare))
	for l := range f.polled {
		f.active[l] = true // its watches stay, so it leaves again after one round
	}
}

// idlePause returns how long there is nothing to do, unless a watched file is touched.
func (f *Follower) idlePause() time.Duration {
	pause := min(time.Until(f.nextScan), scanEvery)
	if len(f.polled) > 0 {
		pause = min(pause, time.Until(f.nextPoll))
	}
	return pause
}
