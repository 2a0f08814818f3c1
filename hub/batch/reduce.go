package batch

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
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
	claims   sorter[generation.Naming]
	loose    sorter[looseRun]
	views    sorter[generation.View]
	joined   []generation.Naming
	failures []generation.Failure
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

// joinClaims appends a partition's claims, with those that overlap made one.
func (r *reducer) joinClaims(worker, partition int, out []generation.Naming) ([]generation.Naming, error) {
	out, err := r.readClaims(worker, partition, out)
	for i := range out {
		out[i].Video = r.ids.ranks[out[i].Video]
	}
	return out, err
}

func (r *reducer) readClaims(worker, partition int, out []generation.Naming) ([]generation.Naming, error) {
	claims, err := r.claims.read(partition, &r.desks[worker].claims, func(*generation.Naming) {}, compareNamings)
	for _, claim := range claims {
		out = appendNaming(out, claim, 0)
	}
	return out, err
}

func compareNamings(a, b *generation.Naming) int {
	if a.Viewer != b.Viewer {
		return cmp.Compare(a.Viewer, b.Viewer)
	}
	if a.Key != b.Key {
		return cmp.Compare(a.Key, b.Key)
	}
	return cmp.Or(cmp.Compare(a.Video, b.Video), cmp.Compare(a.From, b.From))
}

// appendNaming adds n to a sorted table, joined to the last if within gap of it.
func appendNaming(table []generation.Naming, n *generation.Naming, gap int64) []generation.Naming {
	if len(table) > 0 {
		last := &table[len(table)-1]
		if last.Viewer == n.Viewer && last.Key == n.Key && last.Video == n.Video && n.From-last.To <= gap && last.From-n.To <= gap {
			last.From, last.To = min(last.From, n.From), max(last.To, n.To)
			return table
		}
	}
	return append(table, *n)
}

// nameLooseRuns gives a partition's loose runs their videos, and deals them to
// the views or the failures. It appends the stretches that they form.
func (r *reducer) nameLooseRuns(worker, partition int, out []generation.Naming) ([]generation.Naming, error) {
	d := &r.desks[worker]
	anyLoose := false
	runs, err := r.loose.read(partition, &d.loose, func(run *looseRun) { anyLoose = anyLoose || !run.stem.IsZero() }, compareLoose)
	if err == nil && anyLoose {
		d.joined, err = r.readClaims(worker, partition, d.joined[:0])
	}
	if err != nil {
		return nil, err
	}
	var open *generation.View
	var own, later []generation.Naming // the claims of the viewer in hand, and of those to come
	if anyLoose {
		later = d.joined
	}
	for i, run := range runs {
		if i == 0 || run.Viewer != runs[i-1].Viewer {
			own, later = cutClaims(later, run.Viewer)
		}
		key := resolve(run, own)
		if run.status != 0 {
			d.failures = append(d.failures, generation.Failure{
				Video: r.ids.ranks[run.Video], Minute: generation.MinuteOf(run.First), Status: uint32(run.status), Requests: 1,
			})
			continue
		}
		stretch := generation.Naming{Viewer: run.Viewer, Key: key, From: run.First, To: run.Last, Video: r.ids.ranks[run.Video]}
		out = appendNaming(out, &stretch, r.gap)
		if !absorb(open, &run.View, r.gap) {
			open = r.views.next(worker, run.Viewer)
			*open = run.View
		}
	}
	slices.SortFunc(out, func(a, b generation.Naming) int { return compareNamings(&a, &b) })
	joined := out[:0]
	for i := range out {
		joined = appendNaming(joined, &out[i], r.gap)
	}
	return joined, r.views.spill(worker)
}

func compareLoose(a, b *looseRun) int {
	if a.Viewer != b.Viewer {
		return cmp.Compare(a.Viewer, b.Viewer)
	}
	return cmp.Compare(a.First, b.First)
}

// cutClaims returns a viewer's claims, and those of the viewers after it.
func cutClaims(claims []generation.Naming, viewer uint64) (own, later []generation.Naming) {
	for len(claims) > 0 && claims[0].Viewer < viewer {
		claims = claims[1:]
	}
	end := 0
	for end < len(claims) && claims[end].Viewer == viewer {
		end++
	}
	return claims[:end], claims[end:]
}

// resolve names a run by its viewer's claims, and returns the key that won.
func resolve(run *looseRun, claims []generation.Naming) (key uint64) {
	key, run.Video = rules.Resolve(run.stem, run.Video, func(key uint64) (uint32, bool) {
		if claim := generation.ClaimAt(claims, key, run.First); claim != nil {
			return claim.Video, true
		}
		return 0, false
	})
	return key
}

// joinViews appends a partition's views.
func (r *reducer) joinViews(worker, partition int, out []generation.View) ([]generation.View, error) {
	runs, err := r.views.read(partition, &r.desks[worker].views, r.rank, compareRuns)
	var last *generation.View
	for _, run := range runs {
		samePair := last != nil && last.Viewer == run.Viewer && last.Video == run.Video
		switch {
		case samePair && last.Near(run.First, run.Last, r.gap):
			last.Join(&run.Activity)
			continue
		case samePair:
			run.Previous = generation.MinuteOf(last.First)
		case r.counts(run.Video):
			run.Previous = generation.NoPrevious
		default:
			continue
		}
		out = append(out, *run)
		last = &out[len(out)-1]
	}
	return out, err
}

func (r *reducer) counts(video uint32) bool {
	return !r.options.Rules.ListedOnly || r.options.Listed(r.ids.words[video])
}

// rank exchanges a run's dictionary numbers for ranks.
func (r *reducer) rank(run *generation.View) {
	run.Video = r.ids.ranks[run.Video]
	for label, number := range &run.Labels {
		run.Labels[label] = r.texts.ranks[number]
	}
}

func compareRuns(a, b *generation.View) int {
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
