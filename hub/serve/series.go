package serve

import (
	"fmt"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/speed"
)

const (
	minutesADay = 24 * 60
	// MaxPoints keeps a series within one message. It is ten days by the minute.
	MaxPoints    = 15_000
	chosenPoints = 200
)

// A subject is one video, or all together.
type subject struct {
	all   bool
	id    string
	index int
}

func (s *State) started(of subject, span generation.Span) []uint32 {
	if of.all {
		return s.Generation.Started(span)
	}
	return s.Generation.StartedOf(of.index, span)
}

// extent returns the part of a span from the subject's first view to its last.
// A stray date far ahead moves nothing, unless there is no other.
func (s *State) extent(reading speed.Reading, span generation.Span, of subject) generation.Span {
	for _, end := range []generation.Minute{min(span.To, s.minute()+minutesADay), span.To} {
		within := generation.Span{From: span.From, To: end}
		extent := reading.Extent(within, of.id)
		if started := s.started(of, within); len(started) > 0 {
			first := generation.MinuteOf(s.Generation.Views[started[0]].First)
			last := generation.MinuteOf(s.Generation.Views[started[len(started)-1]].First)
			extent = extent.Union(generation.Span{From: first, To: last + 1})
		}
		if extent.Minutes() > 0 {
			return extent
		}
	}
	return generation.Span{From: s.minute() + 1, To: s.minute() + 1}
}

// addSeries sets a detail's series, in steps of the given length or of a fitting one.
func (s *State) addSeries(detail *api.Detail, reading speed.Reading, period Period, length string, of subject) (err error) {
	span, extent := period.Span, s.extent(reading, period.Span, of)
	if span.From == generation.AllTime.From {
		span.From = extent.From
	}
	if span.To == generation.AllTime.To {
		span.To = extent.To
	}
	step := fittingStep(span)
	if length != "" {
		if step, err = parseMinutes("step", length); err != nil {
			return err
		}
	}
	if points := span.Minutes() / int64(step); points > MaxPoints {
		return badRequest("a step of %s gives %d points, and a series has at most %d; use a longer step or a shorter range", formatStep(step), points, MaxPoints)
	}
	detail.Step, detail.Series = formatStep(step), []api.Point{}
	if span.Minutes() == 0 {
		return nil
	}
	edges := period.steps(span, step)
	for _, edge := range edges[:len(edges)-1] {
		detail.Series = append(detail.Series, api.Point{Time: period.local(edge)})
	}
	edges[0], edges[len(edges)-1] = span.From, span.To
	for i, views := range s.countBetween(edges, windowsBetween(reading, edges), of) {
		detail.Series[i].Views = views
	}
	return nil
}

func fittingStep(span generation.Span) generation.Minute {
	for _, step := range []generation.Minute{1, 5, 15, 60, 6 * 60, minutesADay, 7 * minutesADay} {
		if span.Minutes() < (chosenPoints-1)*int64(step) {
			return step
		}
	}
	return generation.Minute(span.Minutes()/(chosenPoints-2)/minutesADay+1) * minutesADay
}

func formatStep(step generation.Minute) string {
	switch {
	case step%minutesADay == 0:
		return fmt.Sprintf("%dd", step/minutesADay)
	case step%60 == 0:
		return fmt.Sprintf("%dh", step/60)
	}
	return fmt.Sprintf("%dm", step)
}

// steps returns the edges of steps that cover a span. They are counted from the
// midnight before it, and whole days follow the calendar of the period's zone.
func (p Period) steps(span generation.Span, step generation.Minute) (edges []generation.Minute) {
	midnight := p.dayOf(span.From, 0)
	edge := midnight + (span.From-midnight)/step*step
	if step%minutesADay == 0 {
		edge = midnight
	}
	for edges = append(edges, edge); edge < span.To; edges = append(edges, edge) {
		if step%minutesADay == 0 {
			edge = p.dayOf(edge, int(step/minutesADay))
		} else {
			edge += step
		}
	}
	return edges
}

func windowsBetween(reading speed.Reading, edges []generation.Minute) []*speed.Window {
	windows := make([]*speed.Window, len(edges)-1)
	for i := range windows {
		windows[i] = reading.Window(generation.Span{From: edges[i], To: edges[i+1]})
	}
	return windows
}

// countBetween returns the views that started between each edge and the next.
func (s *State) countBetween(edges []generation.Minute, windows []*speed.Window, of subject) []int64 {
	counts := make([]int64, len(windows))
	rest := s.started(of, generation.Span{From: edges[0], To: edges[len(edges)-1]})
	for i, window := range windows {
		counted := s.Generation.Before(rest, edges[i+1])
		rest = rest[counted:]
		added := window.Total()
		if !of.all {
			change, _ := window.Of(of.id)
			added = change.Figures
		}
		counts[i] = max(int64(counted)+added.Views, 0)
	}
	return counts
}
