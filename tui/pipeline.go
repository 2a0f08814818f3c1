package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/axis"
	"github.com/viewtally/viewtally/tui/draw"
)

// The pipelineScreen shows how far each layer of the hub has come.
type pipelineScreen struct {
	*session
	scroll     scroll
	recounting bool // at this dashboard's request
}

func (*pipelineScreen) name() string { return "Pipeline" }

func (p *pipelineScreen) hints() []hint {
	recount := hint{"c", "", "recount now (admins only)"}
	if p.isAdmin() {
		recount.brief = "recount now"
	}
	return []hint{{"esc", "back", ""}, recount, {"↑↓", "scroll", ""}}
}

func (*pipelineScreen) poll() tea.Cmd { return nil }

func (p *pipelineScreen) press(key string) tea.Cmd {
	switch {
	case key != "c":
		p.scroll.press(key)
	case !p.isAdmin():
		p.say(draw.Warning.Text("Only an admin's invite can start a recount."))
	case !p.recounting:
		p.recounting = true
		return p.recount
	}
	return nil
}

func (p *pipelineScreen) recount() tea.Msg {
	generation, err := p.hub.Recount(p.ctx)
	return answer(func() {
		p.recounting, p.status.due = false, time.Time{}
		if err != nil {
			p.say(draw.Bad.Text("The recount failed: " + err.Error()))
			return
		}
		p.say(draw.Good.Textf("✓ Recount %d counted %s in %s.", generation.Number, text.Plural(generation.Views, "view"), text.Seconds(generation.Seconds)))
	})
}

func (p *pipelineScreen) draw(width, height int) draw.Block {
	status := p.status.reply
	var page draw.Block
	for _, n := range gather(status, status.Warnings) {
		page = append(page, n.wrap(width-2).Indent(1)...)
	}
	if failure := status.Batch.LastError; failure != "" {
		page = append(page, notice{draw.Bad, "The last recount failed: " + failure}.wrap(width-2).Indent(1)...)
	}
	across := 3
	if width < 72 {
		across = 1
	}
	inner := width - draw.BoxWidth
	progress, generations := p.progress(inner), generationTable(status, inner)
	page = slices.Concat(page,
		draw.Box("Progress", "hub "+status.Version+", up "+ago(status.Now.Sub(status.Started)), progress, width, len(progress)+draw.BoxHeight),
		grid([]panel{streamPanel(status.Stream), batchPanel(status), speedPanel(status.Speed)}, across, width, height),
		draw.Box("Recounts", "and how the top 100's estimates fared", generations, width, len(generations)+draw.BoxHeight))
	page = append(page, p.liveChart("Events in the speed layer", "each recount takes them over", draw.Estimate, p.history.uncounted, width, height-len(page))...)
	return p.scroll.window(page, height)
}

// progress shows which layer holds the events, and the recount under way.
func (p *pipelineScreen) progress(width int) draw.Block {
	const nameWidth, noteWidth = 9, 30
	status := p.status.reply
	bar := max(width-nameWidth-noteWidth, 4)
	line := func(name string, meter, note draw.Line) draw.Line {
		return draw.Join(draw.Faint.Text(name).Fit(nameWidth), meter.Fit(bar), draw.Space(2), note)
	}
	counted, fresh := served(status).Events, status.Speed.Events
	events := line("Events", draw.SplitBar(counted, fresh, counted+fresh, bar),
		draw.Join(draw.Exact.Textf("■ %s exact", axis.Percent(counted, counted+fresh)), draw.Estimate.Textf(" □ %s live", text.Count(fresh))))

	done, note := 0.0, draw.Faint.Text("none is running")
	if running := status.Batch.Running; running != nil {
		done, note = running.Progress, draw.Strong.Textf("%.0f%% after %s", 100*running.Progress, ago(status.Now.Sub(running.Started)))
	} else if p.recounting {
		note = draw.Strong.Text("starting")
	}
	return draw.Block{events, line("Recount", draw.Good.Meter(int64(done*1000), 1000, bar), note)}
}

// served returns the generation that answers rest on, which is empty before the first recount.
func served(status api.Status) api.Generation {
	for _, generation := range status.Batch.Generations {
		if generation.Served {
			return generation
		}
	}
	return api.Generation{}
}

