// Package draw lays out styled text in the cells of a terminal.
//
// Text enters only through Style.Text, which makes it printable and measures
// it. So nothing that a log or a title holds can steer the terminal or bend a
// column. Colours are chosen last, by a Theme.
package draw

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/viewtally/viewtally/internal/text"
)

type span struct {
	text     string
	click    func()
	width    int
	style    Style
	selected bool
}

// A Line is a row of styled text.
type Line []span

// Text returns s in this style.
func (style Style) Text(s string) Line {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return style.glyphs(s, len(s))
	}
	s = text.Printable(s)
	width := ansi.StringWidth(s)
	if width != ansi.StringWidthWc(s) {
		s = strings.Map(dropJoiner, s)
		width = ansi.StringWidthWc(s)
	}
	return style.glyphs(s, width)
}

// dropJoiner leaves out what makes terminals disagree on the width of an emoji.
func dropJoiner(r rune) rune {
	if isSkinTone := r >= 0x1f3fb && r <= 0x1f3ff; isSkinTone || unicode.In(r, unicode.Join_Control, unicode.Variation_Selector) {
		return -1
	}
	return r
}

// Textf is Text with a format.
func (style Style) Textf(format string, args ...any) Line {
	return style.Text(fmt.Sprintf(format, args...))
}

// Wrap breaks s into lines of at most width cells.
func (style Style) Wrap(s string, width int) (block Block) {
	for line := range strings.SplitSeq(ansi.Wrap(text.Printable(s), max(width, 2), ""), "\n") {
		block = append(block, style.Text(line))
	}
	return block
}

func (style Style) glyphs(s string, width int) Line {
	return Line{{text: s, width: width, style: style}}
}

func (style Style) repeat(glyph string, n int) Line {
	if n <= 0 {
		return nil
	}
	return style.glyphs(strings.Repeat(glyph, n), n)
}

// Space returns n empty cells.
func Space(n int) Line { return Plain.repeat(" ", n) }

// Join puts lines end to end.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// Spread sets two lines at the ends of width cells. The left one gives way.
func Spread(left, right Line, width int) Line {
	if right.Width() == 0 {
		return left.Fit(width)
	}
	return Join(left.Fit(width-right.Width()-1), Space(1), right).Fit(width)
}

// Width returns the number of cells that l takes.
func (l Line) Width() (width int) {
	for i := range l {
		width += l[i].width
	}
	return width
}

// Fit pads or cuts l to exactly width cells.
func (l Line) Fit(width int) Line {
	room := width - l.Width()
	switch {
	case width <= 0:
		return nil
	case room == 0:
		return l
	case room > 0:
		return Join(l, Space(room))
	}
	kept, room := 0, width-1
	for ; l[kept].width <= room; kept++ {
		room -= l[kept].width
	}
	last := l[kept].style.Text(ansi.Truncate(l[kept].text, room, "") + "…")
	return Join(l[:kept], last, Space(room+1-last.Width()))
}

// Right is Fit with the padding on the left.
func (l Line) Right(width int) Line { return Join(Space(width-l.Width()), l).Fit(width) }

// Path returns a path in at most width cells. Folders give way first, and then
// the middle of the name, because names differ most at their ends.
func (style Style) Path(path string, width int) Line {
	whole := style.Text(path)
	if whole.Width() <= width {
		return whole
	}
	if _, rest, found := strings.Cut(strings.TrimPrefix(whole[0].text, "…/"), "/"); found && rest != "" {
		if strings.Contains(rest, "/") || style.Text(rest).Width()+2 <= width {
			return style.Path("…/"+rest, width)
		}
		return style.Path(rest, width)
	}
	head := whole.Fit(width/2 + 1)
	cut := whole.Width() - (width - head.Width())
	tail := style.Text(ansi.TruncateLeft(whole[0].text, cut, ""))
	if head.Width()+tail.Width() > width { // the cut fell inside a wide character
		tail = style.Text(ansi.TruncateLeft(whole[0].text, cut+1, ""))
	}
	return Join(head, tail)
}

// Selected marks l as the chosen row, and returns it.
func (l Line) Selected() Line {
	for i := range l {
		l[i].selected = true
	}
	return l
}

// OnClick says what a click on l does, and returns it.
func (l Line) OnClick(action func()) Line {
	for i := range l {
		l[i].click = action
	}
	return l
}
