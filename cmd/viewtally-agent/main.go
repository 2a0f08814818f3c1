// Viewtally-agent is the agent alone, for small devices: it has no server and no dashboard.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/agentcmd"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/internal/version"
)

func main() {
	root := agentcmd.Agent()
	root.Use, root.Version = "viewtally-"+root.Use, version.String()
	root.Example = strings.ReplaceAll(root.Example, "viewtally agent", "viewtally-agent")
	root.AddCommand(agentcmd.Agent(), agentcmd.Import(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cli.MatchUse,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), root.Name(), root.Version)
			return err
		},
	})
	os.Exit(cli.Main(root))
}
