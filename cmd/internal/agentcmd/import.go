package agentcmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
)

// askPatience covers a hub's restart between two files.
const askPatience = 30 * time.Second

type importer struct {
	hub      cli.HubFlags
	options  edge.Options
	as, path string
	again    bool

	command *cobra.Command
	name    string
	edge    *edge.Edge
	client  *api.Client // nil unless the hub is to be asked about each log
	total   edge.Tally
}

// Import returns the import command.
func Import() *cobra.Command {
	im := new(importer)
	command := &cobra.Command{
		Use:   "import [flags] LOG...",
		Short: "Send whole log files to a hub",
		Long: `Send whole logs (plain, gzip or zstd; - for standard input), and exit once the
hub has them. A log is known by its agent, its path and its first lines, so
importing it again adds nothing. For a copy from elsewhere, say where it came
from with --as and --path.`,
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
	im.command = command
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
	if invite.Role == jetstream.Admin && !im.again {
		if im.client, err = api.Connect(invite); err != nil {
			return err
		}
		defer im.client.Close()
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
	if im.client != nil {
		options.Identified = func(source event.Source) error { return im.checkUnknown(ctx, path, source) }
	}
	return logfile.Scan(ctx, options, func(_ int, b *event.Batch) error { return send(b) })
}

// checkUnknown stops a copy of a log from being counted as a log of its own.
func (im *importer) checkUnknown(ctx context.Context, path string, source event.Source) error {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	request := api.SourceRequest{Agent: im.name, Source: source}
	known, err := api.Call[api.KnownSource](ctx, im.client, api.SourceSubject, request)
	for errors.Is(err, api.ErrNoHub) && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
		known, err = api.Call[api.KnownSource](ctx, im.client, api.SourceSubject, request)
	}
	if err != nil || known.Agent == "" {
		return err
	}
	where := "PATH (the path that it was first read under)"
	if len(known.Logs) == 1 {
		where = known.Logs[0]
	} else if len(known.Logs) > 1 {
		where = "PATH (one of " + strings.Join(known.Logs[:min(len(known.Logs), 5)], ", ") + ")"
	}
	return fmt.Errorf("%s opens like a log that the hub has from agent %s; to add only what is missing, import it with --as %[2]s --path %s; to count it as another log, with --again",
		path, known.Agent, where)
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
