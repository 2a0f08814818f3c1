package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/axis"
	"github.com/viewtally/viewtally/tui/draw"
)

const panelWidth = 40

// A panel is a titled box that can be drawn at any size.
type panel struct {
	title, note string
	rows        int // that it would like
	body        func(width, rows int) draw.Block
}

func (p panel) box(width, height int) draw.Block {
	return draw.Box(p.title, p.note, p.body(width-draw.BoxWidth, height-draw.BoxHeight), width, height)
}

// grid sets panels in rows of so many, each row as tall as it needs, up to a limit.
func grid(panels []panel, across, width, mostRows int) (block draw.Block) {
	for row := range slices.Chunk(panels, across) {
		rows := min(mostRows, slices.MaxFunc(row, func(a, b panel) int { return a.rows - b.rows }).rows)
		boxes := make([]draw.Block, len(row))
		for i, p := range row {
			boxes[i] = p.box((i+1)*width/len(row)-i*width/len(row), rows+draw.BoxHeight)
		}
		block = append(block, draw.Beside(boxes...)...)
	}
	return block
}

// A fact is a named figure.
type fact struct {
	name  string
	value draw.Line
}

func count(name string, n int64) fact { return fact{name, draw.Plain.Text(text.Count(n))} }

func factPanel(title string, facts ...fact) panel {
	return panel{title: title, rows: len(facts), body: func(width, _ int) (block draw.Block) {
		for _, f := range facts {
			block = append(block, draw.Spread(draw.Faint.Text(f.name), f.value, width))
		}
		return block
	}}
}

func remarkPanel(title, remark string) panel {
	return panel{title: title, rows: 1, body: func(width, _ int) draw.Block { return draw.Faint.Wrap(remark, width) }}
}

func viewsChart(title string, detail api.Detail, zone *time.Location, width, height int) draw.Block {
	inner := width - draw.BoxWidth
	series := axis.Views(detail, zone, inner-draw.ChartMargin)
	if len(series.Values) == 0 {
		return remarkPanel(title, "No views in this range.").box(width, height)
	}
	note := "views per " + series.Per() + ", " + series.Start.Format("MST")
	return draw.Box(title, note, draw.Activity.Chart(series, inner, height-draw.BoxHeight), width, height)
}

// breakdownPanels leaves out the dimensions that the logs say nothing about.
func breakdownPanels(detail api.Detail) (panels []panel) {
	for _, dimension := range api.Breakdowns {
		shares := detail.Breakdowns[dimension]
		if axis.Known(shares) {
			title := strings.ToUpper(string(dimension[:1])) + string(dimension[1:])
			panels = append(panels, panel{title: title, rows: len(shares), body: func(width, rows int) draw.Block {
				return shareBars(shares, draw.Exact, width, rows)
			}})
		}
	}
	return panels
}

// shareBars draws shares as bars. Those that do not fit are added up in the last.
func shareBars(shares []api.Share, style draw.Style, width, rows int) (block draw.Block) {
	shown, total := axis.Largest(shares, rows)
	most, longest := int64(0), 0
	for _, share := range shown {
		most, longest = max(most, share.Views), max(longest, draw.Plain.Text(share.Value).Width())
	}
	table := draw.NewTable([]draw.Column{
		{Min: min(longest, 18), Max: longest, Left: true, Cell: func(i, _ int) draw.Line { return draw.Plain.Text(shown[i].Value) }},
		{Min: 4, Max: width, Left: true, Spare: 1, Cell: func(i, width int) draw.Line { return style.Bar(shown[i].Views, most, width) }},
		{Cell: func(i, _ int) draw.Line { return draw.Plain.Text(text.Count(shown[i].Views)) }},
		{Spare: 2, Cell: func(i, _ int) draw.Line { return draw.Faint.Text(axis.Percent(shown[i].Views, total)) }},
	}, len(shown), width)
	for i := range shown {
		block = append(block, table.Row(i))
	}
	return block
}

func playbackPanel(p api.Playback) panel {
	if p.ReportingViews == 0 {
		return remarkPanel("Playback", "No player sent CMCD.")
	}
	return factPanel("Playback", count("Views that sent CMCD", p.ReportingViews), count("Confirmed plays", p.ConfirmedPlays),
		count("Stalls", p.Stalls), fact{"Mean bitrate", draw.Plain.Text(text.Count(p.MeanBitrate) + " kbit/s")})
}

func failurePanel(failures []api.Failure) panel {
	if len(failures) == 0 {
		return remarkPanel("Failed requests", "None.")
	}
	shares := make([]api.Share, len(failures))
	for i, failure := range failures {
		shares[i] = api.Share{Value: axis.Status(failure.Status), Views: failure.Requests}
	}
	return panel{title: "Failed requests", rows: len(shares), body: func(width, rows int) draw.Block {
		return shareBars(shares, draw.Warning, width, rows)
	}}
}
