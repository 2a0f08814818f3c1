// Package page writes a ranking as one HTML page that is fit to mail: no
// scripts, nothing loaded from elsewhere, and charts made of tables, since mail
// programs drop SVG. Titles, ids and warnings are always shown as text.
package page

import (
	"cmp"
	_ "embed" // for the template
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/axis"
)

const (
	chartColumns = 72
	chartHeight  = 140 // pixels
	chartTicks   = 7
	mostShares   = 6
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Funcs(template.FuncMap{
	"count": text.Count, "bytes": text.Bytes, "plural": text.Plural, "text": text.Printable,
	"label": axis.Label, "percent": axis.Percent, "status": axis.Status, "change": change, "width": width,
	"rank": func(i int) int { return i + 1 },
}).Parse(source))

type content struct {
	api.Top
	Period     string
	MostViews  int64
	Chart      *chart
	Breakdowns [][]breakdown // in rows of two
}

type chart struct {
	Per, Zone string
	Ceiling   int64
	Columns   []column
	Ticks     []tick
}

type column struct {
	Height int
	Tip    string
}

// A tick's label starts at its column, and spans those up to the next tick.
type tick struct {
	Label string
	Span  int
}

type breakdown struct {
	Name   api.Dimension
	Total  int64
	Shares []api.Share
}

// Write writes the page of a ranking that was asked for with Detail.
func Write(w io.Writer, top api.Top) error {
	c := content{Top: top, Period: period(top.Basis)}
	for _, row := range top.Videos {
		c.MostViews = max(c.MostViews, row.Views)
	}
	if top.Detail == nil {
		c.Detail = &api.Detail{}
	}
	c.Chart, c.Breakdowns = newChart(*c.Detail), slices.Collect(slices.Chunk(breakdowns(*c.Detail), 2))
	return layout.Execute(w, c)
}

func period(basis api.Basis) string {
	const moment = "2 Jan 2006 15:04"
	from, to := basis.From, basis.To
	switch {
	case from.IsZero() && to.IsZero():
		return "All time"
	case from.IsZero():
		return "Until " + to.Format(moment) + " " + zone(to)
	case to.IsZero():
		return "Since " + from.Format(moment) + " " + zone(from)
	}
	return from.Format(moment) + " to " + to.In(from.Location()).Format(moment) + " " + zone(from)
}

func zone(t time.Time) string {
	if _, offset := t.Zone(); offset == 0 {
		return "UTC"
	}
	return t.Format("UTC-07:00")
}

func newChart(detail api.Detail) *chart {
	if len(detail.Series) == 0 {
		return nil
	}
	series := axis.Views(detail, detail.Series[0].Time.Location(), chartColumns)
	c := &chart{Per: series.Per(), Zone: zone(series.Start), Ceiling: axis.Ceiling(slices.Max(series.Values))}
	for i, views := range series.Values {
		at := series.Start.Add(time.Duration(i) * series.Step)
		height := int((views*chartHeight + c.Ceiling - 1) / c.Ceiling)
		c.Columns = append(c.Columns, column{height, at.Format("2 Jan 15:04") + ": " + text.Plural(views, "view")})
	}
	label, start := "", 0
	for _, t := range append(series.Ticks(chartTicks), axis.Tick{At: 1}) {
		next := int(t.At*float64(len(c.Columns)) + 0.5)
		if next > start {
			c.Ticks = append(c.Ticks, tick{label, next - start})
		}
		label, start = t.Label, next
	}
	return c
}

func breakdowns(detail api.Detail) (all []breakdown) {
	for _, dimension := range api.Breakdowns {
		if shares := detail.Breakdowns[dimension]; axis.Known(shares) {
			b := breakdown{Name: dimension}
			b.Shares, b.Total = axis.Largest(shares, mostShares)
			all = append(all, b)
		}
	}
	return all
}

// width is a bar's length in percent.
func width(part, whole int64) int64 { return (100*max(part, 0) + whole - 1) / cmp.Or(whole, 1) }

// A difference is a change from the period before, and the class that colours it.
type difference struct{ Text, Class string }

func change(views int64, previous *int64) difference {
	switch {
	case previous == nil:
		return difference{}
	case views == *previous:
		return difference{"same", "dim"}
	case *previous == 0:
		return difference{"new", "up"}
	case views > *previous:
		return difference{fmt.Sprint("▲ ", axis.Percent(views-*previous, *previous)), "up"}
	}
	return difference{fmt.Sprint("▼ ", axis.Percent(*previous-views, *previous)), "down"}
}
