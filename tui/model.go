package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/tui/draw"
)

// A screen is one tab. To add one, implement this and list it in newModel: the
// tab, its digit and its part of the help follow.
type screen interface {
	name() string
	// poll asks for what the screen needs. It runs after every message while the screen is on show.
	poll() tea.Cmd
	// press handles a key that has no meaning on all screens.
	press(key string) tea.Cmd
	draw(width, height int) draw.Block
	hints() []hint
}

// A hint is a key, what it does in a word for the footer, and at length for the help.
type hint struct{ key, brief, full string }

const (
	topTab = iota
	videoTab
)

type tick struct{}

type model struct {
	*session
	options Options
	clock   func() time.Time

	top     *topScreen
	screens []screen
	help    *scroll // nil unless the help is open

	width, height int
	fewColours    bool
	tinted        *draw.Theme // once the terminal has told its background
	shown         draw.Block  // for clicks
}

func newModel(ctx context.Context, hub Hub, options Options, clock func() time.Time) *model {
	s := &session{ctx: ctx, hub: hub, now: clock()}
	s.status.observe = func(api.Status, bool) { s.history.record(s.status.reply, s.now) }
	top := newTopScreen(s)
	screens := []screen{topTab: top, videoTab: &videoScreen{session: s, top: top}, &fleetScreen{session: s}, &pipelineScreen{session: s}, newDevicesScreen(s)}
	return &model{session: s, options: options, clock: clock, top: top, screens: screens}
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(tea.RequestBackgroundColor, func() tea.Msg { return tick{} })
}

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	m.now = m.clock()
	command := m.handle(message)
	return m, tea.Batch(command, m.poll(), m.screens[m.tab].poll())
}

func (m *model) handle(message tea.Msg) tea.Cmd {
	switch message := message.(type) {
	case tick:
		return tea.Tick(tickEvery, func(time.Time) tea.Msg { return tick{} })
	case answer:
		message()
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
	case tea.ColorProfileMsg:
		m.fewColours = message.Profile < colorprofile.ANSI256
	case tea.BackgroundColorMsg:
		if m.tinted = draw.Light; message.IsDark() {
			m.tinted = draw.Dark
		}
	case tea.KeyPressMsg:
		if m.searching() && m.top.search.press(message) {
			return nil
		}
		return m.press(message.String())
	case tea.PasteMsg:
		if m.searching() {
			m.top.search.add(message.Content)
		}
	case tea.MouseWheelMsg:
		if key, ok := wheelKeys[message.Button]; ok {
			return m.press(key)
		}
	case tea.MouseClickMsg:
		if message.Button == tea.MouseLeft {
			m.shown.Click(message.X, message.Y)
		}
	}
	return nil
}

var wheelKeys = map[tea.MouseButton]string{tea.MouseWheelUp: "up", tea.MouseWheelDown: "down"}

func (m *model) searching() bool { return m.tab == topTab && m.top.search.typing }

func (m *model) press(key string) tea.Cmd {
	m.toast = nil
	switch {
	case key == "q" || key == "ctrl+c":
		return tea.Quit
	case key == "ctrl+z":
		return tea.Suspend
	case key == "tab":
		m.show(cycle(m.tab, 1, len(m.screens)))
	case key == "shift+tab":
		m.show(cycle(m.tab, -1, len(m.screens)))
	case len(key) == 1 && key[0] >= '1' && int(key[0]-'1') < len(m.screens):
		m.show(int(key[0] - '1'))
	case key == "/":
		m.show(topTab)
		m.top.search.typing = true
	case (key == "p" || key == "space") && m.paused():
		m.pausedAt = time.Time{}
	case key == "p" || key == "space":
		m.pausedAt = m.now
	case m.help != nil:
		if !m.help.press(key) {
			m.help = nil
		}
	case key == "?":
		m.help = new(scroll)
	case key == "esc" && m.tab != topTab:
		m.show(topTab)
	default:
		return m.screens[m.tab].press(key)
	}
	return nil
}

func (m *model) show(tab int) { m.tab, m.help, m.top.search.typing = tab, nil, false }

func (m *model) View() tea.View {
	theme := m.tinted
	if theme == nil || m.fewColours {
		theme = draw.Basic
	}
	m.shown = m.frame()
	view := tea.NewView(theme.Render(m.shown))
	view.AltScreen, view.MouseMode, view.WindowTitle = true, tea.MouseModeCellMotion, "viewtally"
	return view
}
