package command

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/viewtally/viewtally/cmd/internal/cli"
	"github.com/viewtally/viewtally/hub/api"
)

// questionTimeout is longer than the hub's own limit on a query.
const questionTimeout = 30 * time.Second

// A session is one command's use of a hub.
type session struct {
	*cobra.Command
	*api.Client
	ctx  context.Context
	args []string
}

// withHub makes a command that works on a hub for as long as that takes.
func withHub(command *cobra.Command, run func(*session) error) *cobra.Command {
	var hub cli.HubFlags
	hub.Register(command.Flags())
	command.RunE = func(c *cobra.Command, args []string) error {
		invite, err := hub.Invite()
		if err != nil {
			return err
		}
		client, err := api.ConnectContext(c.Context(), invite)
		if err != nil {
			return err
		}
		defer client.Close()
		return asUsage(run(&session{Command: c, Client: client, ctx: c.Context(), args: args}))
	}
	return command
}

// asking makes a command that expects a prompt answer from a hub.
func asking(command *cobra.Command, run func(*session) error) *cobra.Command {
	return withHub(command, func(s *session) error {
		var cancel context.CancelFunc
		s.ctx, cancel = context.WithTimeout(s.ctx, s.Patience(questionTimeout))
		defer cancel()
		return run(s)
	})
}

// asUsage treats a request that the hub finds malformed as wrong usage.
func asUsage(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == http.StatusBadRequest {
		return cli.Usagef("%w", err)
	}
	return err
}

// parent makes a command that only groups others.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, RunE: func(*cobra.Command, []string) error {
		var names []string
		for _, child := range children {
			names = append(names, child.Name())
		}
		return cli.Usagef("%s needs one of: %s", name, strings.Join(names, ", "))
	}}
	command.AddCommand(children...)
	return command
}

func rangeFlags(flags *pflag.FlagSet, r *api.Range) {
	flags.StringVar(&r.Last, "last", "", "only the last `DURATION`, such as 90m, 24h or 7d")
	flags.StringVar(&r.From, "from", "", "from this `TIME`, such as 2026-11-02 or \"2026-11-02 14:30\"")
	flags.StringVar(&r.To, "to", "", "up to, and not including, this `TIME`")
	flags.StringVar(&r.TZ, "tz", "", "time `ZONE` of dates and days, such as Europe/Berlin (default UTC)")
}

// completeWith has shells offer a flag's values.
func completeWith[T ~string](command *cobra.Command, flag string, values []T) {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}
