// Package command holds the viewtally program's commands, a file for each.
package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/agentcmd"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/screencmd"
	"github.com/viewtally/viewtally/internal/version"
)

// Root returns the program's command line.
func Root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "viewtally",
		Short: "Count video views from web servers' logs",
		Long: `viewtally counts how often each video is watched, from your servers' access logs.

Results go to standard output, and warnings to standard error. The exit code is
0 on success, 1 on failure and 2 on wrong usage.`,
		Version: version.String(),
	}
	addGroup(root, "Start with:", screencmd.Demo(), screencmd.Run(), reportCommand(), explainCommand())
	addGroup(root, "Run a fleet:", hubCommand(), inviteCommand(), revokeCommand(), agentcmd.Agent(), agentcmd.Import())
	addGroup(root, "Ask:", screencmd.TUI(), topCommand(), videoCommand(), queryCommand(), readingsCommand(), statusCommand(), exportCommand())
	addGroup(root, "Correct:", trackCommand(), untrackCommand(), rulesCommand(), retractCommand(), batchCommand())
	addGroup(root, "Look after the data:", verifyCommand(), backupCommand(), restoreCommand())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cli.MatchUse,
		RunE: func(c *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(c.OutOrStdout(), "viewtally", version.String())
			return err
		},
	})
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
