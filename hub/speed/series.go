package speed

import (
	"cmp"
	"slices"
	"sync"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/event"
)

// A seriesTable holds the readings that the generation lacks. What does not fit
// is left to the next recount, and the table remembers only its span.
type seriesTable struct {
	mu     sync.RWMutex
	points map[generation.SeriesName][]event.Point // by time, one at each
	held   int
	missed generation.Span

	fresh []event.Point // scratch space
}

func (l *Layer) addReadings(b *event.Batch) {
	t := &l.series
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.points == nil {
		t.points = map[generation.SeriesName][]event.Point{}
	}
	for group := range b.ReadingGroups() {
		name := generation.NameSeries(b.Device.Text(group), b.Metric.Text(group))
		own := t.points[name]
		fresh := t.news(b, group, l.Generation.Series(name), generation.SeriesOf(own))
		switch {
		case len(fresh) == 0:
		case t.held+len(fresh) <= l.Sizes.Readings && (own != nil || len(t.points) < l.Sizes.Series):
			t.points[name], t.held = interleave(own, fresh), t.held+len(fresh)
		default:
			t.miss(own, fresh)
		}
	}
}

// news returns a group's readings at times that are new to its series, by time.
func (t *seriesTable) news(b *event.Batch, group int, counted, own generation.Series) []event.Point {
	t.fresh = t.fresh[:0]
	for p := range b.Points(group) {
		if !own.Has(p.Time) && !counted.Has(p.Time) {
			t.fresh = append(t.fresh, p)
		}
	}
	slices.SortStableFunc(t.fresh, func(a, b event.Point) int { return cmp.Compare(a.Time, b.Time) })
	return slices.CompactFunc(t.fresh, func(a, b event.Point) bool { return a.Time == b.Time })
}

// interleave merges fresh into own, from the end, so that it moves only what is later.
func interleave(own, fresh []event.Point) []event.Point {
	unmoved := len(own)
	own = append(own, fresh...)
	for i, p := range slices.Backward(fresh) {
		earlier := generation.SeriesOf(own[:unmoved]).Before(p.Time)
		copy(own[earlier+i+1:], own[earlier:unmoved])
		own[earlier+i], unmoved = p, earlier
	}
	return own
}

// miss notes readings that have no room. The newest takes the place of a live
// series' last, so that a device does not seem to have fallen silent.
func (t *seriesTable) miss(own, fresh []event.Point) {
	t.missed = t.missed.Union(generation.SeriesOf(fresh).Extent(generation.AllTime))
	if last, newest := len(own)-1, fresh[len(fresh)-1]; last >= 0 && own[last].Time < newest.Time {
		t.missed = t.missed.Union(generation.SeriesOf(own[last:]).Extent(generation.AllTime))
		own[last] = newest
	}
}

// Readings returns a copy of the layer's readings in a span, for the series that
// match a device and a metric, and whether that is surely all of them.
func (l *Layer) Readings(device, metric string, span generation.Span) (found map[generation.SeriesName]generation.Series, all bool) {
	t := &l.series
	t.mu.RLock()
	defer t.mu.RUnlock()
	found = map[generation.SeriesName]generation.Series{}
	for name, points := range t.points {
		if !name.Matches(device, metric) {
			continue
		}
		if from, to := generation.SeriesOf(points).Within(span); from < to {
			found[name] = generation.SeriesOf(slices.Clone(points[from:to]))
		}
	}
	return found, t.missed.Overlap(span) == 0
}
