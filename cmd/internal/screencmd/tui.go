// Package screencmd holds the commands that show the dashboard: alone, over real
// logs, and over a simulated audience.
package screencmd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/tui"
)

const (
	shortList   = 10 // rows printed without a terminal
	firstList   = 2 * time.Second
	listsEvery  = 10 * time.Second
	longestWait = 10 * time.Minute // between lists, once they have become routine
)

// TUI returns the tui command.
func TUI() *cobra.Command {
	var hub cli.HubFlags
	command := &cobra.Command{
		Use:   "tui",
		Short: "Open the dashboard",
		Long: `Open the live dashboard of a hub; a reader's invite is enough. Press ? there for
the keys. Without a terminal, print the top 100 once.`,
		Args: cli.MatchUse,
		RunE: func(c *cobra.Command, _ []string) error {
			invite, err := hub.Invite()
			if err != nil {
				return err
			}
			client, err := api.ConnectContext(c.Context(), invite)
			if hasScreen(c) && unreachable(err) {
				client, err = api.ConnectContext(c.Context(), invite, nats.RetryOnFailedConnect(true))
			}
			if err != nil {
				return err
			}
			defer client.Close()
			if !hasScreen(c) {
				return tui.Snapshot(c.Context(), c.OutOrStdout(), client, api.DefaultLimit)
			}
			return tui.Run(c.Context(), client, tui.Options{})
		},
	}
	hub.Register(command.Flags())
	return command
}

// unreachable tells a hub that may yet come from one that will never accept the invite.
func unreachable(err error) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, nats.ErrNoServers)
}

func hasScreen(c *cobra.Command) bool {
	return cli.IsTerminal(c.OutOrStdout()) && os.Getenv("TERM") != "dumb"
}

// watch shows the dashboard or, without a terminal, prints a short top list now and then.
func watch(ctx context.Context, c *cobra.Command, client *api.Client, options tui.Options) error {
	if hasScreen(c) {
		return tui.Run(ctx, client, options)
	}
	started := time.Now()
	for pause := firstList; wait.For(ctx, pause); pause = min(max(listsEvery, time.Since(started)/10), longestWait) {
		if err := tui.Snapshot(ctx, c.OutOrStdout(), client, shortList); err != nil && ctx.Err() == nil {
			cli.Warn(c, err.Error())
		}
		fmt.Fprintln(c.OutOrStdout())
	}
	return nil
}
