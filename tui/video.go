package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/draw"
)

// The videoScreen shows the video that is selected on Top.
type videoScreen struct {
	*session
	top    *topScreen
	video  feed[api.VideoRequest, api.Video]
	scroll scroll
}

func (*videoScreen) name() string { return "Video" }

func (*videoScreen) hints() []hint {
	return []hint{
		{"esc", "back", ""},
		{"↑↓", "scroll", ""},
		{"r ←→", "range", "change the range"},
		{"n N", "next", "next, previous in the ranking"},
		{"y", "", "copy the video's id"},
	}
}

func (v *videoScreen) request() api.VideoRequest {
	return api.VideoRequest{Range: v.timeRange(), Video: v.top.cursor.name()}
}

// poll leaves the ranking as it is, so the video on show cannot drop out of it.
func (v *videoScreen) poll() tea.Cmd {
	if v.top.cursor.name() == "" {
		return v.top.poll()
	}
	v.top.cursor.held = true
	return v.video.poll(v.session, v.request(), v.hub.Video)
}

func (v *videoScreen) press(key string) tea.Cmd {
	switch key {
	case "n":
		v.top.cursor.move(1)
	case "N":
		v.top.cursor.move(-1)
	case "y":
		return v.copyID(v.top.cursor.name())
	default:
		v.pressPeriod(key)
		v.scroll.press(key)
	}
	return nil
}

func (v *videoScreen) draw(width, height int) draw.Block {
	if v.top.cursor.name() == "" {
		return draw.Block{draw.Faint.Text("No video is selected. Choose one on Top.")}.Centre(width, height)
	}
	if !v.video.answers(v.request()) {
		return append(draw.Block{v.heading(v.top.ranking.reply.Videos[v.top.cursor.row], width)}, waiting(v.video.err, width, height-1)...)
	}
	video := v.video.reply
	head := draw.Block{v.heading(video.Row, width), draw.Spread(draw.Join(draw.Space(1), makeUp(video.Row)), exactness(video.Basis), width-1)}
	if v.video.err != nil && !v.away() {
		head[1] = draw.Bad.Textf(" Figures are %s old: %v", ago(v.now.Sub(v.video.at)), v.video.err)
	}
	head = append(head, few(notices(v.status.reply, video.Warnings), height/8)...)
	height -= len(head)
	return append(head, v.scroll.window(v.page(video, width, height), height)...)
}

func (v *videoScreen) heading(row api.Row, width int) draw.Line {
	periods := v.periodChooser()
	name := draw.Strong.Path(row.Video, width-periods.Width()-3)
	if row.Title != "" {
		name = draw.Join(draw.Strong.Text(row.Title), draw.Faint.Text("  "+row.Video))
	}
	return draw.Spread(draw.Join(draw.Space(1), name), periods, width-1)
}

// page gives the chart whatever room the panels leave, and scrolls if they leave too little.
func (v *videoScreen) page(video api.Video, width, height int) draw.Block {
	const leastChart = 10
	panels := breakdownPanels(video.Detail)
	if len(panels) == 0 && video.Views > video.ViewsCounted {
		panels = append(panels, remarkPanel("Breakdowns", "They come with the next recount."))
	}
	panels = append(panels, playbackPanel(video.Playback), failurePanel(video.Failures))
	across := min(max(width/panelWidth, 1), 4)
	gridRows := (len(panels) + across - 1) / across
	below := grid(panels, (len(panels)+gridRows-1)/gridRows, width, max(height/2/gridRows-draw.BoxHeight, 5))
	above := tiles(videoFacts(video, v.now.Location(), width), width)
	chart := viewsChart("Views", video.Detail, v.now.Location(), width, max(height-len(above)-len(below), leastChart))
	return slices.Concat(above, chart, below)
}

func videoFacts(video api.Video, zone *time.Location, width int) []fact {
	figure := func(name, value string) fact { return fact{name, draw.Strong.Text(value)} }
	peak := figure("PEAK AT ONCE", text.Count(video.PeakConcurrent))
	if width >= 120 && !video.PeakAt.IsZero() {
		peak.value = append(peak.value, draw.Faint.Text(video.PeakAt.In(zone).Format(" on 2 Jan 15:04"))...)
	}
	return []fact{
		{"VIEWS", views(video.Row)},
		figure("VIEWERS", text.Count(video.Viewers)),
		figure("NOW", text.Count(video.Watching)),
		peak,
		figure("MEAN LENGTH", ago(time.Duration(video.MeanSeconds*float64(time.Second)))),
		figure("REQUESTS", text.Count(video.Requests)),
		figure("BYTES", text.Bytes(video.Bytes)),
	}
}

// tiles sets as many facts as fit side by side, each under its name.
func tiles(facts []fact, width int) draw.Block {
	const gap = 2
	room := width - 1
	for i, f := range facts {
		need := max(len(f.name), f.value.Width()) + gap
		if need > room+gap {
			facts = facts[:i]
			break
		}
		room -= need
	}
	block := draw.Block{draw.Space(1), draw.Space(1)}
	for _, f := range facts {
		cells := max(len(f.name), f.value.Width()) + gap + min(max(room, 0)/len(facts), 8)
		block[0], block[1] = append(block[0], draw.Faint.Text(f.name).Fit(cells)...), append(block[1], f.value.Fit(cells)...)
	}
	return block
}
