package draw

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A Style says what a piece of text is for. Whatever it means must show in the
// text as well, for terminals and eyes that tell no colours apart.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Strong
	Faint
	Frame
	Key      // a key to press
	Chosen   // the open tab, or the choice in force
	Exact    // what a recount gave
	Estimate // what the speed layer adds
	Activity // a course over time
	Good
	Warning
	Bad
	styles
)

// A Theme holds the escape sequence of each style, unselected and selected.
type Theme struct{ normal, selected [styles]string }

// The themes. Basic keeps to the terminal's own colours, which suit any background.
var (
	Dark  = tinted(palette{faint: 246, frame: 240, exact: 75, estimate: 215, activity: 73, good: 114, warning: 221, bad: 203, selection: 237})
	Light = tinted(palette{faint: 242, frame: 249, exact: 26, estimate: 130, activity: 30, good: 28, warning: 94, bad: 160, selection: 254})
	Basic = basic()
)

type palette struct {
	faint, frame, exact, estimate, activity, good, warning, bad, selection ansi.IndexedColor
}

func tinted(p palette) *Theme {
	var theme Theme
	for style, look := range looks(p.exact, p.estimate, p.activity, p.good, p.warning, p.bad) {
		switch Style(style) {
		case Faint:
			look = ansi.Style{}.ForegroundColor(p.faint)
		case Frame:
			look = ansi.Style{}.ForegroundColor(p.frame)
		}
		theme.normal[style], theme.selected[style] = sequence(look), sequence(look.BackgroundColor(p.selection))
	}
	return &theme
}

func basic() *Theme {
	var theme Theme
	for style, look := range looks(ansi.Cyan, ansi.Magenta, ansi.Cyan, ansi.Green, ansi.Magenta, ansi.Red) {
		theme.normal[style], theme.selected[style] = sequence(look), sequence(ansi.Style{}.Reverse(true))
	}
	return &theme
}

func looks(exact, estimate, activity, good, warning, bad ansi.Color) [styles]ansi.Style {
	in := func(colour ansi.Color) ansi.Style { return ansi.Style{}.ForegroundColor(colour) }
	return [styles]ansi.Style{
		Strong: ansi.Style{}.Bold(), Faint: ansi.Style{}.Faint(), Frame: ansi.Style{}.Faint(),
		Key: in(exact).Bold(), Chosen: in(exact).Bold().Reverse(true),
		Exact: in(exact), Estimate: in(estimate), Activity: in(activity),
		Good: in(good), Warning: in(warning), Bad: in(bad).Bold(),
	}
}

func sequence(look ansi.Style) string { return append(ansi.Style{}.Reset(), look...).String() }

// Render returns b with the theme's escape sequences.
func (t *Theme) Render(b Block) string {
	var out strings.Builder
	out.Grow(len(b) * 512)
	plain := t.normal[Plain]
	for y, line := range b {
		if y > 0 {
			out.WriteByte('\n')
		}
		current := plain
		for _, span := range line {
			look := t.normal[span.style]
			if span.selected {
				look = t.selected[span.style]
			}
			if look != current {
				out.WriteString(look)
				current = look
			}
			out.WriteString(span.text)
		}
		if current != plain {
			out.WriteString(plain)
		}
	}
	return out.String()
}
