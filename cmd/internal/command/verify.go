package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
)

func verifyCommand() *cobra.Command {
	var out output
	var request api.VerifyRequest
	command := &cobra.Command{
		Use:   "verify",
		Short: "Check every checksum of the hub's data",
		Long: `Check every checksum of the hub's data, in both copies, while the hub runs.

The exit code is 1 if there is damage that --repair has not mended, or a gap: events
of which no copy is left. Importing their logs again fills a gap.`,
		Args: cli.MatchUse,
	}
	out.register(command)
	command.Flags().BoolVar(&request.Repair, "repair", false, "replace each damaged copy with the whole one")
	command.Flags().BoolVar(&request.AcceptLoss, "accept-loss", false, "give up on every gap, so that replies can be exact without its events")
	return withHub(command, func(s *session) error {
		found, err := api.Call[api.Verification](s.ctx, s.Client, api.VerifySubject, request)
		if err == nil {
			err = show(s.Command, out, found, damageRows, printVerification)
		}
		switch {
		case err != nil:
			return err
		case found.Damaged > 0 && found.Damaged == found.Repaired && !request.Repair:
			return errors.New("the generation in service was damaged; a recount has replaced it")
		case found.Damaged > 0 && !request.Repair:
			return errors.New(`the hub's data is damaged; run "viewtally verify --repair"`)
		case found.Damaged > found.Repaired:
			return errors.New("some damage cannot be repaired; close any gaps and try again, or restore a backup")
		case !found.Whole:
			return errors.New(`some events are missing; "viewtally status" says how to get them back`)
		}
		return nil
	})
}

func printVerification(p *printer, v api.Verification) {
	verdict := "all are whole"
	if v.Damaged > 0 {
		verdict = text.Count(v.Damaged) + " damaged, " + text.Count(v.Repaired) + " repaired"
	} else if len(v.Gaps) > 0 {
		verdict = "some events are missing"
	}
	p.line("Checked %s, %s, %s and %s: %s.", text.Plural(v.Segments, "segment"), text.Plural(v.Settings, "settings record"),
		text.Plural(v.Messages, "intake message"), text.Plural(v.Generations, "generation"), verdict)
	p.table(damageRows(api.Verification{Damage: v.Damage}))
	for _, gap := range v.Gaps {
		p.line("gap: %s", gap.Message)
	}
	if len(v.Accepted) > 0 {
		p.line("Gave up on %s. The figures are without those events, unless they come again.", text.Plural(int64(len(v.Accepted)), "gap"))
	}
}

func damageRows(v api.Verification) *table.Table {
	t := table.New("what", "repaired", "problem")
	for _, damage := range v.Damage {
		t.Add(table.Text(damage.What), table.Bool(damage.Repaired), table.Text(damage.Problem))
	}
	for _, gap := range v.Gaps {
		t.Add(table.Text("gap"), table.Bool(false), table.Text(gap.Message))
	}
	return t
}
