package serve

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/text"
)

// MaxSteps bounds both the steps in a range of readings, and the rows that they give.
const MaxSteps = 1_000_000

// A merged series is one's readings in both layers, which never have the same time.
type merged struct {
	name          generation.SeriesName
	counted, live generation.Series
}

func (m *merged) extent(span generation.Span) generation.Span {
	counted, live := m.counted.Extent(span), m.live.Extent(span)
	if live.Minutes() == 0 {
		return counted
	}
	return counted.Union(live)
}

// Readings sums up devices' readings. The speed layer holds them as they came,
// so the reply is exact unless that has run out of room.
func (s *State) Readings(ctx context.Context, request api.ReadingsRequest) (api.Readings, error) {
	period, err := ParsePeriod(request.Range, s.Now)
	if err != nil {
		return api.Readings{}, err
	}
	series, all := s.seriesOf(request, period.Span)
	reply := api.Readings{Basis: s.basis(period, all), Readings: []api.Summary{}}
	if !all {
		reply.Warnings = append(slices.Clip(reply.Warnings), fmt.Sprintf(
			`over %s series or %s readings have come since the last recount, and the rest are not in these figures; "viewtally batch run" brings them in`,
			text.Count(int64(s.Speed.Sizes.Series)), text.Count(int64(s.Speed.Sizes.Readings))))
	}
	if request.Step == "" {
		for i := range series {
			reply.Readings = append(reply.Readings, period.summarise(&series[i], period.Span))
		}
		return reply, nil
	}
	step, err := parseMinutes("step", request.Step)
	if err != nil {
		return api.Readings{}, err
	}
	if reply.Step = formatStep(step); len(series) > 0 {
		reply.Readings, err = period.summariseSteps(ctx, series, step)
	}
	return reply, err
}

// seriesOf returns, by name, the series asked for that have readings in a span.
func (s *State) seriesOf(request api.ReadingsRequest, span generation.Span) (series []merged, all bool) {
	live, all := s.Speed.Readings(request.Device, request.Metric, span)
	unseen := slices.Sorted(maps.Keys(live))
	for name, counted := range s.Generation.AllSeries(request.Device, request.Metric) {
		for ; len(unseen) > 0 && unseen[0] <= name; unseen = unseen[1:] {
			if unseen[0] != name {
				series = append(series, merged{name: unseen[0], live: live[unseen[0]]})
			}
		}
		if m := (merged{name, counted, live[name]}); m.extent(span).Minutes() > 0 {
			series = append(series, m)
		}
	}
	for _, name := range unseen {
		series = append(series, merged{name: name, live: live[name]})
	}
	return series, all
}

func (p Period) summariseSteps(ctx context.Context, series []merged, step generation.Minute) (rows []api.Summary, err error) {
	var span generation.Span
	for i := range series {
		span = span.Union(series[i].extent(p.Span))
	}
	if p.From != generation.AllTime.From {
		span.From = p.From
	}
	tooMany := badRequest("a step of %s gives over %s steps; use a longer step, a shorter range, or one device or metric", formatStep(step), text.Count(MaxSteps))
	if span.Minutes()/int64(step) > MaxSteps {
		return nil, tooMany
	}
	edges := p.steps(span, step)
	for i := range series {
		for rest := series[i].extent(span); rest.Minutes() > 0; rest = series[i].extent(rest) {
			if len(rows) == MaxSteps {
				return nil, tooMany
			}
			next, _ := slices.BinarySearch(edges, rest.From+1)
			row := p.summarise(&series[i], generation.Span{From: rest.From, To: min(edges[next], rest.To)})
			row.Time, rest.From = p.local(edges[next-1]), edges[next]
			rows = append(rows, row)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// summarise needs a span in which the series has readings.
func (p Period) summarise(m *merged, span generation.Span) api.Summary {
	var sum generation.Summary
	m.counted.Summarise(&sum, span)
	m.live.Summarise(&sum, span)
	device, metric := m.name.Split()
	return api.Summary{
		Device: device, Metric: metric, Count: sum.Count, Min: sum.Min, Max: sum.Max, Mean: sum.Mean(), Last: sum.Last.Value,
		FirstSeen: time.UnixMilli(sum.First.Time).In(p.zone), LastSeen: time.UnixMilli(sum.Last.Time).In(p.zone),
	}
}
