package command

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/backup"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/internal/text"
)

func restoreCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a hub's data folder from a backup",
		Long: `Make a hub's data folder from a backup. The folder must be empty or new. A hub started
on it gives the same figures as the old one, and accepts the same invites. Agents then
read what has come since the backup from their logs again.`,
		Args: cli.MatchUse,
		RunE: func(c *cobra.Command, args []string) error {
			restored, err := backup.Restore(c.Context(), args[0], dir)
			if err != nil {
				return err
			}
			return say(c, `Restored %s, as of %s UTC. Start the hub with "viewtally hub --data %s".`,
				text.Plural(restored.Events, "event"), restored.Created.Format(time.DateTime), dir)
		},
	}
	command.Flags().StringVar(&dir, "data", cli.DataDir("hub"), "the hub's data `DIR`")
	return command
}
