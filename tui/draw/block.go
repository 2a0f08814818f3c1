package draw

import "strings"

// A Block is lines, one below the other.
type Block []Line

// Fit pads or cuts b to exactly width by height cells.
func (b Block) Fit(width, height int) Block {
	fitted := make(Block, max(height, 0))
	for y := range fitted {
		if y < len(b) {
			fitted[y] = b[y].Fit(width)
		} else {
			fitted[y] = Space(width)
		}
	}
	return fitted
}

// Indent moves b to the right.
func (b Block) Indent(cells int) Block {
	moved, margin := make(Block, len(b)), Space(cells)
	for y, line := range b {
		moved[y] = Join(margin, line)
	}
	return moved
}

// Centre sets b, as a whole, a little above the middle of an area.
func (b Block) Centre(width, height int) Block {
	widest := 0
	for _, line := range b {
		widest = max(widest, line.Width())
	}
	above := make(Block, max(0, (height-len(b))*2/5))
	return append(above, b.Indent((width-widest)/2)...).Fit(width, height)
}

// Beside sets blocks of one height side by side. Each must have even lines, as Fit and Box give.
func Beside(blocks ...Block) Block {
	joined := make(Block, len(blocks[0]))
	parts := make([]Line, len(blocks))
	for y := range joined {
		for i, block := range blocks {
			parts[i] = block[y]
		}
		joined[y] = Join(parts...)
	}
	return joined
}

// What a Box takes of its area.
const (
	BoxWidth  = 4
	BoxHeight = 2
)

// Box frames body in width by height cells, under a title and, room allowing, a note.
func Box(title, note string, body Block, width, height int) Block {
	heading := Join(Frame.glyphs("╭─ ", 3), Strong.Text(title), Space(1))
	if heading.Width() > width-1 {
		heading = heading.Fit(width - 1)
	}
	corner := Frame.glyphs("╮", 1)
	if noted := Join(Space(1), Faint.Text(note), Frame.glyphs(" ─╮", 3)); note != "" && heading.Width()+noted.Width() < width {
		corner = noted
	}
	box := Block{Join(heading, Frame.repeat("─", width-heading.Width()-corner.Width()), corner)}
	left, right := Frame.glyphs("│ ", 2), Frame.glyphs(" │", 2)
	for _, line := range body.Fit(width-BoxWidth, height-BoxHeight) {
		box = append(box, Join(left, line, right))
	}
	return append(box, Frame.glyphs("╰"+strings.Repeat("─", max(width-2, 0))+"╯", width)).Fit(width, height)
}

// Click does what was set with OnClick for a cell.
func (b Block) Click(x, y int) {
	if y < 0 || y >= len(b) {
		return
	}
	for _, span := range b[y] {
		if x -= span.width; x < 0 {
			if span.click != nil {
				span.click()
			}
			return
		}
	}
}

// String returns b as plain text.
func (b Block) String() string {
	var all strings.Builder
	for _, line := range b {
		var row strings.Builder
		for _, span := range line {
			row.WriteString(span.text)
		}
		all.WriteString(strings.TrimRight(row.String(), " ") + "\n")
	}
	return all.String()
}
