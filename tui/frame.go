package tui

import (
	"slices"
	"time"

	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/draw"
)

const leastWidth, leastHeight = 40, 10

// frame draws the whole terminal: the tabs, the screen on show and the keys.
func (m *model) frame() draw.Block {
	if m.width < leastWidth || m.height < leastHeight {
		return draw.Plain.Wrap("Make the window larger, or press q.", m.width).Fit(m.width, m.height)
	}
	above := draw.Block{m.header()}
	if m.away() && m.status.loaded() {
		age := draw.Bad.Textf(" Figures are %s old. ", ago(m.now.Sub(m.status.at)))
		above = append(above, draw.Join(age, draw.Plain.Text(m.whyAway())))
	}
	var below draw.Block
	if m.options.Caption != nil {
		for _, line := range m.options.Caption() {
			below = append(below, draw.Join(draw.Key.Text(" » "), draw.Plain.Text(line)))
		}
	}
	below = append(below, m.footer())
	height := m.height - len(above) - len(below)
	return slices.Concat(above, m.body(m.width, height).Fit(m.width, height), below).Fit(m.width, m.height)
}

func (m *model) body(width, height int) draw.Block {
	switch {
	case m.help != nil:
		return m.help.window(m.helpText(width), height)
	case m.status.loaded():
		return m.screens[m.tab].draw(width, height)
	case m.away():
		advice := draw.Block{nil, draw.Faint.Text(`Start one with "viewtally hub", or give its address with --hub.`)}
		return append(draw.Strong.Wrap(m.whyAway(), width-4), advice...).Centre(width, height)
	}
	return waiting(nil, width, height)
}

func (m *model) header() draw.Line {
	var tabs draw.Line
	if m.width >= 76 {
		tabs = draw.Strong.Text(" viewtally ")
	}
	for i, screen := range m.screens {
		tab := draw.Join(draw.Key.Textf(" %d", i+1), draw.Plain.Text(" "+screen.name()+" "))
		if i == m.tab {
			tab = draw.Chosen.Textf("[%d %s]", i+1, screen.name())
		}
		tabs = append(tabs, tab.OnClick(func() { m.show(i) })...)
	}
	state := m.link()
	if address := draw.Faint.Text(m.hub.Invite().URL + "  "); tabs.Width()+address.Width()+state.Width() < m.width-10 {
		state = draw.Join(address, state)
	}
	return draw.Spread(tabs, state, m.width-1)
}

// link says whether the figures are live.
func (m *model) link() draw.Line {
	switch {
	case m.paused():
		return draw.Warning.Text("‖ paused " + ago(m.now.Sub(m.pausedAt)))
	case m.away():
		return draw.Bad.Text("✕ hub away")
	case !m.status.loaded():
		return draw.Faint.Text("○ connecting")
	case m.status.reply.Speed.CatchingUp:
		return draw.Warning.Text("◐ catching up")
	}
	return draw.Good.Text("● live")
}

func (m *model) footer() draw.Line {
	hints, always := m.screens[m.tab].hints(), []hint{{key: "?", brief: "help"}, {key: "q", brief: "quit"}}
	switch {
	case m.toast != nil && m.now.Sub(m.toastAt) < toastLasts:
		if keys := hintLine(always, m.width); m.toast.Width()+keys.Width() < m.width-1 {
			return draw.Spread(draw.Join(draw.Space(1), m.toast), keys, m.width)
		}
		return draw.Join(draw.Space(1), m.toast)
	case m.searching():
		hints, always = []hint{{key: "enter", brief: "done"}, {key: "esc", brief: "clear"}, {key: "↑↓", brief: "move"}}, nil
	case m.help != nil:
		hints, always = []hint{{key: "esc", brief: "close"}, {key: "↑↓", brief: "scroll"}}, always[1:]
	case m.paused():
		hints = slices.Insert(hints, 0, hint{key: "p", brief: "resume"})
	default:
		hints = append(hints, hint{key: "p", brief: "pause"})
	}
	right := hintLine(always, m.width)
	return draw.Spread(hintLine(hints, m.width-right.Width()-1), right, m.width)
}

// hintLine shows as many hints as fit.
func hintLine(hints []hint, width int) (line draw.Line) {
	for _, h := range hints {
		next := draw.Join(line, draw.Key.Text(" "+h.key), draw.Faint.Text(" "+h.brief+" "))
		if h.brief != "" && next.Width() <= width {
			line = next
		}
	}
	return line
}

// waiting stands in for a reply that has not come.
func waiting(err error, width, height int) draw.Block {
	if err != nil {
		return draw.Warning.Wrap(err.Error(), width-4).Centre(width, height)
	}
	return draw.Block{draw.Faint.Text("Asking the hub…")}.Centre(width, height)
}

// ago formats an age to the second.
func ago(d time.Duration) string {
	if d < time.Second {
		return "0s"
	}
	return text.Duration(d)
}
