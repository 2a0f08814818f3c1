package command

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

func statusCommand() *cobra.Command {
	var out output
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the state of the hub and its agents",
		Long:  "Show the state of the hub and its agents. With --csv, print the agents.",
		Args:  cli.MatchUse,
	}
	out.register(command)
	return asking(command, func(s *session) error {
		status, err := s.Status(s.ctx)
		if err != nil {
			return err
		}
		return show(s.Command, out, status, agentRows, printStatus)
	})
}

func printStatus(p *printer, s api.Status) {
	p.line("Hub:     %s, up for %s; figures are %s", s.Version, text.Duration(s.Now.Sub(s.Started)), describeBasis(s.Basis))
	for _, hub := range s.Hubs {
		role := "follows"
		if hub.Leads {
			role = "leads"
		}
		p.line("         process %d on %s %s", hub.PID, hub.Host, role)
	}
	p.line("Intake:  read to message %d of %d (%s); %s dropped, %s skipped", s.Stream.ReadSequence, s.Stream.LastSequence,
		text.Bytes(s.Stream.IntakeBytes), text.Plural(s.Stream.Repeats, "repeat"), text.Plural(s.Stream.Junk, "junk message"))
	p.line("Master:  %s, of which %s are sealed in %s (%s)", text.Plural(s.Stream.Events, "event"), text.Count(s.Stream.SealedEvents),
		text.Plural(s.Stream.Segments, "segment"), text.Bytes(s.Stream.SegmentBytes))
	p.line("Disk:    %s", describeDisk(s.Stream))
	p.line("Batch:   %s", describeBatch(s))
	p.line("Speed:   %s since, adding about %s", text.Plural(s.Speed.Events, "event"), text.Plural(s.Speed.Views, "view"))
	if len(s.Agents) == 0 {
		p.line(`Agents:  none yet; start one with "viewtally agent LOG"`)
	}
	p.table(agentRows(s))
	// An alert mostly has a warning that says the same, if with older figures.
	alerts := slices.DeleteFunc(slices.Clone(s.Alerts), func(a api.Alert) bool {
		return slices.ContainsFunc(s.Warnings, func(warning string) bool { return strings.Contains(wording(warning), wording(a.Message)) })
	})
	if len(s.Warnings)+len(alerts) > 0 {
		p.line("")
	}
	for _, warning := range s.Warnings {
		p.line("warning: %s", warning)
	}
	for _, alert := range alerts {
		p.line("alert: %s (for %s)", alert.Message, text.Duration(s.Now.Sub(alert.Since)))
	}
}

var figure = regexp.MustCompile(` \(?\d\S*`)

// wording returns a message without its figures.
func wording(message string) string { return figure.ReplaceAllString(message, "") }

func describeDisk(s api.StreamStatus) string {
	free := text.Bytes(s.FreeBytes) + " free"
	if s.DaysUntilFull == nil {
		return free
	}
	growth := fmt.Sprintf("%s; growing by %s a day", free, text.Bytes(s.BytesPerDay))
	if *s.DaysUntilFull > 10*365 {
		return growth + ", so there is room for over ten years"
	}
	return growth + ", so full in " + text.Plural(int64(*s.DaysUntilFull), "day")
}

func describeBatch(s api.Status) string {
	served := "no generation yet"
	for _, g := range s.Batch.Generations {
		if g.Served {
			served = fmt.Sprintf("generation %d has %s, counted %s ago in %s", g.Number, text.Plural(g.Views, "view"), text.Duration(s.Now.Sub(g.Created)), text.Seconds(g.Seconds))
		}
	}
	switch {
	case s.Batch.Running != nil:
		return fmt.Sprintf("%s; a recount is %.0f%% done", served, 100*s.Batch.Running.Progress)
	case s.Batch.Paused:
		return served + "; paused"
	case s.Batch.EverySeconds == 0:
		return served + "; recounts on request"
	}
	return served + "; recounts every " + text.Seconds(s.Batch.EverySeconds)
}

func agentRows(s api.Status) *table.Table {
	t := table.New("agent", "state", "version", "last_seen", "backlog", "spool", "skew", "read", "skipped", "unreadable")
	for _, a := range s.Agents {
		quiet := s.Now.Sub(a.LastSeen)
		t.Add(table.Text(a.Name), table.Text(string(a.State)), table.Text(a.Version),
			table.Time(a.LastSeen).Shown(text.Duration(quiet)+" ago"), table.Count(a.Backlog),
			table.Bytes(a.SpoolBytes).Shown(fmt.Sprintf("%s (%d%%)", text.Bytes(a.SpoolBytes), 100*a.SpoolBytes/max(a.SpoolMax, 1))),
			table.Decimal(a.SkewSeconds).Shown(text.Seconds(a.SkewSeconds)),
			table.Count(a.LinesRead), table.Count(a.LinesSkipped), table.Count(a.LinesUnreadable))
	}
	return t
}
