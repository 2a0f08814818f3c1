package batch

import (
	"cmp"
	"context"
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
)

// A joiner joins runs into views.
type joiner struct {
	options Options
	names   *names
	runs    *shuffle[generation.Run]
	prepare func(*generation.Run)
	sorters []sorter[generation.Run] // for each worker
}

// joined is one partition's views.
type joined struct {
	views     []generation.Run
	transfers []generation.Transfer
	scatter   scatter
}

// newJoiner returns a joiner of runs whose videos and labels are indexes once prepare has seen them.
func newJoiner(options Options, names *names, runs *shuffle[generation.Run], prepare func(*generation.Run)) *joiner {
	return &joiner{options: options, names: names, runs: runs, prepare: prepare, sorters: make([]sorter[generation.Run], options.Workers)}
}

func (j *joiner) run(ctx context.Context, out *generation.Writer) error {
	if err := out.ExpectViews(j.runs.len()); err != nil {
		return err
	}
	var worst scatter
	err := inOrder(ctx, j.options.Workers, j.joinPartition, func(result *joined) {
		out.AddViews(result.views)
		out.AddTransfers(result.transfers)
		worst = worst.orWorse(result.scatter)
	})
	if worst.videos > 0 {
		out.Warn(worst.warning())
	}
	return err
}

func (j *joiner) joinPartition(worker, partition int, out *joined) error {
	runs, err := j.runs.take(partition, &j.sorters[worker], j.prepare, compareRuns)
	gap := j.options.Rules.Gap
	views := slices.Grow(out.views[:0], len(runs))
	var last *generation.Run
	var untimed uint32
	for _, run := range runs {
		untimed = max(untimed, run.Untimed)
		if last != nil && isSamePair(last, run) && last.Near(run.First, run.Last, gap) {
			last.Join(&run.Activity)
		} else if j.counts(run.Video) {
			views = append(views, *run)
			last = &views[len(views)-1]
		}
	}
	out.views, out.transfers = views, out.transfers[:0]
	if rules.TransferTime(untimed) > gap {
		out.bridgeSilences(gap)
	}
	out.scatter = findScatter(out.views, j.names.IDs)
	return err
}

// bridgeSilences joins the views that one long response may have linked. A log
// that gives no durations does not say whether it stamps a request's start or its
// end, so a response may fill the silence before its view or after, but not both.
func (j *joined) bridgeSilences(gap int64) {
	views := j.views[:0]
	var spare int64 // how long a silence the view before may still fill
	for _, view := range j.views {
		own := rules.TransferTime(view.Untimed)
		if own > gap {
			j.transfers = append(j.transfers, generation.Transfer{Viewer: view.Viewer, Video: view.Video, Bytes: view.Untimed})
		}
		last := len(views) - 1
		if last < 0 || !isSamePair(&views[last], &view) || view.First-views[last].Last > max(spare, own) {
			views, spare = append(views, view), own
			continue
		}
		if view.First-views[last].Last > spare {
			own = 0
		}
		views[last].Join(&view.Activity)
		spare = own
	}
	j.views = views
}

func (j *joiner) counts(video uint32) bool {
	return !j.options.Rules.ListedOnly || j.options.Listed(j.names.IDs[video])
}

func isSamePair(a, b *generation.Run) bool { return a.Viewer == b.Viewer && a.Video == b.Video }

func compareRuns(a, b *generation.Run) int {
	switch {
	case a.Viewer != b.Viewer:
		return cmp.Compare(a.Viewer, b.Viewer)
	case a.Video != b.Video:
		return cmp.Compare(a.Video, b.Video)
	case a.First != b.First:
		return cmp.Compare(a.First, b.First)
	}
	return slices.Compare(a.Labels[:], b.Labels[:])
}
