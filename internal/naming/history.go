package naming

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"
)

// Spans of time, in milliseconds.
const (
	// Memory is how long a manifest goes on naming. A player fetches that of a
	// recording once, however long it plays.
	Memory = int64(12 * time.Hour / time.Millisecond)
	// Skew allows for a manifest from a server whose clock is ahead.
	Skew = int64(5 * time.Second / time.Millisecond)
	// ManifestGap is the longest silence within a step of manifests. A live player is quicker.
	ManifestGap = int64(time.Minute / time.Millisecond)
	// Lookahead is the most by which a step may begin before another and still be named by it.
	Lookahead = int64(10 * time.Minute / time.Millisecond)
)

// A Step is one viewer's requests for one place, with no long silence between
// them. It is named as a whole, by what the viewer had fetched when it began.
type Step struct {
	Place
	First, Last int64 // Unix milliseconds
	// Video is the caller's, to note what a step of media was named.
	Video string
}

// Gap returns the longest silence within a step of this shape.
func (s Shape) Gap(viewGap int64) int64 {
	if s.Has(Manifest) {
		return ManifestGap
	}
	return viewGap
}

// Compare orders clues.
func (c *Clue) Compare(other *Clue) int {
	if c.Shape != other.Shape {
		return cmp.Compare(c.Shape, other.Shape)
	}
	return bytes.Compare(c.Tail[:], other.Tail[:])
}

func compareByID(a, b *Step) int {
	if order := strings.Compare(a.ID, b.ID); order != 0 {
		return order
	}
	if a.First != b.First {
		return cmp.Compare(a.First, b.First)
	}
	return a.Clue.Compare(&b.Clue)
}

func compareByTime(a, b *Step) int {
	if a.First != b.First {
		return cmp.Compare(a.First, b.First)
	}
	return compareByID(a, b)
}

// A History is one viewer's steps. The zero History is empty.
type History struct {
	manifests, media []*Step // by id, then time
	opened           []*Step // the manifests again, by time
	// unsorted says that the lists by id have yet to be put in order. Most histories never need them.
	unsorted bool
}

// Reset makes the history that of some steps, of which no two with the same
// place lie within their gap. It keeps pointers to them.
func (h *History) Reset(steps []Step) {
	h.manifests, h.media = h.manifests[:0], h.media[:0]
	for i := range steps {
		list := h.listOf(steps[i].Clue.Shape)
		*list = append(*list, &steps[i])
	}
	h.opened = append(h.opened[:0], h.manifests...)
	slices.SortFunc(h.opened, compareByTime)
	h.unsorted = true
}

func (h *History) sortByID() {
	if h.unsorted {
		slices.SortFunc(h.manifests, compareByID)
		slices.SortFunc(h.media, compareByID)
		h.unsorted = false
	}
}

// openedBy returns the manifests' steps that had begun by an instant, oldest first.
func (h *History) openedBy(at int64) []*Step {
	return h.opened[:sort.Search(len(h.opened), func(i int) bool { return h.opened[i].First > at })]
}

// onlyManifestAt returns the id of all the manifests that bear on an instant, or
// "" if there are none. It reports false if they have several, or are too many to tell.
func (h *History) onlyManifestAt(at int64) (id string, only bool) {
	begun := h.openedBy(at + Skew)
	for step := range lately(begun, at) {
		if id != "" && step.ID != id {
			return "", false
		}
		id = step.ID
	}
	return id, len(begun) <= mostConsidered
}

func (h *History) listOf(shape Shape) *[]*Step {
	if shape.Has(Manifest) {
		return &h.manifests
	}
	return &h.media
}

// Len returns the number of steps.
func (h *History) Len() int { return len(h.manifests) + len(h.media) }

// Media returns the steps of media. The caller may change only their Video.
func (h *History) Media() []*Step { return h.media }

// Add takes in a step, joined to those of its place that lie within their gap.
// It passes each of those to replaced, and returns what they all have become.
func (h *History) Add(step Step, viewGap int64, replaced func(*Step)) *Step {
	h.sortByID()
	list, gap := h.listOf(step.Clue.Shape), step.Clue.Shape.Gap(viewGap)
	from, to := rangeOf(*list, step.ID)
	var joined *Step
	for i := to - 1; i >= from; i-- {
		old := (*list)[i]
		if old.Clue != step.Clue || old.First-step.Last > gap {
			continue
		}
		if step.First-old.Last > gap {
			break
		}
		replaced(old)
		step.First, step.Last = min(step.First, old.First), max(step.Last, old.Last)
		h.remove(old)
		joined = old
	}
	if joined == nil {
		joined = new(Step)
	}
	*joined = step
	h.Insert(joined)
	return joined
}

// Insert takes in a step that lies within the gap of no other of its place. It keeps the pointer.
func (h *History) Insert(step *Step) {
	h.sortByID()
	list := h.listOf(step.Clue.Shape)
	*list = insert(*list, step, compareByID)
	if step.Clue.Shape.Has(Manifest) {
		h.opened = insert(h.opened, step, compareByTime)
	}
}

func insert(list []*Step, step *Step, compare func(a, b *Step) int) []*Step {
	i, _ := slices.BinarySearchFunc(list, step, compare)
	return slices.Insert(list, i, step)
}

func (h *History) remove(step *Step) {
	without := func(list []*Step, compare func(a, b *Step) int) []*Step {
		i, _ := slices.BinarySearchFunc(list, step, compare)
		return slices.Delete(list, i, i+1)
	}
	list := h.listOf(step.Clue.Shape)
	*list = without(*list, compareByID)
	if step.Clue.Shape.Has(Manifest) {
		h.opened = without(h.opened, compareByTime)
	}
}

// StepAt returns the step of media at a place that an instant lies in, or nil.
func (h *History) StepAt(place Place, at int64) *Step {
	h.sortByID()
	for _, step := range slices.Backward(begunBy(h.media, place.ID, at)) {
		if step.Clue == place.Clue {
			if at <= step.Last {
				return step
			}
			break
		}
	}
	return nil
}

// rangeOf returns where the steps with an id lie, in a list that is by id.
func rangeOf(list []*Step, id string) (from, to int) {
	from = sort.Search(len(list), func(i int) bool { return list[i].ID >= id })
	return from, from + sort.Search(len(list)-from, func(i int) bool { return list[from+i].ID != id })
}

// begunBy returns the steps with an id that had begun by an instant, oldest first.
func begunBy(list []*Step, id string, at int64) []*Step {
	from, to := rangeOf(list, id)
	list = list[from:to]
	return list[:sort.Search(len(list), func(i int) bool { return list[i].First > at })]
}

// mostConsidered bounds the work for a viewer who is really a crowd behind a proxy.
const mostConsidered = 32

// lately yields the last few of some steps that ended within Memory of an instant, latest first.
func lately(begun []*Step, at int64) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, step := range slices.Backward(begun[max(len(begun)-mostConsidered, 0):]) {
			if at-step.Last <= Memory && !yield(step) {
				return
			}
		}
	}
}
