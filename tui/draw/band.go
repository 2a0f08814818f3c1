package draw

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/axis"
)

// A Stretch is the lowest and highest of some values between two times.
type Stretch struct {
	From, To  time.Time
	Low, High float64
}

// Band draws how a measure ran between two times, on a scale from its lowest
// value to its highest. Where no stretch reaches, it stays empty.
func (style Style) Band(stretches []Stretch, from, to time.Time, width, height int) Block {
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range stretches {
		low, high = min(low, s.Low), max(high, s.High)
	}
	labels := []string{text.Measure(high), text.Measure(low)}
	margin := max(ChartMargin, len(labels[0])+2, len(labels[1])+2)
	columns, rows, span := width-margin, height-2, to.Sub(from)
	if len(stretches) == 0 || columns < 1 || rows < 2 || span <= 0 {
		return nil
	}
	// Each cell has two levels, counted from the top. Halving keeps the widest range finite.
	level := func(value float64) int {
		if high/2 == low/2 {
			return 2*rows - 1
		}
		return int(math.Round((high/2 - value/2) / (high/2 - low/2) * float64(2*rows-1)))
	}
	column := func(t time.Time) int { return int(float64(t.Sub(from)) / float64(span) * float64(columns)) }
	cells := make([]byte, rows*columns)
	for _, s := range stretches {
		first := min(max(column(s.From), 0), columns-1)
		for x := first; x < min(max(column(s.To), first+1), columns); x++ {
			for y := level(s.High); y <= level(s.Low); y++ {
				cells[y/2*columns+x] |= 1 << (y % 2)
			}
		}
	}
	var band Block
	for row := range slices.Chunk(cells, columns) {
		label, rule := "", " │"
		if edge := slices.Index([]int{0, rows - 1}, len(band)); edge >= 0 {
			label, rule = labels[edge], " ┤"
		}
		band = append(band, Join(Faint.Text(label).Right(margin-2), Frame.glyphs(rule, 2), style.glyphs(halves(row), columns)))
	}
	times := axis.Series{Start: from, Step: span / time.Duration(columns), Values: make([]int64, columns)}
	return append(band, timeAxis(times, columns, "").Indent(margin-ChartMargin)...)
}

func halves(cells []byte) string {
	var row strings.Builder
	for _, cell := range cells {
		row.WriteString([...]string{" ", "▀", "▄", "█"}[cell])
	}
	return row.String()
}
