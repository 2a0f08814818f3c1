package speed

import (
	"hash/maphash"
	"iter"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/sketches"
)

// A tally holds what happened to the views that start within one span.
type tally struct {
	span generation.Span
	// Tracked videos have a table of their own, which never fills.
	started, tracked *sketches.HeavyHitters[extra]
	undone           *sketches.HeavyHitters[struct{}] // of videos that are not tracked

	views, requests, bytes int64 // of all videos, with no sketch error
	newVideos              sketches.Distinct
}

// extra is what is known of a video for as long as it is in the table.
type extra struct {
	index           int32 // in the generation
	tracked         bool
	undone          int64
	requests, bytes int64
	viewers         viewers
}

type entry = sketches.Entry[extra]

func newTally(videos int, span generation.Span) *tally {
	return &tally{
		span:    span,
		started: sketches.NewHeavyHitters[extra](videos),
		tracked: sketches.NewHeavyHitters[extra](1<<31 - 1),
		undone:  sketches.NewHeavyHitters[struct{}](videos),
	}
}

func (t *tally) apply(u *update, index int, tracked bool) {
	var started, undone int64
	switch u.effect {
	case starts, movesHere:
		started = 1
		if index == generation.NoVideo && t.span == generation.AllTime {
			t.newVideos.Add(maphash.String(seed, u.video))
		}
	case undoes, movesAway:
		if undone = 1; !tracked {
			t.undone.Add(u.video, 1)
		}
	}
	t.views += started - undone
	t.requests += u.requests
	t.bytes += u.bytes

	table := t.started
	if tracked {
		table = t.tracked
	}
	if e := table.Add(u.video, uint64(started)); e != nil {
		x := &e.Data
		x.index, x.tracked = int32(index), tracked
		x.undone += undone
		x.requests += u.requests
		x.bytes += u.bytes
		if u.newViewer {
			x.viewers.add(u.viewer)
		}
	}
}

func (t *tally) find(video string) *entry {
	if e := t.tracked.Find(video); e != nil {
		return e
	}
	return t.started.Find(video)
}

func (t *tally) entries() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, table := range [][]entry{t.tracked.Entries(), t.started.Entries()} {
			for i := range table {
				if !yield(&table[i]) {
					return
				}
			}
		}
	}
}

func (t *tally) size() int {
	return len(t.started.Entries()) + len(t.tracked.Entries()) + len(t.undone.Entries())
}

// bounds returns the bounds of a video's starts and undoings.
func (t *tally) bounds(video string, tracked bool) (started, undone sketches.Bounds) {
	if !tracked {
		return t.started.Bounds(video), t.undone.Bounds(video)
	}
	if e := t.tracked.Find(video); e != nil {
		return e.Bounds, sketches.Bounds{Low: uint64(e.Data.undone), High: uint64(e.Data.undone)}
	}
	return started, undone
}

// merge takes in the tally of the span that follows.
func (t *tally) merge(next *tally) {
	join := func(into, from *extra) {
		into.undone += from.undone
		into.requests += from.requests
		into.bytes += from.bytes
		into.viewers.merge(&from.viewers)
	}
	t.span.To = next.span.To
	t.started.Merge(next.started, join)
	t.tracked.Merge(next.tracked, join)
	t.undone.Merge(next.undone, func(_, _ *struct{}) {})
	t.views += next.views
	t.requests += next.requests
	t.bytes += next.bytes
}

// viewers counts those new to a video. Reading a HyperLogLog is too slow for
// every query, so the last reading is scaled until an eighth more have come.
type viewers struct {
	distinct            sketches.Distinct
	added, addedAt, was uint32
}

func (v *viewers) add(viewer uint64) {
	v.distinct.Add(viewer)
	v.added++
}

func (v *viewers) merge(other *viewers) {
	v.distinct.Merge(&other.distinct)
	v.added += other.added
}

func (v *viewers) estimate() int64 {
	if v.distinct.Exact() {
		return int64(v.distinct.Estimate())
	}
	if v.added > v.addedAt+v.addedAt/8 {
		v.addedAt, v.was = v.added, min(uint32(v.distinct.Estimate()), v.added)
	}
	return int64(v.was) * int64(v.added) / int64(v.addedAt)
}

// doubts holds how far each video's count may be off, in either direction and over any span.
type doubts struct {
	ofVideo *sketches.HeavyHitters[struct{}]
	ofAll   uint64
	any     bool
}

func newDoubts(videos int) doubts { return doubts{ofVideo: sketches.NewHeavyHitters[struct{}](videos)} }

func (d *doubts) add(u *update) {
	if d.any = true; u.effect == doubtsAll {
		d.ofAll += u.doubt
	} else {
		d.ofVideo.Add(u.video, u.doubt)
	}
}

func (d *doubts) of(video string) int64 { return int64(d.ofAll + d.ofVideo.Bounds(video).High) }
