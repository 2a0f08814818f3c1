package draw

import (
	"math"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/tui/axis"
)

var eighths = []string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}

// scale returns value's share of steps. Only nothing rounds to nothing.
func scale(value, full float64, steps int) int {
	if value <= 0 || full <= 0 {
		return 0
	}
	return min(max(int(math.Round(value/full*float64(steps))), 1), steps)
}

// Spark draws the course of values in one line, each cell the mean of its stretch.
func (style Style) Spark(values []int64, width int) Line {
	if len(values) == 0 || width <= 0 {
		return nil
	}
	// A cell is len(values) units long and a value is width units.
	cells := make([]float64, width)
	for at, end := 0, len(values)*width; at < end; {
		value, cell := at/width, at/len(values)
		next := min((value+1)*width, (cell+1)*len(values))
		cells[cell] += float64(values[value]) * float64(next-at)
		at = next
	}
	const tallest = 6 // eighths, which keeps rows apart
	var spark strings.Builder
	highest := slices.Max(cells)
	for _, cell := range cells {
		spark.WriteString(eighths[scale(cell, highest, tallest)])
	}
	return style.glyphs(spark.String(), width)
}

// Bar draws value as a part of full, which would take width cells.
func (style Style) Bar(value, full int64, width int) Line {
	return style.repeat("■", scale(float64(value), float64(full), width))
}

// Meter is a Bar on a track that shows how much is left.
func (style Style) Meter(value, full int64, width int) Line {
	bar := style.Bar(value, full, width)
	return Join(bar, Frame.repeat("·", width-bar.Width()))
}

// SplitBar is a Bar of an exact part, drawn solid, and an estimated one, drawn hollow.
func SplitBar(exact, estimated, full int64, width int) Line {
	cells := scale(float64(exact+estimated), float64(full), width)
	hollow := scale(float64(estimated), float64(exact+estimated), cells)
	if hollow == cells && exact > estimated {
		hollow = 0
	}
	return Join(Exact.repeat("■", cells-hollow), Estimate.repeat("□", hollow))
}

// ChartMargin is how much of a Chart's width its figures take.
const ChartMargin = 6

// Chart draws a series as columns over a time axis. The series should have no
// more values than the chart has columns, or some go unseen.
func (style Style) Chart(series axis.Series, width, height int) Block {
	columns, rows := width-ChartMargin, height-2
	if len(series.Values) == 0 || columns < 1 || rows < 1 {
		return nil
	}
	ceiling := axis.Ceiling(slices.Max(series.Values))
	levels := make([]int, columns)
	for x := range levels {
		levels[x] = scale(float64(series.Values[x*len(series.Values)/columns]), float64(ceiling), rows*8)
	}
	var chart Block
	for y := range rows {
		var row strings.Builder
		for _, level := range levels {
			row.WriteString(eighths[min(max(level-(rows-1-y)*8, 0), 8)])
		}
		label, rule := "", "│"
		if y == 0 {
			label, rule = axis.Label(ceiling), "┤"
		} else if rows >= 4 && y == rows/2 {
			label, rule = axis.Label(ceiling/2), "┤"
		}
		chart = append(chart, Join(Faint.Text(label).Right(ChartMargin-2), Frame.glyphs(" "+rule, 2), style.glyphs(row.String(), columns)))
	}
	return append(chart, timeAxis(series, columns, "0")...)
}

func timeAxis(series axis.Series, columns int, floor string) Block {
	const labelRoom = 10
	rule := []rune(strings.Repeat("─", columns))
	var labels Line
	for _, tick := range series.Ticks(columns / labelRoom) {
		x := min(int(math.Ceil(tick.At*float64(columns)-1e-9)), columns-1)
		rule[x] = '┬'
		start := min(ChartMargin+x-len(tick.Label)/2, ChartMargin+columns-len(tick.Label))
		if gap := start - labels.Width(); gap > 0 {
			labels = Join(labels, Space(gap), Faint.Text(tick.Label))
		}
	}
	return Block{Join(Faint.Text(floor).Right(ChartMargin-2), Frame.glyphs(" └"+string(rule), columns+2)), labels}
}
