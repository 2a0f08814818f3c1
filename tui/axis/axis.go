// Package axis picks the scales and labels of charts, for the dashboard and the HTML page.
package axis

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

const day = 24 * time.Hour

// Ceiling returns a round figure that is at least n, and whose half is round too.
func Ceiling(n int64) int64 {
	for scale := int64(1); scale < 1e17; scale *= 10 {
		for _, round := range []int64{2, 4, 6, 8, 10, 12, 16, 20, 24, 30} {
			if round*scale >= n {
				return round * scale
			}
		}
	}
	return n
}

// Label writes a round figure briefly: "800", "1.2k", "3M".
func Label(n int64) string {
	return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "")
}

// A Series is values at equal steps of time.
type Series struct {
	Start  time.Time
	Step   time.Duration
	Values []int64
}

// Views returns a hub's series in a time zone, with neighbours added up so
// that at most limit values remain.
func Views(detail api.Detail, zone *time.Location, limit int) Series {
	points := detail.Series
	if len(points) == 0 {
		return Series{}
	}
	step, _ := time.ParseDuration(detail.Step)
	if len(points) > 1 {
		step = points[1].Time.Sub(points[0].Time)
	}
	if step <= 0 { // one point, whose step is given in days
		step = day
	}
	group := groupSize(len(points), max(limit, 1), step)
	series := Series{points[0].Time.In(zone), step * time.Duration(group), make([]int64, (len(points)+group-1)/group)}
	for i, point := range points {
		series.Values[i/group] += point.Views
	}
	return series
}

// groupSize prefers a step that divides a day, or is whole days.
func groupSize(points, limit int, step time.Duration) int {
	least := (points + limit - 1) / limit
	for group := least; group < 2*least; group++ {
		if wide := step * time.Duration(group); time.Hour%wide == 0 || wide%day == 0 || wide%time.Hour == 0 && day%wide == 0 {
			return group
		}
	}
	return least
}

// Per names the step as it follows "views per": "hour", "15 minutes".
func (s Series) Per() string {
	count, unit := s.Step/time.Minute, "minute"
	switch {
	case s.Step%day == 0:
		count, unit = s.Step/day, "day"
	case s.Step%time.Hour == 0:
		count, unit = s.Step/time.Hour, "hour"
	}
	return strings.TrimPrefix(text.Plural(int64(count), unit), "1 ")
}

// A Tick is a labelled moment of a series.
type Tick struct {
	At    float64 // from 0 at the series' start to 1 at its end
	Label string
}

var intervals = []time.Duration{
	10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day,
}

// Ticks returns at most limit round moments within the series.
func (s Series) Ticks(limit int) []Tick {
	span := s.Step * time.Duration(len(s.Values))
	if span <= 0 || limit < 1 {
		return nil
	}
	least := max(span/time.Duration(limit), s.Step)
	interval := (least/(7*day) + 1) * 7 * day
	for _, round := range intervals {
		if round >= least {
			interval = round
			break
		}
	}
	var ticks []Tick
	year, month, date := s.Start.Date()
	hour, minute, second := s.Start.Clock()
	stride := int(interval / time.Second)
	// Counting on the wall clock keeps ticks round across a change to summer time.
	for wall := (hour*3600 + minute*60 + second + stride - 1) / stride * stride; ; wall += stride {
		at := time.Date(year, month, date, 0, 0, wall, 0, s.Start.Location())
		if at.Sub(s.Start) >= span {
			return ticks
		}
		ticks = append(ticks, Tick{max(0, float64(at.Sub(s.Start))/float64(span)), at.Format(layout(interval, wall))})
	}
}

func layout(interval time.Duration, wall int) string {
	switch {
	case interval > 60*day:
		return "Jan 2006"
	case wall%(24*3600) == 0:
		return "2 Jan"
	case interval < time.Minute:
		return time.TimeOnly
	}
	return "15:04"
}

// Percent writes part as a share of whole: "42%", "<1%".
func Percent(part, whole int64) string {
	if part <= 0 || whole <= 0 {
		return "0%"
	}
	share := 100 * float64(part) / float64(whole)
	if share < 1 {
		return "<1%"
	}
	if share > 99 && part < whole {
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", share)
}

// Status names an HTTP status: "404 Not Found".
func Status(code int) string {
	const clientClosed = 499 // nginx's own
	if code == clientClosed {
		return "499 Client Closed"
	}
	return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
}
