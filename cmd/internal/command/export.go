package command

import (
	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/export"
	"github.com/viewtally/viewtally/internal/text"
)

func exportCommand() *cobra.Command {
	return withHub(&cobra.Command{
		Use:   "export DIR",
		Short: "Write all events, views and readings as Parquet",
		Long: `Write Parquet into DIR/events, DIR/views and DIR/readings, with a folder for each UTC
date. Running it again replaces the last export once the new one is whole.`,
		Args: cli.MatchUse,
	}, func(s *session) error {
		wrote, err := export.To(s.ctx, s.Client, s.args[0])
		if err != nil {
			return err
		}
		if wrote.Gaps > 0 {
			cli.Warn(s.Command, `the export lacks events that the hub is missing; see "viewtally status"`)
		}
		events, views := text.Plural(wrote.Events, "event"), text.Plural(wrote.Views, "view")
		if wrote.Readings > 0 {
			return say(s.Command, "Wrote %s, %s and %s to %s.", events, views, text.Plural(wrote.Readings, "reading"), s.args[0])
		}
		return say(s.Command, "Wrote %s and %s to %s.", events, views, s.args[0])
	})
}
