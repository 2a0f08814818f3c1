package draw

import "slices"

// A Column is one column of a Table.
type Column struct {
	Title Line
	// Cell draws a row's cell. The width is 0 while a column without Max is measured.
	Cell func(row, width int) Line
	// Without Max, a column is as wide as its widest cell and at least Min.
	// With it, it grows from Min to Max as room allows.
	Min, Max int
	Left     bool // figures go to the right, and names to the left
	// Spare columns are left out where room is short, the highest number first.
	Spare int
}

// A Table is columns laid out for one width.
type Table struct {
	columns []Column
	gap     Line
}

// NewTable fits columns of so many rows into width cells.
func NewTable(columns []Column, rows, width int) Table {
	t := Table{columns: slices.Clone(columns), gap: Space(1)}
	for i := range t.columns {
		c := &t.columns[i]
		c.Min = max(c.Min, c.Title.Width())
		for row := 0; row < rows && c.Max == 0; row++ {
			c.Min = max(c.Min, c.Cell(row, 0).Width())
		}
	}
	t.dropSpare(width)
	room, grows := width-t.width(), slices.ContainsFunc(t.columns, func(c Column) bool { return c.Max > 0 })
	if room >= 2*len(t.columns) || !grows && room >= len(t.columns)-1 {
		t.gap = Space(2)
	}
	t.grow(width - t.width())
	return t
}

func (t *Table) width() int {
	width := (len(t.columns) - 1) * t.gap.Width()
	for _, c := range t.columns {
		width += c.Min
	}
	return width
}

func (t *Table) dropSpare(width int) {
	for t.width() > width {
		sparest := slices.MaxFunc(t.columns, func(a, b Column) int { return a.Spare - b.Spare }).Spare
		if sparest == 0 {
			return
		}
		t.columns = slices.DeleteFunc(t.columns, func(c Column) bool { return c.Spare == sparest })
	}
}

// grow deals out the spare room, most of it to the first column that can use it.
func (t *Table) grow(room int) {
	for before := 0; room > 0 && room != before; {
		before = room
		helping := 4
		for i := range t.columns {
			if c := &t.columns[i]; c.Min < c.Max {
				more := min(helping, room, c.Max-c.Min)
				c.Min, room, helping = c.Min+more, room-more, 1
			}
		}
	}
}

// Head returns the line of titles.
func (t Table) Head() Line {
	return t.line(func(c *Column) Line { return c.Title })
}

// Row returns one row.
func (t Table) Row(row int) Line {
	return t.line(func(c *Column) Line { return c.Cell(row, c.Min) })
}

func (t Table) line(cell func(*Column) Line) Line {
	line := make(Line, 0, 4*len(t.columns))
	for i := range t.columns {
		c := &t.columns[i]
		if i > 0 {
			line = append(line, t.gap...)
		}
		content := cell(c)
		padding := c.Min - content.Width()
		switch {
		case padding < 0:
			line = append(line, content.Fit(c.Min)...)
		case c.Left:
			line = append(append(line, content...), Space(padding)...)
		default:
			line = append(append(line, Space(padding)...), content...)
		}
	}
	return line
}
