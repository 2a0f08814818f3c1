package serve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/best"
)

const trendHours = 24

// A candidate is a video that may make the list.
type candidate struct {
	score int64
	index int    // in the generation, or NoVideo
	name  string // empty if it has yet to be read from the generation
}

func (c candidate) id(g *generation.Generation) string {
	if c.name == "" {
		return string(g.ID(uint32(c.index)))
	}
	return c.name
}

// A ranker finds the best videos in both layers.
type ranker struct {
	*State
	by      api.Order
	limit   int
	search  string
	counted *generation.Tally
	list    *best.List[candidate]
	gained  int64 // videos that have views only thanks to the speed layer

	hour, day           generation.Span // for trends
	hourTally, dayTally *generation.Tally
}

func newRanker(s *State, by api.Order, period Period, limit int, search string) *ranker {
	g := s.Generation
	r := &ranker{State: s, by: by, limit: limit, search: strings.ToLower(search), counted: g.Tally(period.Span)}
	r.list = best.New(limit, func(a, b candidate) int {
		switch {
		case a.score != b.score:
			return cmp.Compare(b.score, a.score)
		case a.index != generation.NoVideo && b.index != generation.NoVideo:
			return cmp.Compare(a.index, b.index)
		}
		return strings.Compare(a.id(g), b.id(g))
	})
	if measure, ok := r.measure(); ok {
		r.counted.Best(measure, limit)
	} else if by == api.ByTrending {
		r.hour = generation.Span{From: s.minute() + 1 - 60, To: s.minute() + 1}
		r.day = generation.Span{From: r.hour.From - 60*trendHours, To: r.hour.From}
		r.hourTally, r.dayTally = g.Tally(r.hour), g.Tally(r.day)
	}
	return r
}

func (r *ranker) measure() (generation.Measure, bool) {
	switch r.by {
	case api.ByViews:
		return generation.ByViews, true
	case api.ByViewers:
		return generation.ByViewers, true
	case api.ByBytes:
		return generation.ByBytes, true
	}
	return 0, false
}

func (r *ranker) rank(reading speed.Reading, window *speed.Window) []candidate {
	measure, byFigure := r.measure()
	lowered := 0
	for change := range window.Changes(r.by == api.ByViewers) {
		counted := r.counted.Of(change.Index)
		hasViews := counted.Views+change.Views > 0
		if hasViews && counted.Views == 0 {
			r.gained++
		}
		if change.Views < 0 {
			lowered++
		}
		if hasViews && byFigure {
			r.offer(candidate{measure.Of(&counted) + measure.Of(&change.Figures), change.Index, change.Video})
		}
	}
	switch {
	case byFigure:
		r.offerUnchanged(measure, window, lowered)
		return r.withTracked(r.list.Sorted())
	case r.by == api.ByWatching:
		for video, watching := range reading.Audiences() {
			r.offer(candidate{watching, generation.NoVideo, video})
		}
	default:
		r.offerTrends(reading)
	}
	ranked := r.list.Sorted()
	for i := range ranked {
		ranked[i].index = r.Generation.Find(ranked[i].id(r.Generation))
	}
	return ranked
}

func (r *ranker) offer(c candidate) {
	if worst, full := r.list.Worst(); (!full || c.score >= worst.score) && r.matches(c) {
		r.list.Offer(c)
	}
}

func (r *ranker) matches(c candidate) bool {
	if r.search == "" {
		return true
	}
	id := c.id(r.Generation)
	title, _ := r.Catalogue.Title(id)
	return strings.Contains(strings.ToLower(id), r.search) || strings.Contains(strings.ToLower(title), r.search)
}

// offerUnchanged walks the generation's ranking until no video further down can
// make the list. One could only by taking the place of a video that lost views.
func (r *ranker) offerUnchanged(measure generation.Measure, window *speed.Window, lowered int) {
	depth := r.limit + lowered
	if r.search != "" {
		depth = r.Generation.VideoCount()
	}
	for _, index := range r.counted.Best(measure, depth) {
		counted := r.counted.Of(int(index))
		c := candidate{score: measure.Of(&counted), index: int(index)}
		if worst, full := r.list.Worst(); full && c.score < worst.score {
			return
		}
		c.name = c.id(r.Generation)
		if _, changed := window.Of(c.name); !changed {
			r.offer(c)
		}
	}
}

// withTracked fills what room is left with the catalogue's videos that have no views.
func (r *ranker) withTracked(ranked []candidate) []candidate {
	ids := r.Catalogue.IDs()
	if len(ranked) >= r.limit || len(ids) == 0 {
		return ranked
	}
	listed := make(map[string]bool, len(ranked))
	for _, c := range ranked {
		listed[c.name] = true
	}
	for _, id := range ids {
		if c := (candidate{name: id}); len(ranked) < r.limit && !listed[id] && r.matches(c) {
			c.index = r.Generation.Find(id)
			ranked = append(ranked, c)
		}
	}
	return ranked
}

// offerTrends scores every video with a view in the last 25 hours, in 24ths of a view.
func (r *ranker) offerTrends(reading speed.Reading) {
	counted := func(index int) int64 { return trendHours*r.hourTally.Of(index).Views - r.dayTally.Of(index).Views }
	changed, changedIndex := map[string]*candidate{}, map[int]bool{}
	for weight, span := range map[int64]generation.Span{trendHours: r.hour, -1: r.day} {
		for change := range reading.Window(span).Changes(false) {
			if changed[change.Video] == nil {
				changed[change.Video], changedIndex[change.Index] = &candidate{counted(change.Index), change.Index, change.Video}, true
			}
			changed[change.Video].score += weight * change.Views
		}
	}
	for _, c := range changed {
		r.offer(*c)
	}
	for index := range r.Generation.VideoCount() {
		if r.hourTally.Of(index).Views+r.dayTally.Of(index).Views > 0 && !changedIndex[index] {
			r.offer(candidate{score: counted(index), index: index})
		}
	}
}

// settle sorts finished rows, whose estimates may have been moved into their bounds.
func (r *ranker) settle(rows []api.Row) {
	if measure, ok := r.measure(); ok {
		score := func(row *api.Row) int64 {
			return measure.Of(&generation.Figures{Views: row.Views, Viewers: row.Viewers, Bytes: row.Bytes})
		}
		slices.SortFunc(rows, func(a, b api.Row) int {
			return cmp.Or(cmp.Compare(score(&b), score(&a)), strings.Compare(a.Video, b.Video))
		})
	}
}

func (r *ranker) total(reading speed.Reading, window *speed.Window) api.Total {
	added := window.Total()
	return api.Total{
		Videos:   r.counted.Videos + max(r.gained, window.UnlistedVideos()),
		Views:    max(r.counted.Total.Views+added.Views, 0),
		Requests: r.counted.Total.Requests + added.Requests,
		Bytes:    r.counted.Total.Bytes + added.Bytes,
		Watching: reading.AllWatching(),
	}
}
