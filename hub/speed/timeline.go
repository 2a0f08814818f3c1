package speed

import (
	"slices"
	"sort"

	"github.com/viewtally/viewtally/hub/generation"
)

// A timeline keeps a tally for each minute in which views start, and merges
// neighbours when there are too many.
type timeline struct {
	sizes   Sizes
	tallies []*tally // in order of time
	// touched is at least the number of entries added since they were last counted.
	entries, touched int
}

// at returns the tally for a minute, making it if need be.
func (t *timeline) at(minute generation.Minute) *tally {
	t.touched += 2
	i := t.firstAfter(minute)
	if i == len(t.tallies) || !t.tallies[i].span.Holds(minute) {
		t.tallies = slices.Insert(t.tallies, i, newTally(t.sizes.Videos, generation.Span{From: minute, To: minute + 1}))
	}
	return t.tallies[i]
}

// firstAfter returns the place of the first tally that ends after a minute begins.
func (t *timeline) firstAfter(minute generation.Minute) int {
	return sort.Search(len(t.tallies), func(i int) bool { return t.tallies[i].span.To > minute })
}

// within returns the tallies that overlap a span.
func (t *timeline) within(span generation.Span) []*tally {
	tallies := t.tallies[t.firstAfter(span.From):]
	return tallies[:sort.Search(len(tallies), func(i int) bool { return tallies[i].span.From >= span.To })]
}

// shrink brings a timeline that has outgrown its sizes well within them. It
// merges into ever wider slices, and spares the newest while it can, since most
// questions are about them.
func (t *timeline) shrink() {
	if t.entries+t.touched <= t.sizes.Entries+t.sizes.Entries/8 && len(t.tallies) <= t.sizes.Slices {
		return
	}
	if t.count(); t.entries <= t.sizes.Entries && len(t.tallies) <= t.sizes.Slices {
		return
	}
	const spared, widest = 90, 1 << 32
	for _, spare := range []int{spared, 0} {
		for width := int64(2); width <= widest && len(t.tallies) > spare+1; width *= 2 {
			if t.merge(len(t.tallies)-spare, width); t.entries <= t.sizes.Entries*3/4 && len(t.tallies) <= t.sizes.Slices*3/4 {
				return
			}
		}
	}
}

// merge joins those of the first n tallies that lie in the same multiple of width.
func (t *timeline) merge(n int, width int64) {
	merged := t.tallies[:1]
	for i, next := range t.tallies[1:] {
		if last := merged[len(merged)-1]; i+1 < n && int64(last.span.From)/width == int64(next.span.To-1)/width {
			last.merge(next)
		} else {
			merged = append(merged, next)
		}
	}
	clear(t.tallies[len(merged):])
	t.tallies = merged
	t.count()
}

func (t *timeline) count() {
	t.entries, t.touched = 0, 0
	for _, tally := range t.tallies {
		t.entries += tally.size()
	}
}
