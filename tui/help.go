package tui

import (
	"fmt"
	"slices"

	"github.com/viewtally/viewtally/tui/draw"
)

var marks = []hint{
	{key: "~", full: "may change at the next recount"},
	{key: "■ □", full: "exact and estimated views"},
	{key: "✓", full: "a recount just made it exact"},
	{key: "▲ ▼", full: "places won or lost just now"},
	{key: "NOW", full: "watching in the last minute"},
}

func (m *model) helpText(width int) draw.Block {
	everywhere := []hint{
		{key: fmt.Sprintf("1-%d tab", len(m.screens)), full: "change screen"},
		{key: "↑↓ j k", full: "move; so does the wheel"},
		{key: "g G", full: "first, last"},
		{key: "pgup pgdn", full: "a page up, down"},
		{key: "esc", full: "back to Top"},
		{key: "p space", full: "pause, resume"},
		{key: "q", full: "quit"},
	}
	left := slices.Concat(helpSection("Everywhere", everywhere), helpSection("Marks", marks))
	var right draw.Block
	for _, screen := range m.screens {
		right = append(right, helpSection(screen.name(), screen.hints())...)
	}
	const column = 39
	if width < 2*column {
		return append(left, right...).Indent(1)
	}
	height := max(len(left), len(right))
	return draw.Beside(left.Fit(column, height), right.Fit(column, height)).Indent((width - 2*column + 1) / 2)
}

func helpSection(title string, hints []hint) draw.Block {
	hints = slices.DeleteFunc(slices.Clone(hints), func(h hint) bool { return h.full == "" })
	if len(hints) == 0 {
		return nil
	}
	keyWidth := 0
	for _, h := range hints {
		keyWidth = max(keyWidth, draw.Key.Text(h.key).Width(), 5)
	}
	section := draw.Block{nil, draw.Strong.Text(title)}
	for _, h := range hints {
		section = append(section, draw.Join(draw.Space(1), draw.Key.Text(h.key).Fit(keyWidth+2), draw.Plain.Text(h.full)))
	}
	return section
}
