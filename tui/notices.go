package tui

import (
	"slices"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/tui/draw"
)

// A notice is something that wants attention.
type notice struct {
	style draw.Style
	text  string
}

// gather lists silent agents, then alerts, then a reply's warnings, each matter once.
func gather(status api.Status, warnings []string) (all []notice) {
	var silent []string
	for _, agent := range status.Agents {
		if agent.State == api.AgentSilent {
			silent = append(silent, agent.Name)
			all = append(all, notice{draw.Bad, agent.Name + " has been silent for " + ago(status.Now.Sub(agent.LastSeen)) + ": its newest views are missing"})
		}
	}
	add := func(message string) {
		words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(` ":;,.`, r) })
		ofSilence := slices.Contains(words, "silent") && slices.ContainsFunc(silent, func(name string) bool { return slices.Contains(words, name) })
		if n := (notice{draw.Warning, message}); !ofSilence && !slices.Contains(all, n) {
			all = append(all, n)
		}
	}
	for _, alert := range status.Alerts {
		add(alert.Message)
	}
	for _, warning := range warnings {
		add(warning)
	}
	return all
}

// notices gives a line to each notice.
func notices(status api.Status, warnings []string) (block draw.Block) {
	for _, n := range gather(status, warnings) {
		block = append(block, n.style.Text(" ! "+n.text))
	}
	return block
}

// wrap shows a notice in full.
func (n notice) wrap(width int) draw.Block {
	block := n.style.Wrap(n.text, width-2).Indent(2)
	block[0] = draw.Join(n.style.Text("! "), block[0][1:])
	return block
}

// few keeps at most limit lines of notices, and says where the rest are.
func few(notices draw.Block, limit int) draw.Block {
	if limit = max(limit, 2); len(notices) <= limit {
		return notices
	}
	return append(notices[:limit-1], draw.Warning.Textf(" ! %d more, on the Pipeline screen", len(notices)-limit+1))
}

// firstSteps says what to do with a hub that has no views.
func firstSteps(status api.Status) draw.Block {
	if len(status.Agents) == 0 {
		return append(draw.Block{draw.Strong.Text("No views yet: no agent has reached this hub.")}, agentSteps()...)
	}
	var lines int64
	for _, agent := range status.Agents {
		lines += agent.LinesRead
	}
	return append(draw.Block{
		draw.Strong.Text("No views yet. Play a video, and it shows here at once."),
		draw.Faint.Textf("%s read %s so far.", text.Plural(int64(len(status.Agents)), "agent"), text.Plural(lines, "line")),
	}, step("If you expected views, see why each line counts or not:", "viewtally explain LOG")...)
}

func agentSteps() draw.Block {
	return slices.Concat(
		step("Follow a log on the hub's machine:", "viewtally agent /var/log/nginx/access.log"),
		step("Send old logs once:", "viewtally import /var/log/nginx/access.log*"),
		step("Let another server's agent in:", "viewtally invite edge1 --out edge1.invite"))
}

func step(what, command string) draw.Block {
	return draw.Block{nil, draw.Plain.Text(what), draw.Key.Text("  " + command)}
}
