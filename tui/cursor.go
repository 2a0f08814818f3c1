package tui

import (
	"math"
	"slices"

	"github.com/viewtally/viewtally/tui/draw"
)

// stride returns how many rows a key moves by, or 0 for any other key.
func stride(key string, page int) int {
	const all = math.MaxInt32 / 2
	switch key {
	case "down", "j":
		return 1
	case "up", "k":
		return -1
	case "pgdown", "ctrl+f":
		return max(page, 1)
	case "pgup", "ctrl+b":
		return -max(page, 1)
	case "G", "end":
		return all
	case "g", "home":
		return -all
	}
	return 0
}

// A cursor selects a row by its name, so it follows that row when the list reorders.
type cursor struct {
	names []string
	row   int
	first int // row on show
	page  int // rows on show
	// held is true once the user has chosen the row. Until then the list never
	// scrolls after it, so that a dashboard left alone shows its leaders.
	held bool
}

func (c *cursor) name() string {
	if len(c.names) == 0 {
		return ""
	}
	return c.names[c.row]
}

// follow takes the list's new order. If the selected row has gone, the one in its place is taken.
func (c *cursor) follow(names []string) {
	row := slices.Index(names, c.name())
	switch {
	case !c.held && (row < 0 || row >= c.page):
		row = 0
	case row < 0:
		row = max(0, min(c.row, len(names)-1))
	}
	if !c.held {
		c.first = 0
	}
	c.names, c.row = names, row
}

func (c *cursor) move(by int) { c.row, c.held = max(0, min(c.row+by, len(c.names)-1)), true }

func (c *cursor) press(key string) {
	if by := stride(key, c.page); by != 0 {
		c.move(by)
	}
}

// list draws a table's head and the rows around the selected one. A click
// selects a row, and a click on the selected row calls open.
func (c *cursor) list(columns []draw.Column, width, height int, open func()) draw.Block {
	table := draw.NewTable(columns, len(c.names), width-2)
	c.page = max(height-1, 1)
	c.first = max(0, min(c.first, c.row, len(c.names)-c.page), c.row-c.page+1)
	list := draw.Block{draw.Join(draw.Space(1), table.Head())}
	for row := c.first; row < min(c.first+c.page, len(c.names)); row++ {
		if row == c.row {
			list = append(list, draw.Join(draw.Key.Text("▸"), table.Row(row)).Fit(width).Selected().OnClick(open))
		} else {
			list = append(list, draw.Join(draw.Space(1), table.Row(row)).OnClick(func() { c.move(row - c.row) }))
		}
	}
	return list
}

// A scroll shows part of a block that may be too tall.
type scroll struct{ first, last, page int }

func (s *scroll) press(key string) bool {
	by := stride(key, s.page)
	s.first = max(0, min(s.first+by, s.last))
	return by != 0
}

func (s *scroll) window(block draw.Block, height int) draw.Block {
	s.page, s.last = height-1, max(0, len(block)-height)
	s.first = min(s.first, s.last)
	if s.first == s.last || height < 2 {
		return block[s.first:]
	}
	return append(block[s.first:s.first+height-1], draw.Faint.Text(" ↓ more below"))
}
