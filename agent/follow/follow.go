// Package follow reads logs as they grow, through any kind of rotation.
//
// How far a log was read is remembered by its source, which comes from its
// content, and never by its name or inode. So whichever file holds that content
// next (renamed, copied or compressed) is read on from the same line. That
// place commits together with the events before it.
package follow

import (
	"context"
	"fmt"
	"hash"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/wait"
)

const (
	// busyPoll is how often logs are read while they grow. That costs less
	// than being woken for every line.
	busyPoll = 25 * time.Millisecond
	// marksEvery is how often progress through lines that yield no event is stored.
	marksEvery = 5 * time.Second
	// batchesAtOnce is how many full batches share one commit when there is a backlog.
	batchesAtOnce = 8
)

// Options say which logs to follow, and where their events go.
type Options struct {
	Logs  []string // paths and globs
	Edge  *edge.Edge
	Spool *spool.Spool
	Flush time.Duration // the longest that an event waits for others
	Board *notice.Board
}

// A Follower reads all of an agent's logs, on one goroutine.
type Follower struct {
	Options
	status   atomic.Pointer[Status]
	requests mailbox
	again    map[*cursor]bool // those that a request waits for

	logs    map[string]*log // by base path
	files   map[fileID]*file
	cursors map[event.Source]*cursor
	alike   map[[8]byte][]*cursor // by the content in their sources
	lister  lister
	opened  int // descriptors held
	maxOpen int

	roster    *roster // while it runs
	scans     schedule
	searching map[*file]bool    // those that may have a search
	problems  map[string]string // those on the board, by subject

	committed, flushed time.Time
	dirty              map[event.Source]bool // cursors to store or delete
	abandoned          bool                  // a commit was given up, so the cursors are ahead of the spool
	// urgent says that a crash could not be made good by reading again, as when a file has
	// been deleted, emptied or moved out of sight. The spool may then not just hold events.
	urgent bool

	reader    *edge.Reader
	lines     *logfile.Lines // for plain files, which start afresh at each turn
	unpacking *stream        // the one compressed file that is part read
	hash      hash.Hash
	packer    spool.Packer
	grown     bool // whether the packer has held a full batch
	tally     edge.Tally
}

// Status is what a Follower has done since it started.
type Status struct {
	Logs  []string // absolute, without rotation suffixes
	Tally edge.Tally
}

// New returns a Follower that goes on from the spool's marks.
func New(options Options) (*Follower, error) {
	f := &Follower{
		Options: options, maxOpen: descriptorShare(),
		logs: map[string]*log{}, files: map[fileID]*file{}, cursors: map[event.Source]*cursor{}, dirty: map[event.Source]bool{},
		alike: map[[8]byte][]*cursor{}, searching: map[*file]bool{}, again: map[*cursor]bool{},
		reader: options.Edge.NewReader(), lines: logfile.NewLines(nil), hash: options.Edge.KeyedHash(),
	}
	f.Logs = nil
	for _, pattern := range options.Logs {
		if err := Check(pattern); err != nil {
			return nil, err
		}
		absolute, err := filepath.Abs(pattern)
		if err != nil {
			return nil, err
		}
		f.Logs = append(f.Logs, absolute)
	}
	f.status.Store(new(Status))
	return f, f.loadCursors()
}

// Check returns an error if a path or glob could never be followed.
func Check(pattern string) error {
	info, err := os.Stat(pattern)
	switch {
	case pattern == logfile.Stdin:
		return fmt.Errorf(`standard input cannot be followed; send it with "viewtally import %s"`, pattern)
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a folder; name the logs in it, such as '%s'", pattern, filepath.Join(pattern, "*access*.log"))
	case err != nil && (pattern == "" || !doublestar.ValidatePathPattern(pattern)):
		return fmt.Errorf("%q is neither a path nor a glob; check its brackets", pattern)
	}
	return nil
}

// Status is safe to call from any goroutine.
func (f *Follower) Status() Status { return *f.status.Load() }

