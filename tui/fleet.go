package tui

import (
	"cmp"
	"math"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/axis"
	"github.com/viewtally/viewtally/tui/draw"
)

type agentLook struct {
	urgency int
	mark    string
	style   draw.Style
}

var agentLooks = map[api.AgentState]agentLook{
	api.AgentSilent:  {3, "✕", draw.Bad},
	api.AgentWarning: {2, "!", draw.Warning},
	api.AgentBehind:  {1, "◐", draw.Estimate},
	api.AgentOK:      {0, "●", draw.Good},
}

// The fleetScreen lists the agents, the unhealthy first.
type fleetScreen struct {
	*session
	agents []api.AgentStatus
	cursor cursor
}

func (*fleetScreen) name() string { return "Fleet" }

func (*fleetScreen) hints() []hint { return []hint{{"esc", "back", ""}, {"↑↓", "select", ""}} }

// poll needs no more than the status, which every screen has.
func (f *fleetScreen) poll() tea.Cmd {
	f.agents = slices.SortedStableFunc(slices.Values(f.status.reply.Agents), func(a, b api.AgentStatus) int {
		return cmp.Compare(agentLooks[b.State].urgency, agentLooks[a.State].urgency)
	})
	names := make([]string, len(f.agents))
	for i, agent := range f.agents {
		names[i] = agent.Name
	}
	if !f.cursor.held {
		f.cursor = cursor{} // the worst agent is the one to show
	}
	f.cursor.follow(names)
	return nil
}

func (f *fleetScreen) press(key string) tea.Cmd {
	f.cursor.press(key)
	return nil
}

func (f *fleetScreen) draw(width, height int) draw.Block {
	if len(f.agents) == 0 {
		return append(draw.Block{draw.Strong.Text("No agent is following a log for this hub.")}, agentSteps()...).Centre(width, height)
	}
	agent := f.agents[f.cursor.row]
	details := f.details(agent, width-draw.BoxWidth)
	detailHeight := min(len(details)+draw.BoxHeight, height/2)
	listHeight := min(len(f.agents)+1, height-1-detailHeight)
	block := slices.Concat(draw.Block{f.summary()},
		f.cursor.list(f.columns(), width, listHeight, nil),
		draw.Box(agent.Name, agent.Version, details, width, detailHeight))
	return append(block, f.liveChart("Events a second", "all agents", draw.Activity, f.history.fleetRate.last(60), width, height-len(block))...)
}

// liveChart draws what the dashboard has seen of a figure, if there is room.
func (s *session) liveChart(title, note string, style draw.Style, t trace, width, height int) draw.Block {
	if height < 7 {
		return nil
	}
	inner := width - draw.BoxWidth
	return draw.Box(title, note, style.Chart(s.history.series(t, inner-draw.ChartMargin), inner, height-draw.BoxHeight), width, height)
}

func (f *fleetScreen) summary() draw.Line {
	line := draw.Strong.Text(" " + text.Plural(int64(len(f.agents)), "agent"))
	inState := map[api.AgentState]int{}
	var total int64
	for _, agent := range f.agents {
		inState[agent.State]++
		total += rate(agent)
	}
	for _, state := range []api.AgentState{api.AgentSilent, api.AgentWarning, api.AgentBehind, api.AgentOK} {
		if inState[state] > 0 {
			line = draw.Join(line, draw.Faint.Text(" · "), agentLooks[state].style.Textf("%d %s", inState[state], state))
		}
	}
	return draw.Join(line, draw.Faint.Text(" · "), draw.Plain.Text(text.Plural(total, "event")+" a second"))
}

