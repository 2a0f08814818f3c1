package command

import (
	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/backup"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/internal/text"
)

func backupCommand() *cobra.Command {
	return withHub(&cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a running hub's events, settings and keys into one file",
		Long: `Copy a running hub's events, settings and keys into one file, which only its owner
may read. It gives an admin's access to the hub, so keep it as you would a password.
Running it again replaces the last backup once the new one is whole.`,
		Args: cli.MatchUse,
	}, func(s *session) error {
		wrote, err := backup.Save(s.ctx, s.Client, s.args[0])
		if err != nil {
			return err
		}
		for _, gap := range wrote.Gaps {
			cli.Warn(s.Command, gap.Message)
		}
		return say(s.Command, "Wrote %s and the hub's settings to %s.", text.Plural(wrote.Events, "event"), s.args[0])
	})
}