// Run follows the logs until ctx ends. Whatever goes wrong with one becomes a
// warning, and is tried again.
func (f *Follower) Run(ctx context.Context) {
	f.roster = newRoster()
	defer f.roster.waiter.close()
	defer f.stop()
	for ctx.Err() == nil {
		f.look()
		f.serveRequests(ctx)
		progress := f.readLogs(ctx)
		if ctx.Err() == nil && f.commitIsDue() {
			f.commit(ctx)
		}
		switch {
		case progress == behind:
		case progress == caughtUp || !f.packer.Empty():
			wait.For(ctx, f.busyPause())
		case len(f.roster.active) == 0:
			f.shrink()
			f.roster.wait(ctx, min(time.Until(f.scans.next), scanEvery))
		}
	}
}

// A progress is what came of a turn at reading.
type progress uint8

const (
	nothingNew progress = iota
	caughtUp
	behind
)

// readLogs gives each active log a turn, so that one's backlog holds up no other.
func (f *Follower) readLogs(ctx context.Context) (all progress) {
	for l := range f.roster.active {
		p := f.readLog(ctx, l)
		if p == nothingNew {
			f.roster.quieten(l)
		} else {
			f.roster.unwatch(l)
		}
		all = max(all, p)
	}
	if all != nothingNew {
		f.publishStatus(f.Status().Logs)
	}
	return all
}

// readLog reads a log's files, oldest first, as far as one that has more than a turn's worth.
func (f *Follower) readLog(ctx context.Context, l *log) (all progress) {
	for _, file := range l.files {
		if ctx.Err() != nil || all == behind {
			break
		}
		all = max(all, f.read(file))
		if f.packer.Packed() >= batchesAtOnce {
			f.commit(ctx)
		}
	}
	return all
}

func (f *Follower) commitIsDue() bool {
	switch {
	case f.urgent:
		return true
	case f.packer.Empty():
		return len(f.dirty) > 0 && time.Since(f.committed) >= marksEvery
	}
	return f.packer.Packed() > 0 || time.Since(f.flushed) >= f.Flush
}

func (f *Follower) busyPause() time.Duration {
	if f.packer.Empty() {
		return min(busyPoll, f.Flush)
	}
	return min(busyPoll, f.Flush-time.Since(f.flushed))
}

// commit waits for as long as the spool is full. Meanwhile it opens each new
// file, so that rotation cannot delete one unread.
func (f *Follower) commit(ctx context.Context) {
	if f.abandoned {
		return
	}
	if f.committed = time.Now(); !f.packer.Empty() {
		f.flushed = f.committed
	}
	f.grown = f.grown || f.packer.Packed() > 0
	batches, marks := f.packer.Take(), f.takeMarks()
	if !f.urgent && f.Spool.Hold(batches, marks) {
		return
	}
	f.urgent = false
	if f.Spool.CommitPatiently(ctx, batches, marks, f.look) != nil {
		f.abandoned = true
	}
}

// shrink lets go of the memory that full batches took, once the logs are quiet.
func (f *Follower) shrink() {
	if f.grown && time.Since(f.flushed) >= time.Second {
		f.packer, f.grown = spool.Packer{}, false
	}
}

func (f *Follower) stop() {
	if !f.abandoned {
		_ = f.Spool.Commit(f.packer.Take(), f.takeMarks()) // or else the lines are read again
	}
	for _, file := range f.files {
		f.release(file)
	}
}

func (f *Follower) publishStatus(logs []string) {
	status := Status{Logs: logs, Tally: f.tally}
	for file := range f.searching {
		if file.search == nil || f.files[file.id] != file {
			delete(f.searching, file)
			continue
		}
		status.Tally.Add(file.search.tally)
	}
	f.status.Store(&status)
}

// logNames sorts them only when they have changed.
func (f *Follower) logNames() []string {
	names := f.Status().Logs
	if len(names) == len(f.logs) && !slices.ContainsFunc(names, func(name string) bool { return f.logs[name] == nil }) {
		return names
	}
	return slices.Sorted(maps.Keys(f.logs))
}
