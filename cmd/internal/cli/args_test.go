package cli_test

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/cli"
)

func TestArgumentsFollowTheUseLine(t *testing.T) {
	for _, tc := range []struct{ use, args, want string }{
		{"top", "", ""},
		{"top", "ten", `unexpected argument "ten"; write "top", and any flags`},
		{"video ID", "", `ID is missing; write "video ID"`},
		{"video ID", "a", ""},
		{"video ID", "a b", `unexpected argument "b"; write "video ID", and any flags`},
		{"rollback [GENERATION]", "", ""},
		{"rollback [GENERATION]", "1", ""},
		{"import [flags] LOG...", "", `LOG is missing; write "import LOG..."`},
		{"import [flags] LOG...", "a b c", ""},
	} {
		got := ""
		if err := cli.MatchUse(&cobra.Command{Use: tc.use}, strings.Fields(tc.args)); err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("%s, given %q: got %q, want %q", tc.use, tc.args, got, tc.want)
		}
	}
}
