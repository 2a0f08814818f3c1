package command

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/report"
	"github.com/viewtally/viewtally/hub/serve"
)

// logFlags are those of the commands that count logs by themselves.
type logFlags struct {
	edge  edge.Options
	rules string
}

func (f *logFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.rules, "rules", "", "count by the rules in this TOML `FILE`")
	cli.EdgeFlags(command.Flags(), &f.edge)
}

// count reads logs, and passes their report to use.
func (f *logFlags) count(c *cobra.Command, args []string, use func(report.Input, *report.Report) error) (err error) {
	var input report.Input
	if input.Rules, err = readRules(f.rules); err != nil {
		return err
	}
	if input.Paths, err = cli.ExpandLogs(args); err != nil {
		return err
	}
	if input.Edge, err = edge.New(f.edge, nil); err != nil {
		return cli.Usagef("%w", err)
	}
	defer input.Edge.Close()

	progress := cli.Progress(c, input.Paths)
	input.Progress = progress.Add
	counted, err := report.Count(c.Context(), input)
	progress.Close()
	if err != nil {
		return err
	}
	defer counted.Close()
	return use(input, counted)
}

func reportCommand() *cobra.Command {
	var top topFlags
	var logs logFlags
	command := &cobra.Command{
		Use:     "report LOG...",
		Short:   "Rank the videos in some logs, exactly, with no server",
		Long:    `Rank the videos in some logs, exactly, with no server. A log may be plain, gzip, zstd or bzip2, a glob, or "-".`,
		Example: "  viewtally report /var/log/nginx/access.log*\n  viewtally report access.log --last 7d --html > week.html",
		Args:    cli.MatchUse,
		RunE: func(c *cobra.Command, args []string) error {
			if _, _, err := serve.CheckTop(top.request, time.Now()); err != nil {
				return asUsage(err)
			}
			return logs.count(c, args, func(_ report.Input, counted *report.Report) error {
				ranking, err := counted.Top(top.request)
				if err != nil {
					return err
				}
				return top.show(c, ranking)
			})
		},
	}
	top.register(command)
	logs.register(command)
	return command
}
