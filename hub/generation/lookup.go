package generation

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// NoVideo is the index of a video that the generation does not know.
const NoVideo = -1

// VideoCount returns the number of video indexes, including those without views.
func (g *Generation) VideoCount() int { return g.ids.len() }

// ID returns a video's id, in the generation's own memory.
func (g *Generation) ID(video uint32) []byte { return g.ids.at(video) }

// Text returns the text of a view's label.
func (g *Generation) Text(index uint32) string { return string(g.texts.at(index)) }

// TextCount returns the number of texts.
func (g *Generation) TextCount() int { return g.texts.len() }

// Find returns the index of the video with an id, or NoVideo.
func (g *Generation) Find(id string) int { return g.ids.find(id) }

func (t stringTable) before(s string) int {
	return sort.Search(t.len(), func(i int) bool { return string(t.at(uint32(i))) >= s })
}

func (t stringTable) find(s string) int {
	i := t.before(s)
	if i == t.len() || string(t.at(uint32(i))) != s {
		return -1
	}
	return i
}

// ViewsOf returns one viewer's views of the video with an id, oldest first.
func (g *Generation) ViewsOf(viewer uint64, id string) []View {
	views := equalRange(g.Views, func(v *View) int { return cmp.Compare(v.Viewer, viewer) })
	return equalRange(views, func(v *View) int {
		if own := g.ID(v.Video); string(own) < id {
			return -1
		} else if string(own) > id {
			return 1
		}
		return 0
	})
}

// TraitsOf returns the traits of one of the generation's views.
func (g *Generation) TraitsOf(view *View) *Traits { return &g.traits[view.traits] }

// Started returns the indexes of the views that started in a span, by minute.
func (g *Generation) Started(span Span) []uint32 { return g.within(g.byTime, span) }

// StartedOf is Started for one video, which may be NoVideo.
func (g *Generation) StartedOf(video int, span Span) []uint32 {
	if video == NoVideo {
		return nil
	}
	return g.within(g.byVideo[g.videoStarts[video]:g.videoStarts[video+1]], span)
}

// HasViews reports whether the video with an id has any view.
func (g *Generation) HasViews(id string) bool { return len(g.StartedOf(g.Find(id), AllTime)) > 0 }

func (g *Generation) within(indexes []uint32, span Span) []uint32 {
	indexes = indexes[g.Before(indexes, span.From):]
	return indexes[:g.Before(indexes, span.To)]
}

// Before returns how many of the views in a result of Started or StartedOf began before a minute.
func (g *Generation) Before(indexes []uint32, minute Minute) int {
	return sort.Search(len(indexes), func(i int) bool { return g.Views[indexes[i]].First >= minute.Millis() })
}

// ViewsAt yields copies of the views with some indexes, each until the next.
// They are fetched many at once, so that the waits for memory overlap.
func (g *Generation) ViewsAt(indexes []uint32) iter.Seq[*View] {
	return func(yield func(*View) bool) {
		var views [256]View
		for some := range slices.Chunk(indexes, len(views)) {
			for i, index := range some {
				views[i] = g.Views[index]
			}
			for i := range some {
				if !yield(&views[i]) {
					return
				}
			}
		}
	}
}

// Recent yields the views that were active within RecentWindow of the recount.
func (g *Generation) Recent() iter.Seq[*View] { return g.ViewsAt(g.recent) }

// Failures returns all failed requests.
func (g *Generation) Failures() []Failure { return g.failures }

// FailuresOf returns the failed requests for one video, which may be NoVideo.
func (g *Generation) FailuresOf(video int) []Failure {
	return equalRange(g.failures, func(f *Failure) int { return cmp.Compare(int(f.Video), video) })
}

// equalRange returns the part of a sorted table for which compare gives zero.
// That part is usually short, so its end is found by doubling.
func equalRange[T any](table []T, compare func(*T) int) []T {
	table = table[sort.Search(len(table), func(i int) bool { return compare(&table[i]) >= 0 }):]
	bound := 1
	for bound < len(table) && compare(&table[bound-1]) == 0 {
		bound *= 2
	}
	return table[:sort.Search(min(bound, len(table)), func(i int) bool { return compare(&table[i]) > 0 })]
}
