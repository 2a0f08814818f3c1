package command

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

func batchCommand() *cobra.Command {
	return parent("batch", "Recount, or go back to an earlier recount",
		servingCommand(&cobra.Command{Use: "run", Short: "Recount all that the hub has, from scratch, and serve the result", Args: cli.MatchUse},
			func(s *session) (api.Generation, error) { return s.Recount(s.ctx) }),
		batchListCommand(),
		servingCommand(&cobra.Command{Use: "rollback [GENERATION]", Short: "Serve an earlier generation, and pause the schedule", Args: cli.MatchUse},
			rollback),
		servingCommand(&cobra.Command{Use: "resume", Short: "End a rollback: recount, and start the schedule again", Args: cli.MatchUse},
			func(s *session) (api.Generation, error) {
				return api.Call[api.Generation](s.ctx, s.Client, api.BatchResumeSubject, api.Empty{})
			}))
}

// servingCommand makes a command after which another generation is served.
func servingCommand(command *cobra.Command, change func(*session) (api.Generation, error)) *cobra.Command {
	var out output
	out.register(command)
	return withHub(command, func(s *session) error {
		served, err := change(s)
		if err != nil {
			return err
		}
		return show(s.Command, out, served, func(g api.Generation) *table.Table { return generationRows([]api.Generation{g}) },
			func(p *printer, g api.Generation) {
				p.line("Serving generation %d: %s of %s, counted from %s in %s.", g.Number,
					text.Plural(g.Views, "view"), text.Plural(g.Videos, "video"), text.Plural(g.Events, "event"), text.Seconds(g.Seconds))
			})
	})
}

func rollback(s *session) (served api.Generation, err error) {
	var request api.RollbackRequest
	if len(s.args) > 0 {
		if request.Generation, err = strconv.ParseUint(s.args[0], 10, 64); err != nil || request.Generation == 0 {
			return served, cli.Usagef(`%q is not a generation's number; "viewtally batch list" shows them`, s.args[0])
		}
	}
	if served, err = api.Call[api.Generation](s.ctx, s.Client, api.BatchRollbackSubject, request); err == nil {
		s.PrintErrln(`Scheduled recounts are paused. Mend the cause, then run "viewtally batch resume".`)
	}
	return served, err
}

func batchListCommand() *cobra.Command {
	var out output
	command := &cobra.Command{Use: "list", Short: "List the generations that the hub keeps", Args: cli.MatchUse}
	out.register(command)
	return asking(command, func(s *session) error {
		status, err := s.Status(s.ctx)
		if err != nil {
			return err
		}
		return show(s.Command, out, status.Batch, func(b api.BatchStatus) *table.Table { return generationRows(b.Generations) }, nil)
	})
}

func generationRows(generations []api.Generation) *table.Table {
	t := table.New("generation", "served", "created", "took", "rules", "events", "views", "videos")
	for _, g := range generations {
		t.Add(table.Count(int64(g.Number)), table.Bool(g.Served), table.Time(g.Created), table.Decimal(g.Seconds).Shown(text.Seconds(g.Seconds)),
			table.Count(int64(g.Rules)), table.Count(g.Events), table.Count(g.Views), table.Count(g.Videos))
	}
	return t
}
