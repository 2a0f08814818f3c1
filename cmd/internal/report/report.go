// Package report counts log files with no server, through the agent's parser
// and the hub's batch layer.
package report

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/batch"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/serve"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/hub/speed"
)

// ballast is never touched, so it takes no memory. It spares a count most of its
// garbage collections, which find little: nearly all that it allocates stays in use.
const ballast = 40 << 20

// Input is what to count, and how.
type Input struct {
	Paths    []string
	Edge     *edge.Edge
	Rules    *rules.Rules
	Progress func(bytes int64)
}

// A Report is the exact count of some logs.
type Report struct {
	generation *generation.Generation
	rules      *rules.Rules
	lines      edge.Tally
	warnings   []string
}

// Count reads the logs. The caller must Close the report.
func Count(ctx context.Context, input Input) (*Report, error) {
	if input.Rules.ListedOnly {
		return nil, errors.New(`the rules say track = "listed", and only a hub has a catalogue; set track = "all" in a copy of them`)
	}
	if len(input.Paths) > 1 {
		if o := newOverlap(input.Edge, input.Paths); o != nil {
			input.Paths = o.paths()
			if r, err := countLogs(ctx, input, o); !errors.Is(err, errOutOfOrder) {
				return r, err
			}
			input.Progress = nil // or it would pass the whole
		}
	}
	return countLogs(ctx, input, nil)
}

// countLogs looks for repeats among the events that an overlap picks out, or among all if that is nil.
func countLogs(ctx context.Context, input Input, o *overlap) (*Report, error) {
	dir, err := os.MkdirTemp("", "viewtally-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
	}
	defer os.RemoveAll(dir) // an open generation outlives its file

	defer runtime.KeepAlive(make([]byte, ballast))
	workers := runtime.GOMAXPROCS(0)
	count := batch.New(batch.Options{Rules: input.Rules, Path: filepath.Join(dir, "report"), Stamp: generation.Stamp{Created: time.Now()}, Workers: workers})
	defer count.Close()
	scan := logfile.Scan
	if len(input.Paths) > 1 {
		sieve, err := newSieve(dir, o)
		if err != nil {
			return nil, err
		}
		defer sieve.close()
		scan = sieve.scan
	}
	r := &Report{rules: input.Rules}
	for _, path := range input.Paths {
		lines, err := scan(ctx, logfile.ScanOptions{Edge: input.Edge, Path: path, Workers: workers, Progress: input.Progress}, count.Add)
		if err != nil {
			return nil, err
		}
		r.lines.Add(lines)
		r.warnings = append(r.warnings, lines.Warnings(path)...)
	}
	if r.generation, err = count.Finish(ctx); err != nil {
		return nil, err
	}
	r.warnings = append(r.warnings, r.generation.Warnings...)
	return r, nil
}

// Close frees the report.
func (r *Report) Close() { r.generation.Release() }

// Top ranks the report's videos, as a hub would.
func (r *Report) Top(request api.TopRequest) (api.Top, error) {
	catalogue := new(settings.Catalogue)
	state := serve.State{
		Generation: r.generation, Catalogue: catalogue, Whole: true, Warnings: r.warnings, Now: time.Now(),
		Speed: speed.New(speed.Options{Generation: r.generation, Rules: r.rules, Tracked: catalogue.Has, Now: time.Now}),
	}
	top, err := state.Top(request)
	top.Lines = &api.Lines{Read: r.lines.Read, Unreadable: r.lines.Unreadable}
	if views := r.generation.Views; top.Total.Views == 0 && len(views) > 0 {
		started := r.generation.Started(generation.AllTime)
		top.Warnings = append(top.Warnings, fmt.Sprintf("no view starts in that range; these logs' views run from %s to %s UTC",
			minuteOf(&views[started[0]]), minuteOf(&views[started[len(started)-1]])))
	}
	return top, err
}

func minuteOf(view *generation.View) string {
	return generation.MinuteOf(view.First).Time().Format("2006-01-02 15:04")
}

// Warnings returns hints at why the figures may not be what the logs' owner expects.
func (r *Report) Warnings() []string { return r.warnings }
