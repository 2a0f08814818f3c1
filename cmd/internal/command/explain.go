package command

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/cmd/internal/report"
	"github.com/viewtally/viewtally/cmd/internal/table"
)

type explanations struct {
	Lines   []report.Explanation `json:"lines"`
	Skipped []report.SkippedPath `json:"skipped"`
}

const skippedShown = 10

func explainCommand() *cobra.Command {
	var logs logFlags
	var each bool
	var out output
	command := &cobra.Command{
		Use:     "explain LOG...",
		Short:   "Say which video each line of a log is for, and why it counts or not",
		Example: "  viewtally explain access.log\n  tail access.log | viewtally explain - --each",
		Args:    cli.MatchUse,
		RunE: func(c *cobra.Command, args []string) error {
			// Logs are read twice, since a manifest can name the lines before it.
			piped := ""
			if i := slices.Index(args, logfile.Stdin); i >= 0 {
				copied, err := copyToTemp(c.InOrStdin())
				if err != nil {
					return fmt.Errorf("keep standard input: %w", err)
				}
				defer os.Remove(copied)
				args[i], piped = copied, copied
			}
			return logs.count(c, args, func(input report.Input, counted *report.Report) error {
				defer func() {
					for _, warning := range counted.Warnings() {
						if piped != "" {
							warning = strings.ReplaceAll(warning, piped, logfile.Stdin)
						}
						cli.Warn(c, warning)
					}
				}()
				all := explanations{Lines: []report.Explanation{}}
				var skipped report.SkippedPaths
				for _, path := range input.Paths {
					found, err := counted.Explain(c.Context(), input.Edge, path, each, &skipped)
					if err != nil {
						return err
					}
					for i := 0; path == piped && i < len(found); i++ {
						found[i].Log = logfile.Stdin
					}
					all.Lines = append(all.Lines, found...)
				}
				all.Skipped = skipped.Heaviest(skippedShown)
				rows := func(all explanations) *table.Table { return explanationRows(all, len(input.Paths) > 1) }
				return show(c, out, all, rows, func(p *printer, all explanations) {
					for _, t := range []*table.Table{rows(all), namingRows(all), skippedRows(all)} {
						p.table(t)
					}
				})
			})
		},
	}
	command.Flags().BoolVar(&each, "each", false, "a row for each line, instead of one for all lines that fare alike")
	logs.register(command)
	out.register(command)
	return command
}

func explanationRows(all explanations, severalLogs bool) *table.Table {
	t := table.New("log", "line", "lines", "counts", "video", "why", "path")
	for _, x := range all.Lines {
		log := table.Text(x.Log)
		if !severalLogs {
			log = log.Shown("")
		}
		t.Add(log, table.Count(x.Line), table.Count(x.Lines), table.Bool(x.Counts), table.Text(x.Video), table.Text(x.Why), table.Text(x.Path))
	}
	return t
}

// namingRows say how each video that has counted lines got its id.
func namingRows(all explanations) *table.Table {
	t := table.New("video", "named")
	shown := map[[2]string]bool{}
	for _, x := range all.Lines {
		if row := [2]string{x.Video, x.Named}; x.Counts && !shown[row] {
			shown[row] = true
			t.Add(table.Text(x.Video), table.Text(x.Named))
		}
	}
	return t
}

func skippedRows(all explanations) *table.Table {
	t := table.New("bytes", "skipped path")
	for _, s := range all.Skipped {
		t.Add(table.Bytes(s.Bytes), table.Text(s.Path))
	}
	return t
}

func copyToTemp(r io.Reader) (path string, err error) {
	file, err := os.CreateTemp("", "viewtally-stdin-")
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err = io.Copy(file, r); err != nil {
		os.Remove(file.Name())
	}
	return file.Name(), err
}
