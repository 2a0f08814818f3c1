package follow

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
)

// A log is all the files that share a base path.
type log struct {
	base    string
	files   []*file // oldest first
	current *file   // the one that the server is taken to write, if any
	awaited bool    // named, and absent
	tally   edge.Tally

	watching bool
	watches  []watch
	blind    bool // the system refused one of them
}

// look finds out which files have changed, and which log each now holds.
func (f *Follower) look() {
	if missed := f.roster.rouse(); missed {
		f.scans.hasten()
	}
	for l := range f.roster.active {
		for _, file := range l.files {
			f.observeOpen(file)
		}
		if f.hasRotated(l) {
			f.scans.hasten()
		}
	}
	if f.scans.isDue() {
		f.scan()
	}
	for l := range f.roster.active {
		for _, file := range l.files {
			if file.due && file.cursor == nil && !time.Now().Before(file.notBefore) {
				f.identify(file)
			}
		}
	}
}

func (f *Follower) observeOpen(file *file) {
	if file.handle == nil {
		return
	}
	if info, err := file.handle.Stat(); err == nil {
		f.observe(file, info)
	}
}

func (f *Follower) hasRotated(l *log) bool {
	if l.current == nil {
		info, err := os.Stat(l.base)
		return err == nil && info.Mode().IsRegular() && f.files[idOf(info)] == nil
	}
	info, err := os.Stat(l.current.path)
	if err != nil || idOf(info) != l.current.id {
		return true
	}
	f.observe(l.current, info)
	return false
}

// scan brings the logs and their files in line with the folders.
func (f *Follower) scan() {
	began := time.Now()
	found := f.lister.list(f.Logs, f.knownBases())
	for _, l := range f.logs {
		l.files, l.current, l.awaited = nil, nil, false
	}
	for _, base := range found.awaited {
		f.logAt(base).awaited = true
	}
	var listed []*file
	for _, file := range f.files {
		if file.listed {
			listed = append(listed, file)
		}
		file.listed = false
	}
	for _, s := range found.sightings {
		f.sight(s)
	}
	f.urgent = f.urgent || slices.ContainsFunc(listed, func(file *file) bool { return !file.listed && file.cursor != nil })
	for id, file := range f.files {
		if !file.listed {
			f.observeOpen(file) // for what was written just before it went
		}
		f.rest(file)
		if !file.listed && file.handle == nil {
			delete(f.files, id)
			f.Board.Clear(file.topic())
			continue
		}
		file.log.files = append(file.log.files, file)
	}
	for _, l := range f.logs {
		f.review(l)
	}
	f.reviewCursors()
	f.warn(found.problems)
	f.publishStatus(f.logNames())
	f.scans.note(began, len(f.files))
}

// review acts on what a scan has found of a log.
func (f *Follower) review(l *log) {
	if len(l.files) == 0 && !l.awaited {
		delete(f.logs, l.base)
		f.roster.drop(l)
		return
	}
	slices.SortFunc(l.files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.stamp.Modified, b.stamp.Modified), cmp.Compare(a.id.inode, b.id.inode))
	})
	f.roster.review(l)
}

func (f *Follower) knownBases() map[string]bool {
	bases := make(map[string]bool, len(f.logs))
	for base := range f.logs {
		bases[base] = true
	}
	for _, c := range f.cursors {
		bases[c.Base] = true
	}
	return bases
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
