package tui

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/draw"
)

const (
	sparkSteps = 60
	// From this size, Top has room for the chart and breakdowns of all videos.
	overviewWidth, overviewHeight = 100, 32
)

var oneRow = new(1)

// The topScreen is the live ranking.
type topScreen struct {
	*session
	ranking  feed[api.TopRequest, api.Top]
	overview feed[api.TopRequest, api.Top]
	roomy    bool

	order   int // in api.Orders
	search  search
	cursor  cursor
	changes changes
}

func newTopScreen(s *session) *topScreen {
	t := &topScreen{session: s}
	t.ranking.observe, t.overview.every = t.observe, 5*time.Second
	return t
}

func (*topScreen) name() string { return "Top" }

func (*topScreen) hints() []hint {
	return []hint{
		{"enter", "open", "open the video"},
		{"/", "find", "find any video by id or title"},
		{"r ←→", "range", "change the range"},
		{"o", "order", "change the order"},
		{"y", "", "copy the video's id"},
	}
}

func (t *topScreen) request() api.TopRequest {
	return api.TopRequest{Range: t.timeRange(), By: api.Orders[t.order], Search: t.search.query(), Spark: sparkSteps}
}

func (t *topScreen) overviewRequest() api.TopRequest {
	return api.TopRequest{Range: t.timeRange(), Limit: oneRow, Detail: true}
}

func (t *topScreen) poll() tea.Cmd {
	ranking := t.ranking.poll(t.session, t.request(), t.hub.Top)
	if !t.roomy {
		return ranking
	}
	return tea.Batch(ranking, t.overview.poll(t.session, t.overviewRequest(), t.hub.Top))
}

func (t *topScreen) observe(old api.Top, sameRequest bool) {
	top := t.ranking.reply
	if !sameRequest {
		t.changes, t.cursor.held = nil, t.cursor.held && t.tab != topTab
	} else if settled := t.changes.note(old, top, t.now); settled > 0 && t.tab == topTab {
		t.say(draw.Good.Textf("✓ Recount %d made the estimates of %s exact.", top.Generation, text.Plural(settled, "video")))
	}
	names := make([]string, len(top.Videos))
	for i, row := range top.Videos {
		names[i] = row.Video
	}
	t.cursor.follow(names)
}

func (t *topScreen) press(key string) tea.Cmd {
	switch key {
	case "enter":
		t.open()
	case "esc":
		t.search = search{}
	case "o":
		t.order = cycle(t.order, 1, len(api.Orders))
	case "O":
		t.order = cycle(t.order, -1, len(api.Orders))
	case "y":
		return t.copyID(t.cursor.name())
	default:
		t.pressPeriod(key)
		t.cursor.press(key)
	}
	return nil
}

func (t *topScreen) open() {
	if t.cursor.name() != "" {
		t.tab, t.search.typing = videoTab, false
	}
}

func (s *session) copyID(id string) tea.Cmd {
	if id == "" {
		return nil
	}
	s.say(draw.Plain.Text("Sent to the terminal's clipboard: " + id))
	return tea.SetClipboard(text.Printable(id))
}

func (t *topScreen) draw(width, height int) draw.Block {
	t.roomy = width >= overviewWidth && height >= overviewHeight
	if !t.ranking.loaded() {
		return waiting(t.ranking.err, width, height)
	}
	top := t.ranking.reply
	block := draw.Block{t.choosers(width), draw.Spread(draw.Join(draw.Space(1), t.summary()), exactness(top.Basis), width-1)}
	block = append(block, few(notices(t.status.reply, top.Warnings), height/8)...)
	if len(top.Videos) == 0 {
		return append(block, t.whyEmpty().Centre(width, height-len(block))...)
	}
	if t.roomy {
		block = append(block, t.drawOverview(width, min(height/4+2, 14))...)
	}
	rows := ranking{top: top, request: t.ranking.request, changes: t.changes, now: t.now}
	listHeight := height - len(block) - 1
	list := t.cursor.list(rows.columns(), width, listHeight, t.open).Fit(width, listHeight)
	position := draw.Faint.Textf("%d/%d", t.cursor.row+1, len(top.Videos))
	return slices.Concat(block, list, draw.Block{draw.Spread(selection(top.Videos[t.cursor.row], width-position.Width()-2), position, width-1)})
}

func (t *topScreen) choosers(width int) draw.Line {
	names := make([]string, len(api.Orders))
	for i, order := range api.Orders {
		names[i] = string(order)
	}
	left, orders := draw.Join(draw.Space(1), t.periodChooser()), chooser(names, &t.order)
	searching := t.search.typing || len(t.search.text) > 0
	if searching || left.Width()+orders.Width() >= width-1 {
		orders = draw.Key.Textf("[%s]", names[t.order])
	}
	if searching {
		orders = draw.Join(draw.Key.Textf("[%s] ", periods[t.period].short), orders)
		left = t.search.draw(width - orders.Width() - 2)
	}
	return draw.Spread(left, orders, width-1)
}

// summary sums up the ranking, or says why it is not the one that was asked for.
func (t *topScreen) summary() draw.Line {
	switch {
	case t.ranking.err != nil && !t.away():
		return draw.Bad.Textf("Figures are %s old: %v", ago(t.now.Sub(t.ranking.at)), t.ranking.err)
	case !t.ranking.answers(t.request()):
		return draw.Faint.Text("Asking the hub… These rows are of the choice before.")
	}
	return totals(t.ranking.reply)
}

func (t *topScreen) whyEmpty() draw.Block {
	request := t.ranking.request
	var what, remedy string
	switch {
	case request.Search != "":
		what, remedy = fmt.Sprintf("No video %s matches %q.", periodOf(request.Range).long, request.Search), "Press esc to clear the search."
	case request.By == api.ByWatching || request.By == api.ByTrending:
		what, remedy = "Nothing is being watched just now.", "Press o for another order."
	case request.Last != "":
		what, remedy = "No views "+periodOf(request.Range).long+".", "Press r for another range."
	default:
		return firstSteps(t.status.reply)
	}
	return draw.Block{draw.Strong.Text(what), nil, draw.Faint.Text(remedy)}
}

func periodOf(r api.Range) period {
	return periods[slices.IndexFunc(periods, func(p period) bool { return p.last == r.Last })]
}

// drawOverview shows all videos together: their chart, and the breakdowns that fit.
func (t *topScreen) drawOverview(width, height int) draw.Block {
	detail := t.overview.reply.Detail
	if detail == nil || !t.overview.answers(t.overviewRequest()) {
		return draw.Box("All videos", "", waiting(t.overview.err, width-draw.BoxWidth, height-draw.BoxHeight), width, height)
	}
	panels := breakdownPanels(*detail)
	panels = panels[:min(len(panels), (width-overviewWidth+20)/panelWidth, 2)]
	blocks := []draw.Block{viewsChart("All videos", *detail, t.now.Location(), width-len(panels)*panelWidth, height)}
	for _, panel := range panels {
		blocks = append(blocks, panel.box(panelWidth, height))
	}
	return draw.Beside(blocks...)
}
