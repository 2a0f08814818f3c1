package agentcmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
)

type importer struct {
	hub      cli.HubFlags
	options  edge.Options
	as, path string
	again    bool

	name  string
	edge  *edge.Edge
	total edge.Tally
}

// Import returns the import command.
func Import() *cobra.Command {
	im := new(importer)
	command := &cobra.Command{
		Use:   "import [flags] LOG...",
		Short: "Send whole log files to a hub",
		Long: `Send whole logs (plain, gzip, zstd or bzip2; - for standard input), and exit
once the hub has them. Only requests that the hub lacks are added, even from a
log that was copied, trimmed or edited. To fill a gap, or for an anonymised
copy, say where the log came from with --as and --path.`,
		Example: `  viewtally import /var/log/nginx/access.log*
  viewtally import --as edge1 --path /var/log/nginx/access.log backup/access.log.3.gz`,
		Args: cli.MatchUse,
		RunE: im.run,
	}
	flags := command.Flags()
	im.hub.Register(flags)
	cli.EdgeFlags(flags, &im.options)
	flags.StringVar(&im.as, "as", "", "the `AGENT` whose logs these are (needs an admin's invite)")
	flags.StringVar(&im.path, "path", "", "the `PATH` that the log has on its own server")
	flags.BoolVar(&im.again, "again", false, "count the lines even if the hub has had them, as after a retraction")
	return command
}

func (im *importer) run(command *cobra.Command, args []string) error {
	paths, err := cli.ExpandLogs(args)
	if err != nil {
		return err
	}
	invite, err := im.identify()
	if err != nil {
		return err
	}
	if im.edge, err = edge.New(im.options, invite.ViewerKey); err != nil {
		return err
	}
	config := agent.ImportConfig{Invite: invite, Name: im.name, Logger: slog.New(warner{command})}
	progress := cli.Progress(command, paths)
	var warnings []string
	err = agent.Import(command.Context(), config, func(ctx context.Context, send agent.Sender) error {
		for _, path := range paths {
			tally, err := im.scan(ctx, path, progress, send)
			if err != nil {
				return err
			}
			im.total.Add(tally)
			warnings = append(warnings, tally.Warnings(path)...)
		}
		return nil
	})
	if progress.Close(); err != nil {
		return err
	}
	cli.Warn(command, warnings...)
	_, err = fmt.Fprintf(command.OutOrStdout(), "The hub has %s from %s of %s (%s skipped, %s unreadable), as agent %s.\n",
		text.Plural(im.total.Kept, "event"), text.Plural(im.total.Read, "line"), text.Plural(int64(len(paths)), "file"),
		text.Count(im.total.Skipped), text.Count(im.total.Unreadable), im.name)
	return err
}

func (im *importer) identify() (invite jetstream.Invite, err error) {
	if im.as != "" {
		if err := jetstream.CheckName(im.as); err != nil {
			return invite, cli.Usagef("--as: %w", err)
		}
	}
	if invite, im.name, err = identity(&im.hub); err != nil {
		return invite, err
	}
	if im.as != "" && im.as != im.name && invite.Role != jetstream.Admin {
		return invite, fmt.Errorf("invite %q can send only under its own name; for --as %s, use that agent's invite or an admin's", invite.Name, im.as)
	}
	im.name = cmp.Or(im.as, im.name)
	return invite, nil
}

func (im *importer) scan(ctx context.Context, path string, progress *cli.ProgressBar, send agent.Sender) (edge.Tally, error) {
	options := logfile.ScanOptions{Edge: im.edge, Path: path, As: im.path, Workers: 1, Progress: progress.Add}
	if im.again {
		options.Salt = rand.Text()
	}
	return logfile.Scan(ctx, options, func(_ int, b *event.Batch) error { return send(b) })
}

// A warner prints what a long-running command would log.
type warner struct{ command *cobra.Command }

func (w warner) Enabled(context.Context, slog.Level) bool { return true }
func (w warner) WithAttrs([]slog.Attr) slog.Handler       { return w }
func (w warner) WithGroup(string) slog.Handler            { return w }

func (w warner) Handle(_ context.Context, record slog.Record) error {
	cli.Warn(w.command, record.Message)
	return nil
}
