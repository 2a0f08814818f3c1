package hub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/viewtally/viewtally/hub/batch"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/settings"
)

const (
	// DefaultSplitFrom is the number of events from which hubs share a recount.
	DefaultSplitFrom = 20_000_000
	// mergeCost is what merging and publishing take beyond sending runs and fetching
	// the result, as a share of the work of reading all segments.
	mergeCost = 0.28
)

// count makes a generation of a snapshot, with the help of other hubs if there is enough to do.
func (h *hub) count(ctx context.Context, snapshot *master.Snapshot, s *settings.Settings, options batch.Options, progress func(float64)) (*generation.Generation, error) {
	tasks := h.split(snapshot, s)
	if len(tasks) == 0 {
		return batch.Recount(ctx, snapshot, s.Retracted, options, progress)
	}
	job := h.shared.tasks.Start(ctx, tasks)
	defer job.Close()
	options.Stamp.Position, options.Stamp.Events = snapshot.Position(), snapshot.Events
	count := batch.New(options)
	defer count.Close()

	shared := tasks[len(tasks)-1].Last
	if err := count.Read(ctx, snapshot.After(shared), s.Retracted, progress); err != nil {
		return nil, err
	}
	done := snapshot.Segments - shared
	note := func(task cluster.Task, err error) error {
		done += task.Last - task.After
		progress(float64(done) / float64(snapshot.Segments))
		return err
	}
	merged, err := job.Collect(ctx,
		func(task cluster.Task, result *io.SectionReader) error { return note(task, count.Merge(result)) },
		func(task cluster.Task) error {
			return note(task, count.Read(ctx, h.segmentsOf(task), s.Retracted, func(float64) {}))
		})
	if err != nil {
		return nil, err
	}
	h.Logger.Info("shared a recount", "tasks", len(tasks), "done_by_others", merged)
	return count.Finish(ctx)
}

// split gives the first segments to the other hubs. This one keeps fewer, since it merges too.
func (h *hub) split(snapshot *master.Snapshot, s *settings.Settings) (tasks []cluster.Task) {
	if h.shared == nil || snapshot.Events < cmp.Or(h.SplitFrom, DefaultSplitFrom) {
		return nil
	}
	peers := uint64(len(h.shared.team.Peers()))
	theirs := uint64(float64(snapshot.Segments) * min(1, (1+mergeCost)*float64(peers)/float64(peers+1)))
	count := min(peers, theirs) // a task each, since every task reads all names afresh
	for i := range count {
		tasks = append(tasks, cluster.Task{After: theirs * i / count, Last: theirs * (i + 1) / count, Lost: snapshot.Lost, Revision: s.Revision})
	}
	return tasks
}

func (h *hub) segmentsOf(task cluster.Task) *master.Snapshot {
	return (&master.Snapshot{Read: h.dataset.Read, Segments: task.Last, Lost: task.Lost}).After(task.After)
}

// countTask does part of another hub's recount.
func (h *hub) countTask(ctx context.Context, task cluster.Task, result io.Writer) error {
	if err := h.settings.Follow(ctx); err != nil {
		return err
	}
	s := h.settings.Current()
	if s.Revision != task.Revision {
		return errors.New("the settings have changed since it began")
	}
	count := batch.NewPart(s.CountOptions(h.generations.ScratchPath(), runtime.GOMAXPROCS(0)), result)
	defer count.Close()
	if err := count.Read(ctx, h.segmentsOf(task), s.Retracted, func(float64) {}); err != nil {
		return err
	}
	return count.Export()
}
