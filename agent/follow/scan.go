package follow

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
)

const (
	// scanEvery is how often folders are listed when nothing hints at a change.
	// Where that is slow it is done less often, to stay within a thousandth of a core.
	scanEvery   = time.Second
	slowestScan = 10 * time.Second
)

// A log is all the files that share a base path.
type log struct {
	base    string
	files   []*file // oldest first
	current *file   // the one that the server is taken to write, if any
	awaited bool    // named, and absent
	tally   edge.Tally
}

// look finds out which files have changed, and which log each now holds.
func (f *Follower) look() {
	for _, file := range f.files {
		if file.handle == nil {
			continue
		}
		if info, err := file.handle.Stat(); err == nil {
			f.observe(file, info)
		}
	}
	if f.anyRotated() || !time.Now().Before(f.nextScan) {
		f.scan()
	}
	for _, l := range f.logs {
		for _, file := range l.files {
			if file.due && file.cursor == nil && !time.Now().Before(file.notBefore) {
				f.identify(file)
			}
		}
	}
}

func (f *Follower) anyRotated() bool {
	for _, l := range f.logs {
		if l.current == nil {
			if info, err := os.Stat(l.base); err == nil && info.Mode().IsRegular() && f.files[idOf(info)] == nil {
				return true
			}
			continue
		}
		info, err := os.Stat(l.current.path)
		if err != nil || idOf(info) != l.current.id {
			return true
		}
		f.observe(l.current, info)
	}
	return false
}

// scan brings the logs and their files in line with the folders.
func (f *Follower) scan() {
	began := time.Now()
	found := f.lister.list(f.Logs, f.knownBases())
	f.nextScan = began.Add(min(max(scanEvery, 1000*min(time.Since(began), f.scanTook)), slowestScan))
	f.scanTook = time.Since(began)

	for _, l := range f.logs {
		l.files, l.current, l.awaited = nil, nil, false
	}
	for _, base := range found.awaited {
		f.logAt(base).awaited = true
	}
	for _, file := range f.files {
		file.listed = false
	}
	for _, s := range found.sightings {
		f.sight(s)
	}
	for id, file := range f.files {
		if f.rest(file); !file.listed && file.handle == nil {
			delete(f.files, id)
			f.Board.Clear(file.topic())
			continue
		}
		file.log.files = append(file.log.files, file)
	}
	maps.DeleteFunc(f.logs, func(_ string, l *log) bool { return len(l.files) == 0 && !l.awaited })
	for _, l := range f.logs {
		slices.SortFunc(l.files, func(a, b *file) int { return cmp.Compare(a.stamp.Modified, b.stamp.Modified) })
	}
	f.reviewCursors()
	f.warn(found.problems)
	f.publishStatus(f.logNames())
}

func (f *Follower) knownBases() []string {
	bases := f.logNames()
	for _, c := range f.cursors {
		bases = append(bases, c.Base)
	}
	slices.Sort(bases)
	return slices.Compact(bases)
}

func (f *Follower) logAt(base string) *log {
	if f.logs[base] == nil {
		f.logs[base] = &log{base: base}
	}
	return f.logs[base]
}

func (f *Follower) sight(s sighting) {
	id := idOf(s.info)
	known := f.files[id]
	// Only an open file's inode is sure not to have been used again.
	if known == nil || !known.listed && known.handle == nil && known.log.base != s.base {
		known = &file{id: id, log: f.logAt(s.base)}
		f.files[id] = known
	}
	l := known.log
	if !known.listed || s.path == l.base {
		known.path, known.listed = s.path, true
	}
	f.observe(known, s.info)
	// Of logs that are named by date, the newest is the one being written.
	if s.named && (l.current == nil || s.path == l.base || l.current.path != l.base && known.stamp.Modified > l.current.stamp.Modified) {
		l.current = known
	}
}

func (file *file) topic() string { return fmt.Sprint("log: ", file.id) }

// warn puts up the problems and hints that hold now, and takes down the rest.
func (f *Follower) warn(problems map[string]string) {
	for _, l := range f.logs {
		for i, hint := range l.tally.Warnings(l.base) {
			problems[fmt.Sprint(l.base, " hint ", i)] = hint
		}
		// Between a rename and the server's next line, a log is rightly absent.
		if l.awaited && slices.ContainsFunc(l.files, func(file *file) bool { return file.handle != nil }) {
			delete(problems, l.base)
		}
	}
	for subject := range f.problems {
		if problems[subject] == "" {
			f.Board.Clear("log: " + subject)
		}
	}
	for subject, problem := range problems {
		f.Board.Raise("log: "+subject, problem)
	}
	f.problems = problems
}