func streamPanel(s api.StreamStatus) panel {
	return factPanel("Stream", count("Events", s.Events), count("Sealed", s.SealedEvents),
		fact{"On disk", draw.Plain.Text(text.Bytes(s.SegmentBytes + s.IntakeBytes))},
		count("Unread batches", int64(s.LastSequence-min(s.ReadSequence, s.LastSequence))), count("Repeats dropped", s.Repeats))
}

func batchPanel(status api.Status) panel {
	schedule := draw.Plain.Text("every " + text.Seconds(status.Batch.EverySeconds))
	if status.Batch.Paused {
		schedule = draw.Warning.Text("paused")
	} else if status.Batch.EverySeconds == 0 {
		schedule = draw.Plain.Text("on request")
	}
	generation, age := served(status), "never"
	if generation.Number > 0 {
		age = ago(status.Now.Sub(generation.Created)) + " ago"
	}
	return factPanel("Batch layer", count("Events", generation.Events), fact{"Views", draw.Exact.Text(text.Count(generation.Views))},
		count("Videos", generation.Videos), fact{"Counted", draw.Plain.Text(age)}, fact{"Runs", schedule})
}

func speedPanel(s api.SpeedStatus) panel {
	state := draw.Good.Text("up to date")
	if s.CatchingUp {
		state = draw.Warning.Text("catching up")
	}
	return factPanel("Speed layer", count("Events", s.Events), fact{"Views", draw.Estimate.Text(signed(s.Views))},
		count("Time slices", int64(s.Slices)), fact{"State", state})
}

func generationTable(status api.Status, width int) draw.Block {
	generations := status.Batch.Generations
	if len(generations) == 0 {
		return draw.Block{draw.Faint.Text("None yet, so every figure is an estimate.")}
	}
	column := func(title string, spare int, cell func(api.Generation) draw.Line) draw.Column {
		return draw.Column{Title: draw.Faint.Text(title), Spare: spare, Cell: func(i, _ int) draw.Line { return cell(generations[i]) }}
	}
	accuracy := func(title string, spare int, cell func(api.Accuracy) draw.Line) draw.Column {
		return column(title, spare, func(g api.Generation) draw.Line {
			if g.Accuracy == nil {
				return draw.Faint.Text("·")
			}
			return cell(*g.Accuracy)
		})
	}
	table := draw.NewTable([]draw.Column{
		column("#", 0, func(g api.Generation) draw.Line {
			if g.Served {
				return draw.Key.Textf("served %d", g.Number)
			}
			return draw.Plain.Textf("%d", g.Number)
		}),
		column("AGE", 0, func(g api.Generation) draw.Line { return draw.Plain.Text(ago(status.Now.Sub(g.Created))) }),
		column("TOOK", 3, func(g api.Generation) draw.Line { return draw.Plain.Text(text.Seconds(g.Seconds)) }),
		column("RULES", 7, func(g api.Generation) draw.Line { return draw.Plain.Textf("%d", g.Rules) }),
		column("EVENTS", 6, func(g api.Generation) draw.Line { return draw.Plain.Text(text.Count(g.Events)) }),
		column("VIEWS", 2, func(g api.Generation) draw.Line { return draw.Plain.Text(text.Count(g.Views)) }),
		accuracy("RIGHT", 0, func(a api.Accuracy) draw.Line { return draw.Plain.Textf("%d/%d", a.Right, a.Videos) }),
		accuracy("IN BOUNDS", 4, func(a api.Accuracy) draw.Line { return draw.Plain.Textf("%d/%d", a.WithinBounds, a.Videos) }),
		accuracy("WORST", 1, func(a api.Accuracy) draw.Line { return draw.Plain.Text("±" + text.Count(a.MaxError)) }),
		accuracy("VIEWERS", 5, func(a api.Accuracy) draw.Line { return draw.Plain.Textf("±%.1f%%", 100*a.ViewersError) }),
	}, len(generations), width)
	block := draw.Block{table.Head()}
	for i := range generations {
		block = append(block, table.Row(i))
	}
	return block
}
