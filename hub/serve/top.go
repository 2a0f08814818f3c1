package serve

import (
	"cmp"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/text"
)

// MaxSpark is the most steps in a row's sparkline.
const MaxSpark = 240

// CheckTop reads a request's range and limit. The error is an *api.Error.
func CheckTop(request api.TopRequest, now time.Time) (period Period, limit int, err error) {
	if request.By != "" && !slices.Contains(api.Orders, request.By) {
		return period, 0, badRequest("cannot rank by %q%s", request.By, text.Suggest(string(request.By), api.Orders))
	}
	if limit, err = limitOf(request.Limit, api.DefaultLimit); err != nil {
		return period, 0, err
	}
	if request.Spark < 0 || request.Spark > MaxSpark || request.Spark > 0 && limit > 1000 {
		return period, 0, badRequest("spark is %d; use up to %d steps, for up to 1000 rows", request.Spark, MaxSpark)
	}
	period, err = ParsePeriod(request.Range, now)
	return period, limit, err
}

// Top answers a request for a ranking, whole.
func (s *State) Top(request api.TopRequest) (api.Top, error) {
	period, limit, err := CheckTop(request, s.Now)
	if err != nil {
		return api.Top{}, err
	}
	top := api.Top{By: cmp.Or(request.By, api.ByViews)}
	// What is slow the first time happens here, before the speed layer is held.
	r := newRanker(s, top.By, period, limit, request.Search)
	earlier, compare := period.before(s.minute())
	var before *generation.Tally
	if request.Detail {
		top.Detail = s.detail(s.Generation.Started(period.Span), s.Generation.Failures(), period)
		if compare {
			before = s.Generation.Tally(earlier)
		}
	}

	s.Speed.Read(func(reading speed.Reading) {
		window := reading.Window(period.Span)
		ranked := r.rank(reading, window)
		top.Total = r.total(reading, window)
		top.Videos = make([]api.Row, len(ranked))
		for i, c := range ranked {
			top.Videos[i] = s.row(c.id(s.Generation), r.counted.Of(c.index), reading, window)
			if top.By == api.ByTrending {
				top.Videos[i].Trend = new(float64(c.score) / trendHours)
			}
		}
		untouched := window.Untouched()
		if top.By == api.ByWatching || top.By == api.ByTrending || before != nil {
			untouched = reading.Window(generation.AllTime).Untouched()
		}
		top.Basis = s.basis(period, untouched)
		if request.Spark > 0 {
			s.addSparks(top.Videos, ranked, reading, period, request.Spark)
		}
		if before != nil {
			addPrevious(&top, ranked, before, reading.Window(earlier))
		}
		if request.Detail {
			err = s.addSeries(top.Detail, reading, period, "", subject{all: true})
		}
	})
	r.settle(top.Videos)
	return top, err
}

func addPrevious(top *api.Top, ranked []candidate, counted *generation.Tally, window *speed.Window) {
	top.Total.PreviousViews = new(counted.Total.Views + window.Total().Views)
	for i, c := range ranked {
		change, _ := window.Of(top.Videos[i].Video)
		top.Videos[i].PreviousViews = new(max(counted.Of(c.index).Views+change.Views, 0))
	}
}

func (s *State) addSparks(rows []api.Row, ranked []candidate, reading speed.Reading, period Period, steps int) {
	span := period.Span
	if span.To == generation.AllTime.To {
		span.To = s.extent(reading, period.Span, subject{all: true}).To
	}
	if span.From == generation.AllTime.From {
		span.From = max(span.To-minutesADay, 0)
	}
	edges := make([]generation.Minute, steps+1)
	for i := range edges {
		edges[i] = span.From + generation.Minute(span.Minutes()*int64(i)/int64(steps))
	}
	windows := windowsBetween(reading, edges)
	for i, c := range ranked {
		rows[i].Spark = s.countBetween(edges, windows, subject{id: rows[i].Video, index: c.index})
	}
}
