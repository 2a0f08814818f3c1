package follow_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/follow"
	"github.com/viewtally/viewtally/agent/internal/agenttest"
	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// A rig is a follower on a real spool, and a plain stand-in for the hub's removal of repeats.
type rig struct {
	agenttest.Server
	t        *testing.T
	dir, log string
	patterns []string
	edge     edge.Options
	flush    time.Duration
	spoolDir string
	spoolMax int64

	spool    *spool.Spool
	board    *notice.Board
	follower *follow.Follower
	stop     func()

	events  map[identity]event.Event
	repeats int // events spooled again under the same identity
}

type identity struct {
	source   event.Source
	position uint64
}

func runCases(t *testing.T, cases map[string]func(*rig)) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for name, run := range cases {
		tests[name] = func(t *testing.T) { run(newRig(t)) }
	}
	agenttest.Together(t, tests)
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir(), spoolDir: t.TempDir(), flush: 5 * time.Millisecond, spoolMax: 1 << 30, stop: func() {}, events: map[identity]event.Event{}}
	r.TB, r.log = t, filepath.Join(r.dir, "access.log")
	r.patterns = []string{r.log}
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) start() {
	e, err := edge.New(r.edge, agenttest.Key)
	r.must(err)
	r.board = notice.NewBoard(slog.New(slog.DiscardHandler))
	r.spool, err = spool.Open(spool.Options{Dir: r.spoolDir, Max: r.spoolMax, Board: r.board})
	r.must(err)
	r.follower, err = follow.New(follow.Options{Logs: r.patterns, Edge: e, Spool: r.spool, Flush: r.flush, Board: r.board})
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() { r.follower.Run(ctx); close(done) }()
	r.stop = func() {
		cancel()
		<-done
		r.collect()
		r.spool.Close()
		r.stop = func() {}
	}
}

func (r *rig) must(err error) { r.t.Helper(); testkit.Must(r.t, err) }

func (r *rig) rename(from, to string) { r.t.Helper(); r.must(os.Rename(from, to)) }

func (r *rig) collect() {
	for {
		parcel, err := r.spool.Unsent(1 << 20)
		if r.must(err); len(parcel.Batches) == 0 {
			return
		}
		for _, stored := range parcel.Batches {
			var batch event.Batch
			r.must(batch.Decode(stored.Data))
			for _, e := range batch.Events() {
				if _, had := r.events[identity{e.Source, e.Position}]; had {
					r.repeats++
				} else {
					r.events[identity{e.Source, e.Position}] = e
				}
			}
		}
		r.spool.MarkSent(parcel, len(parcel.Batches))
	}
}

func (r *rig) collectUntil(enough func() bool) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if r.collect(); !enough() {
			return fmt.Errorf("only %d events", len(r.events))
		}
		return nil
	})
}

// compare returns nil if the events are the lines written, once each, less those lost.
func (r *rig) compare(lost ...int) error {
	counts := make([]int, r.Written)
	for _, e := range r.events {
		n := e.Bytes - agenttest.SizeOf(0)
		if n < 0 || n >= int64(r.Written) {
			return fmt.Errorf("an event has the size %d, which no line has", e.Bytes)
		}
		counts[n]++
	}
	for n, count := range counts {
		if (count != 1) != slices.Contains(lost, n) || count > 1 {
			return fmt.Errorf("request %d of %d was counted %d times; warnings: %q", n, r.Written, count, r.board.Warnings())
		}
	}
	return nil
}

func (r *rig) awaitAll(lost ...int) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error { r.collect(); return r.compare(lost...) })
}

// wantEachOnce waits for every line, and then shows that the follower is done:
// a later line arrives, after a restart too, and nothing else does.
func (r *rig) wantEachOnce(lost ...int) {
	r.t.Helper()
	r.awaitAll(lost...)
	r.stop()
	r.start()
	r.Log(r.log, 1)
	r.awaitAll(lost...)
	if r.repeats > 0 {
		r.t.Errorf("%d events were spooled twice", r.repeats)
	}
}

func (r *rig) awaitWarning(parts ...string) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		warnings := r.board.Warnings()
		for _, warning := range warnings {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(warning, part) }) {
				return nil
			}
		}
		return fmt.Errorf("no warning has %q: %q", parts, warnings)
	})
}

func (r *rig) awaitNoWarning() {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if warnings := r.board.Warnings(); len(warnings) > 0 {
			return fmt.Errorf("warnings: %q", warnings)
		}
		return nil
	})
}

// awaitOpen waits until just so many of the logs are open.
func (r *rig) awaitOpen(want int) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if open := agenttest.OpenFiles(r.t, r.dir); len(open) != want {
			return fmt.Errorf("open: %q", open)
		}
		return nil
	})
}

// startLagging starts a follower that stops part-way through the log, for want
// of room, until the test collects events.
func (r *rig) startLagging() {
	r.spoolMax = 1
	r.Log(r.log, (2*follow.BatchesAtOnce+1)*event.FullRows)
	r.start()
	testkit.Eventually(r.t, func() error {
		if !errors.Is(r.spool.Usage().Trouble, spool.ErrFull) {
			return errors.New("the spool is not full")
		}
		return nil
	})
}
