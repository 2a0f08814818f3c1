package batch

import (
	"cmp"
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
)

// name gives a partition's loose runs their videos, by its claims. It appends
// the claims, and the stretches that the runs form.
func (r *reducer) name(worker, partition int, out []generation.Naming) ([]generation.Naming, error) {
	d := &r.desks[worker]
	claims, err := r.claims.take(partition, &d.claims, func(*generation.Naming) {}, compareNamings)
	if err != nil {
		return nil, err
	}
	runs, err := r.loose.take(partition, &d.loose, func(*looseRun) {}, compareLoose)
	if err != nil {
		return nil, err
	}
	out = slices.Grow(out, len(claims))
	for len(claims)+len(runs) > 0 {
		var viewer uint64
		if len(runs) == 0 || len(claims) > 0 && claims[0].Viewer < runs[0].Viewer {
			viewer = claims[0].Viewer
		} else {
			viewer = runs[0].Viewer
		}
		start := len(out)
		for ; len(claims) > 0 && claims[0].Viewer == viewer; claims = claims[1:] {
			out = appendNaming(out, claims[0], 0)
		}
		own := 0
		for own < len(runs) && runs[own].Viewer == viewer {
			own++
		}
		stretches := r.nameRuns(worker, runs[:own], out[start:])
		for i := range stretches {
			out = appendNaming(out, &stretches[i], generation.MinuteOf(r.gap))
		}
		runs = runs[own:]
	}
	for i := range out {
		out[i].Video = r.ids.ranks[out[i].Video]
	}
	return out, r.views.makeRoom(worker)
}

// nameRuns deals one viewer's loose runs to the views or the failures. It returns their stretches, sorted.
func (r *reducer) nameRuns(worker int, runs []*looseRun, claims []generation.Naming) []generation.Naming {
	d := &r.desks[worker]
	d.stretches = d.stretches[:0]
	var open *generation.Run
	for _, run := range runs {
		minute := generation.MinuteOf(run.First)
		var key uint64
		key, run.Video = rules.Resolve(run.stem, run.Video, func(key uint64) (uint32, bool) {
			if claim := generation.ClaimAt(claims, key, minute); claim != nil {
				return claim.Video, true
			}
			return 0, false
		})
		if run.status != 0 {
			d.failures = append(d.failures, generation.Failure{Video: r.ids.ranks[run.Video], Minute: minute, Status: uint32(run.status), Requests: 1})
			continue
		}
		stretch := generation.Naming{Viewer: run.Viewer, Kind: generation.LooseRequests, Key: key, First: minute, Last: minute, Video: run.Video}
		d.stretches = appendNaming(d.stretches, &stretch, generation.MinuteOf(r.gap))
		if !absorb(open, &run.Run, r.gap) {
			open = r.views.next(worker, run.Viewer)
			*open = run.Run
		}
	}
	slices.SortFunc(d.stretches, func(a, b generation.Naming) int { return compareNamings(&a, &b) })
	return d.stretches
}

func compareNamings(a, b *generation.Naming) int {
	if a.Viewer != b.Viewer {
		return cmp.Compare(a.Viewer, b.Viewer)
	}
	if a.Key != b.Key {
		return cmp.Compare(a.Key, b.Key)
	}
	return cmp.Or(cmp.Compare(a.Video, b.Video), cmp.Compare(a.First, b.First))
}

func compareLoose(a, b *looseRun) int {
	if a.Viewer != b.Viewer {
		return cmp.Compare(a.Viewer, b.Viewer)
	}
	return cmp.Compare(a.First, b.First)
}

// appendNaming adds n to a sorted table, joined to the last if within gap of it.
func appendNaming(table []generation.Naming, n *generation.Naming, gap generation.Minute) []generation.Naming {
	if len(table) > 0 {
		last := &table[len(table)-1]
		if last.Viewer == n.Viewer && last.Kind == n.Kind && last.Key == n.Key && last.Video == n.Video && n.First-last.Last <= gap && last.First-n.Last <= gap {
			last.First, last.Last = min(last.First, n.First), max(last.Last, n.Last)
			return table
		}
	}
	return append(table, *n)
}
