package screencmd

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/tui"
)

const demoRecounts = 10 * time.Second

// Demo returns the demo command.
func Demo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "See it work, on a simulated audience",
		Long: `Run a hub, three agents and a simulated audience under the dashboard. Within a
minute a video goes viral, an agent goes offline and catches up, and estimates
turn exact. It all lives in a temporary folder, which is removed on exit.`,
		Args: cli.MatchUse,
		RunE: func(c *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "viewtally-")
			if err != nil {
				return fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
			}
			defer os.RemoveAll(dir)
			// Closing the terminal should not leave the folder behind.
			ctx, stop := signal.NotifyContext(c.Context(), syscall.SIGHUP)
			defer stop()
			return demo(ctx, c, dir)
		},
	}
}

func demo(ctx context.Context, c *cobra.Command, dir string) error {
	config := hub.Config{Data: filepath.Join(dir, "hub"), Listen: "127.0.0.1:0", BatchEvery: demoRecounts}
	query := "Try: viewtally top --invite " + filepath.Join(config.Data, cli.AdminInviteFile)
	var caption atomic.Pointer[string]
	caption.Store(new(""))
	tell := func(line string) { caption.Store(&line) }
	if !hasScreen(c) {
		tell = func(line string) { c.PrintErrln(line) }
		tell(query)
	}
	return withHub(ctx, config,
		func(ctx context.Context, client *api.Client) error { return playStory(ctx, client, dir, tell) },
		func(ctx context.Context, client *api.Client) error {
			return watch(ctx, c, client, tui.Options{Caption: func() []string { return []string{*caption.Load(), query} }})
		})
}
