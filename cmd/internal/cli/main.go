// Package cli is what all commands share: exit codes, settings from the
// environment and a file, data folders, and finding an invite.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/viewtally/viewtally/internal/text"
)

// A usageError is a mistake in how a command was called.
type usageError struct{ error }

// Usagef returns an error that makes the program exit with 2.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs a command line and returns the exit code: 0 on success, 1 on
// failure and 2 on wrong usage. The command's context ends on SIGINT or
// SIGTERM; a second signal kills the process. A crash ends it with SIGABRT.
func Main(root *cobra.Command) int {
	abortOnCrash()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	started := false
	noteStart(root, &started)
	root.SilenceErrors, root.SilenceUsage = true, true
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	message := text.Printable(strings.Join(strings.Fields(err.Error()), " "))
	if _, misused := errors.AsType[usageError](err); misused || !started {
		fmt.Fprintf(os.Stderr, "%s: %s (see \"%s --help\")\n", root.Name(), message, command.CommandPath())
		return 2
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), message)
	return 1
}

// noteStart tells a command's own errors from those of parsing its arguments.
func noteStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(c *cobra.Command, args []string) error {
			*started = true
			return run(c, args)
		}
	}
	for _, child := range command.Commands() {
		noteStart(child, started)
	}
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Warn prints warnings on the command's standard error.
func Warn(command *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		command.PrintErrln("warning: " + text.Printable(warning))
	}
}
