package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// MatchUse checks a command's arguments against its Use line, in which
// [NAME] may be left out and NAME... may be repeated.
func MatchUse(command *cobra.Command, args []string) error {
	names := slices.DeleteFunc(strings.Fields(command.Use)[1:], func(name string) bool { return name == "[flags]" })
	switch given := len(args); {
	case given < len(names) && !strings.HasPrefix(names[given], "["):
		return fmt.Errorf("%s is missing; write %q", strings.TrimSuffix(names[given], "..."), usage(command, names))
	case given > len(names) && !strings.Contains(command.Use, "..."):
		return fmt.Errorf("unexpected argument %q; write %q, and any flags", args[len(names)], usage(command, names))
	}
	return nil
}

func usage(command *cobra.Command, names []string) string {
	return strings.Join(append([]string{command.CommandPath()}, names...), " ")
}
