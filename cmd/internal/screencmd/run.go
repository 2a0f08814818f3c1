package screencmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/follow"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/cmd/internal/agentcmd"
	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/tui"
)

const (
	ownLog     = "run.log" // in the data folder, while the dashboard has the terminal
	ownLogSize = 10 << 20
	sampleSize = 1 << 20 // of a log, to tell whether its format is known
)

// Run returns the run command.
func Run() *cobra.Command {
	var hubConfig hub.Config
	var agentConfig agent.Config
	command := &cobra.Command{
		Use:   "run [flags] LOG...",
		Short: "Follow logs under the dashboard: hub and agent in one process",
		Long: `Follow logs from their beginning and show their views live. The counts are kept
for the next run, and "viewtally top" and the other commands work meanwhile.
Without a terminal, print a short top list now and then.`,
		Example: "  viewtally run /var/log/nginx/access.log",
		Args:    cobra.ArbitraryArgs,
		RunE: func(c *cobra.Command, args []string) error {
			agentConfig.Logs = append(agentConfig.Logs, args...)
			if len(agentConfig.Logs) == 0 && agentConfig.HTTP+agentConfig.Beacon+agentConfig.MQTT.URL == "" {
				return cli.Usagef(`name a log to follow, or try "viewtally demo"`)
			}
			if hubConfig.BatchEvery < 0 {
				return cli.Usagef("--batch-every is %v; use 0 or more", hubConfig.BatchEvery)
			}
			if err := checkLogs(agentConfig); err != nil {
				return err
			}
			return run(c, hubConfig, agentConfig)
		},
	}
	flags := command.Flags()
	flags.StringVar(&hubConfig.Data, "data", cli.DataDir("hub"), "data `DIR`")
	flags.StringVar(&hubConfig.Listen, "listen", hub.DefaultListen, "`HOST:PORT` for other agents and clients")
	flags.DurationVar(&hubConfig.BatchEvery, "batch-every", hub.DefaultBatchEvery, "time between recounts; 0 recounts only on request")
	flags.StringArrayVar(&agentConfig.Logs, "log", nil, "a `LOG` to follow, for use in --config and the environment (repeatable)")
	agentcmd.InputFlags(flags, &agentConfig)
	return cli.LongRunning(command)
}

func run(c *cobra.Command, hubConfig hub.Config, agentConfig agent.Config) error {
	if hasScreen(c) && cli.IsTerminal(c.ErrOrStderr()) {
		c.SetErr(appendTo(filepath.Join(hubConfig.Data, ownLog)))
		defer c.SetErr(nil)
	}
	hubConfig.Logger = cli.Logger(c)
	agentConfig.Logger, agentConfig.Data = hubConfig.Logger, filepath.Join(hubConfig.Data, "agent")
	return withHub(c.Context(), hubConfig,
		func(ctx context.Context, client *api.Client) (err error) {
			agentConfig.Invite = client.Invite()
			if agentConfig.Name, err = cli.AgentName(agentConfig.Invite); err != nil {
				return err
			}
			return agent.Run(ctx, agentConfig)
		},
		func(ctx context.Context, client *api.Client) error { return watch(ctx, c, client, tui.Options{}) })
}

// appendTo is a file that is opened for each write, since its folder is the hub's to make.
// A full one takes the place of the one before.
type appendTo string

func (path appendTo) Write(line []byte) (int, error) {
	if info, err := os.Stat(string(path)); err == nil && info.Size() > ownLogSize {
		_ = os.Rename(string(path), string(path)+".1") // or else it grows
	}
	file, err := os.OpenFile(string(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Write(line)
}

// checkLogs refuses at once what an agent would only warn of, and wait out.
func checkLogs(config agent.Config) error {
	reader, err := edge.New(config.Edge, nil)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	defer reader.Close()
	for _, pattern := range config.Logs {
		if err := follow.Check(pattern); err != nil {
			return err
		}
	}
	paths, err := cli.ExpandLogs(config.Logs)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := checkFormat(reader.NewReader(), path); err != nil {
			return err
		}
	}
	return nil
}

func checkFormat(reader *edge.Reader, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil // reading a pipe would use it up
	}
	file, err := logfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := logfile.NewLines(io.LimitReader(file, sampleSize))
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return reader.TakeTally().Err(path)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		reader.Line(line, new(event.Event))
	}
}
