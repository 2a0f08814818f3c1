package speed

import (
	"iter"
	"math"

	"github.com/viewtally/viewtally/hub/generation"
)

// A Reading is the layer held still. Nothing taken from it may be used once Read has returned.
type Reading struct{ layer *Layer }

// Read calls read while no events are being applied.
func (l *Layer) Read(read func(Reading)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers.expire(l.Now().UnixMilli())
	read(Reading{l})
}

// Slices returns the number of slices of time.
func (r Reading) Slices() int { return len(r.layer.slices.tallies) }

// Extent returns the part of a span in which views of a video start or change;
// of any video if that is empty.
func (r Reading) Extent(span generation.Span, video string) (extent generation.Span) {
	for _, t := range r.layer.slices.within(span) {
		if t.requests > 0 && (video == "" || t.find(video) != nil) {
			extent = extent.Union(generation.Span{From: max(t.span.From, span.From), To: min(t.span.To, span.To)})
		}
	}
	return extent
}

// A Window is what the layer adds to the generation's figures over one span.
type Window struct {
	layer   *Layer
	span    generation.Span
	tallies []*tally
	merged  map[string]*Change // made when first needed, unless one whole tally will do
}

// A Change is the estimate of what the layer adds to one video's figures.
type Change struct {
	Video string
	Index int // in the generation, or generation.NoVideo
	generation.Figures
}

// Window returns the layer's part of the figures over a span.
func (r Reading) Window(span generation.Span) *Window {
	l := r.layer
	w := &Window{layer: l, span: span, tallies: l.slices.within(span)}
	if n := len(w.tallies); n > 0 && n == len(l.slices.tallies) && w.share(w.tallies[0]) == 1 && w.share(w.tallies[n-1]) == 1 {
		w.span, w.tallies = generation.AllTime, []*tally{l.all}
	}
	return w
}

// share returns the fraction of a tally's span that is in the window.
func (w *Window) share(t *tally) float64 {
	return float64(w.span.Overlap(t.span)) / float64(t.span.Minutes())
}

func scale(n int64, share float64) int64 {
	if share == 1 {
		return n
	}
	return int64(math.Round(float64(n) * share))
}

// Untouched reports whether the layer surely adds nothing to any view in the window.
func (w *Window) Untouched() bool { return len(w.tallies) == 0 && !w.layer.doubts.any }

// Total returns what the layer adds to all videos together, but for Viewers.
func (w *Window) Total() (total generation.Figures) {
	for _, t := range w.tallies {
		share := w.share(t)
		total.Views += scale(t.views, share)
		total.Requests += scale(t.requests, share)
		total.Bytes += scale(t.bytes, share)
	}
	return total
}

// UnlistedVideos estimates how many videos new to the generation there are, if
// too many for Changes to yield them all; otherwise it returns 0.
func (w *Window) UnlistedVideos() int64 {
	if all := w.layer.all; len(w.tallies) == 1 && w.tallies[0] == all && !all.started.Complete() {
		return int64(all.newVideos.Estimate())
	}
	return 0
}

// Changes yields the videos that the layer knows to have changed. Their Viewers
// take longer to work out, and are left at zero unless asked for. The change is
// reused for the next.
func (w *Window) Changes(withViewers bool) iter.Seq[*Change] {
	return func(yield func(*Change) bool) {
		if len(w.tallies) == 1 {
			var change Change
			share := w.share(w.tallies[0])
			for e := range w.tallies[0].entries() {
				change = Change{Video: e.Key, Index: int(e.Data.index)}
				if change.add(e, share, withViewers); !yield(&change) {
					return
				}
			}
			return
		}
		for _, change := range w.merge() {
			if !yield(change) {
				return
			}
		}
	}
}

func (w *Window) merge() map[string]*Change {
	if w.merged != nil {
		return w.merged
	}
	w.merged = map[string]*Change{}
	for _, t := range w.tallies {
		share := w.share(t)
		for e := range t.entries() {
			change := w.merged[e.Key]
			if change == nil {
				change = &Change{Video: e.Key, Index: int(e.Data.index)}
				w.merged[e.Key] = change
			}
			change.add(e, share, true)
		}
	}
	return w.merged
}

func (c *Change) add(e *entry, share float64, withViewers bool) {
	c.Views += scale(int64(e.Estimate())-e.Data.undone, share)
	c.Requests += scale(e.Data.requests, share)
	c.Bytes += scale(e.Data.bytes, share)
	if withViewers {
		c.Viewers += scale(e.Data.viewers.estimate(), share)
	}
}

// Of returns one video's change, and whether Changes yields it.
func (w *Window) Of(video string) (change Change, listed bool) {
	if w.merged != nil {
		if c := w.merged[video]; c != nil {
			return *c, true
		}
		return change, false
	}
	for _, t := range w.tallies {
		if e := t.find(video); e != nil {
			change.add(e, w.share(t), true)
			listed = true
		}
	}
	return change, listed
}

// Bounds returns numbers between which the change in a video's views surely
// lies, and whether any of its figures may have changed at all.
func (w *Window) Bounds(video string) (low, high int64, touched bool) {
	doubt, tracked := w.layer.doubts.of(video), w.layer.Tracked(video)
	low, high, touched = -doubt, doubt, doubt > 0
	for _, t := range w.tallies {
		started, undone := t.bounds(video, tracked)
		low, high = low-int64(undone.High), high+int64(started.High)
		// Of a slice that the span cuts, any part may lie outside.
		if w.share(t) == 1 {
			low, high = low+int64(started.Low), high-int64(undone.Low)
		}
		touched = touched || t.find(video) != nil || !tracked && !t.started.Complete()
	}
	return low, high, touched
}
