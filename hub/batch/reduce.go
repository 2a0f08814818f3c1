package batch

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub/generation"
)

// A reducer turns the partitions into a generation's tables.
type reducer struct {
	*Count
	gap        int64
	ids, texts ranking
	desks      []desk
}

// A desk is one worker's memory.
type desk struct {
	claims    sorter[generation.Naming]
	loose     sorter[looseRun]
	views     sorter[generation.Run]
	stretches []generation.Naming
	failures  []generation.Failure
}

func newReducer(c *Count, ids, texts ranking) *reducer {
	return &reducer{Count: c, gap: c.options.Rules.Gap, ids: ids, texts: texts, desks: make([]desk, c.options.Workers)}
}

// inOrder reduces the partitions on all workers, and writes the results in order.
func inOrder[T any](ctx context.Context, workers int, reduce func(worker, partition int, out []T) ([]T, error), write func([]T)) error {
	results, spares := make([]chan []T, workers), make([]chan []T, workers)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		const buffers = 8
		results[worker], spares[worker] = make(chan []T, buffers), make(chan []T, buffers)
		for range buffers {
			spares[worker] <- nil
		}
		group.Go(func() error {
			for partition := worker; partition < partitions; partition += workers {
				select {
				case spare := <-spares[worker]:
					out, err := reduce(worker, partition, spare[:0])
					if err != nil {
						return err
					}
					results[worker] <- out
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		for partition := range partitions {
			select {
			case out := <-results[partition%workers]:
				write(out)
				spares[partition%workers] <- out
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return group.Wait()
}

// joinViews appends a partition's views.
func (r *reducer) joinViews(worker, partition int, out []generation.Run) ([]generation.Run, error) {
	runs, err := r.views.take(partition, &r.desks[worker].views, r.rank, compareRuns)
	out = slices.Grow(out, len(runs))
	var last *generation.Run
	for _, run := range runs {
		if last != nil && last.Viewer == run.Viewer && last.Video == run.Video && last.Near(run.First, run.Last, r.gap) {
			last.Join(&run.Activity)
		} else if r.counts(run.Video) {
			out = append(out, *run)
			last = &out[len(out)-1]
		}
	}
	return out, err
}

func (r *reducer) counts(video uint32) bool {
	return !r.options.Rules.ListedOnly || r.options.Listed(r.ids.words[video])
}

// rank exchanges a run's dictionary numbers for ranks.
func (r *reducer) rank(run *generation.Run) {
	run.Video = r.ids.ranks[run.Video]
	for label, number := range &run.Labels {
		run.Labels[label] = r.texts.ranks[number]
	}
}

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

// failures returns every worker's failures as one table.
func (r *reducer) failures() (table []generation.Failure) {
	var all []generation.Failure
	for i := range r.desks {
		all = append(all, r.desks[i].failures...)
	}
	compare := func(a, b generation.Failure) int {
		if a.Video != b.Video {
			return cmp.Compare(a.Video, b.Video)
		}
		return cmp.Or(cmp.Compare(a.Minute, b.Minute), cmp.Compare(a.Status, b.Status))
	}
	slices.SortFunc(all, compare)
	table = all[:0]
	for _, failure := range all {
		if last := len(table) - 1; last >= 0 && compare(table[last], failure) == 0 {
			table[last].Requests++
		} else if r.counts(failure.Video) {
			table = append(table, failure)
		}
	}
	return table
}