func (f *fleetScreen) columns() []draw.Column {
	column := func(title string, c draw.Column, cell func(a api.AgentStatus, width int) draw.Line) draw.Column {
		c.Title, c.Cell = draw.Faint.Text(title), func(i, width int) draw.Line { return cell(f.agents[i], width) }
		return c
	}
	longest := 5
	for _, agent := range f.agents {
		longest = max(longest, len(agent.Name))
	}
	return []draw.Column{
		column("AGENT", draw.Column{Min: min(longest, 12), Max: longest, Left: true}, func(a api.AgentStatus, width int) draw.Line {
			return draw.Plain.Path(a.Name, width)
		}),
		column("STATE", draw.Column{Min: 9, Left: true}, func(a api.AgentStatus, _ int) draw.Line {
			return agentLooks[a.State].style.Textf("%s %s", agentLooks[a.State].mark, a.State)
		}),
		column("SEEN", draw.Column{Spare: 2}, func(a api.AgentStatus, _ int) draw.Line {
			return draw.Plain.Text(ago(f.status.reply.Now.Sub(a.LastSeen)))
		}),
		column("EVENTS/S", draw.Column{Spare: 1}, func(a api.AgentStatus, _ int) draw.Line { return draw.Plain.Text(text.Count(rate(a))) }),
		column("", draw.Column{Min: 8, Max: 40, Left: true, Spare: 5}, func(a api.AgentStatus, width int) draw.Line {
			return draw.Activity.Spark(f.history.rates[a.Name].last(width), width)
		}),
		column("BACKLOG", draw.Column{}, func(a api.AgentStatus, _ int) draw.Line { return draw.Plain.Text(countOrDot(a.Backlog)) }),
		column("SPOOL", draw.Column{Min: 11, Max: 25, Left: true, Spare: 3}, spoolMeter),
		column("LINES", draw.Column{Spare: 6}, func(a api.AgentStatus, _ int) draw.Line { return draw.Plain.Text(text.Count(a.LinesRead)) }),
		column("WARNINGS", draw.Column{Max: 200, Left: true, Spare: 4}, func(a api.AgentStatus, width int) draw.Line {
			switch {
			case len(a.Warnings) == 0:
				return draw.Faint.Text("·")
			case width < 24:
				return draw.Warning.Textf("%d", len(a.Warnings))
			}
			return draw.Warning.Textf("%d: %s", len(a.Warnings), a.Warnings[0])
		}),
	}
}

func spoolMeter(a api.AgentStatus, width int) draw.Line {
	style := draw.Exact
	if a.SpoolBytes > a.SpoolMax/5*4 {
		style = draw.Bad
	}
	percent := a.SpoolBytes * 100 / max(a.SpoolMax, 1)
	return draw.Join(style.Meter(percent, 100, width-5), draw.Plain.Text(axis.Percent(a.SpoolBytes, a.SpoolMax)).Right(5))
}

func (f *fleetScreen) details(a api.AgentStatus, width int) (block draw.Block) {
	if a.State == api.AgentSilent {
		block = notice{draw.Bad, "Its newest views are missing until it is back. Check that it runs and can reach the hub. These figures are its last."}.wrap(width)
	}
	for _, warning := range a.Warnings {
		block = append(block, notice{draw.Warning, warning}.wrap(width)...)
	}
	const nameWidth = 7
	add := func(name string, value draw.Line) {
		block = append(block, draw.Join(draw.Faint.Text(name).Fit(nameWidth), value))
	}
	add("Lines", draw.Plain.Textf("%s read, %s not media, %s unreadable", text.Count(a.LinesRead), text.Count(a.LinesSkipped), text.Count(a.LinesUnreadable)))
	add("Spool", draw.Plain.Textf("%s of %s, %s to send", text.Bytes(a.SpoolBytes), text.Bytes(a.SpoolMax), text.Plural(a.Backlog, "event")))
	if math.Abs(a.SkewSeconds) >= 1 {
		add("Clock", draw.Plain.Text(text.Seconds(a.SkewSeconds)+" off the hub's"))
	}
	for _, log := range a.Logs {
		add("Log", draw.Plain.Path(log, width-nameWidth))
	}
	return block
}
