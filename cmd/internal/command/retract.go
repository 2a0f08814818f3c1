package command

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/table"
	"github.com/viewtally/viewtally/hub/api"
)

func retractCommand() *cobra.Command {
	var request api.RetractRequest
	var undo api.UndoRequest
	var list bool
	var out output
	command := &cobra.Command{
		Use:   "retract",
		Short: "Take events out of the count, or put them back",
		Long: `Take out of the count the events received so far that meet all the conditions.
Nothing is deleted: a record is added, and --undo reverses it. The same events stay
out if they are sent again, and later ones count. To count a corrected log, use
"viewtally import --again".`,
		Example: `  viewtally retract --agent edge1 --from "2026-11-02 14:00" --to "2026-11-02 15:00" --reason "load test"`,
		Args: func(c *cobra.Command, args []string) error {
			if !list && !c.Flags().Changed("undo") && request.Reason == "" {
				return errors.New("say why with --reason, or use --list or --undo")
			}
			return cli.MatchUse(c, args)
		},
	}
	flags := command.Flags()
	flags.StringVar(&request.Agent, "agent", "", "only the events from this `AGENT`")
	flags.StringVar(&request.Video, "video", "", "only the events of the video with this `ID`")
	flags.StringVar(&request.Device, "device", "", "only the readings of this `DEVICE`")
	flags.StringVar(&request.Metric, "metric", "", "only the readings of this `METRIC`")
	rangeFlags(flags, &request.Range)
	flags.StringVar(&request.Reason, "reason", "", "`TEXT` for whoever reads the record later")
	flags.BoolVar(&request.Yes, "yes", false, "do not ask")
	flags.BoolVar(&list, "list", false, "list the retractions")
	flags.Uint64Var(&undo.ID, "undo", 0, "put back the events of the retraction with this `ID`")
	for _, condition := range []string{"agent", "video", "device", "metric", "last", "from", "to"} {
		command.MarkFlagsMutuallyExclusive(condition, "list", "undo")
	}
	out.register(command)
	return withHub(command, func(s *session) error {
		switch {
		case list:
			return listRetractions(s, out)
		case flags.Changed("undo"):
			return correct(s, out, api.RetractUndoSubject, &undo, "", nil)
		}
		return correct(s, out, api.RetractSubject, &request, "Retract these events?", func(preview api.Change) {
			// What is retracted is what was shown, however long the answer took.
			shown := preview.Retraction
			request.Yes, request.Segments = true, shown.Segments
			if request.Last != "" {
				request.Range = api.Range{From: shown.From.Format(time.RFC3339), To: shown.To.Format(time.RFC3339)}
			}
		})
	})
}

func listRetractions(s *session, out output) error {
	list, err := api.Call[api.Retractions](s.ctx, s.Client, api.RetractListSubject, api.Empty{})
	if err != nil {
		return err
	}
	return show(s.Command, out, list, func(list api.Retractions) *table.Table {
		t := table.New("id", "created", "undone", "events", "agent", "video", "device", "metric", "from", "to", "reason")
		for _, r := range list.Retractions {
			t.Add(table.Count(int64(r.ID)), table.Time(r.Created), table.Time(r.Undone), table.Count(r.Events),
				table.Text(r.Agent), table.Text(r.Video), table.Text(r.Device), table.Text(r.Metric),
				table.Time(r.From), table.Time(r.To), table.Text(r.Reason))
		}
		return t
	}, nil)
}
