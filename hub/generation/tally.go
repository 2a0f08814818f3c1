package generation

import (
	"cmp"
	"slices"
	"sync"

	"github.com/viewtally/viewtally/internal/best"
)

// A Tally holds every video's figures over one span. It is safe for concurrent use.
type Tally struct {
	Total  Figures // without Viewers
	Videos int64   // with at least one view

	span    Span
	figures []Figures
	counted sync.Once

	mu       sync.Mutex
	rankings [measureCount]ranking
}

// A Measure is one of the Figures.
type Measure int

// The measures that videos can be ranked by.
const (
	ByViews Measure = iota
	ByViewers
	ByBytes
	measureCount
)

// Of returns the measure's value in figures.
func (m Measure) Of(f *Figures) int64 {
	switch m {
	case ByViews:
		return f.Views
	case ByViewers:
		return f.Viewers
	}
	return f.Bytes
}

type ranking struct {
	asked  int
	videos []uint32
}

// tallyCache keeps the tallies last used, because dashboards ask again and again.
type tallyCache struct {
	mu     sync.Mutex
	recent []*Tally
}

const cachedFigures = 1 << 21

// Tally returns the figures of the views that started in a span.
func (g *Generation) Tally(span Span) *Tally {
	first, end := g.Before(g.byTime, span.From), g.Before(g.byTime, max(span.From, span.To))
	if end-first == len(g.Views) {
		span = AllTime
	}
	t := g.tallies.get(span, max(4, min(16, cachedFigures/(g.VideoCount()+1))))
	t.counted.Do(func() {
		if t.figures = g.figures; span != AllTime {
			t.figures = g.sum(first, end, span.From)
		}
		t.Total, t.Videos = totalOf(t.figures)
	})
	return t
}

func totalOf(figures []Figures) (total Figures, videos int64) {
	for _, f := range figures {
		videos += min(f.Views, 1)
		total.Views += f.Views
		total.Requests += f.Requests
		total.Bytes += f.Bytes
	}
	return total, videos
}

func (c *tallyCache) get(span Span, size int) *Tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &Tally{span: span}
	if i := slices.IndexFunc(c.recent, func(t *Tally) bool { return t.span == span }); i >= 0 {
		t = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	}
	c.recent = slices.Insert(c.recent[:min(len(c.recent), size-1)], 0, t)
	return t
}

// Of returns the figures of a video, which may be NoVideo.
func (t *Tally) Of(video int) Figures {
	if video == NoVideo {
		return Figures{}
	}
	return t.figures[video]
}

// Best returns up to n of the videos that have views, best first, ties by id.
func (t *Tally) Best(by Measure, n int) []uint32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := &t.rankings[by]
	if n = min(n, len(t.figures)); n > r.asked {
		r.asked = n + n/4
		r.videos = rank(t.figures, by, r.asked)
	}
	return r.videos[:min(n, len(r.videos))]
}

func rank(figures []Figures, by Measure, n int) []uint32 {
	type scored struct {
		score int64
		video uint32
	}
	list := best.New(n, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Compare(a.video, b.video)
	})
	toBeat := int64(-1)
	for video := range figures {
		if f := &figures[video]; by.Of(f) > toBeat && f.Views > 0 {
			list.Offer(scored{by.Of(f), uint32(video)})
			if worst, full := list.Worst(); full {
				toBeat = worst.score
			}
		}
	}
	videos := make([]uint32, 0, n)
	for _, s := range list.Sorted() {
		videos = append(videos, s.video)
	}
	return videos
}

// FiguresOf returns the figures of one video over a span, without a Tally of all.
func (g *Generation) FiguresOf(video int, span Span) (figures Figures) {
	if span == AllTime && video != NoVideo {
		return g.figures[video]
	}
	for view := range g.ViewsAt(g.StartedOf(video, span)) {
		figures.add(view, span.From)
	}
	return figures
}
