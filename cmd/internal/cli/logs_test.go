package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/internal/testkit"
)

func TestExpandLogs(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, os.Mkdir("old.log", 0o700))
	for _, name := range []string{"b.log", "a.log", "old.log/c.log", "[x].txt"} {
		testkit.Must(t, os.WriteFile(name, nil, 0o600))
	}
	testkit.Must(t, os.Symlink("a.log", "current"))
	for args, want := range map[string]string{
		"*.log":                       "[a.log b.log]",
		"**/c.log -":                  "[old.log/c.log -]",
		"b.log ./b.log *.log current": "[b.log a.log]",
		"[x].txt":                     "[[x].txt]",
		"d.log":                       "d.log: no such file or directory; check the path",
		"*.gz":                        "no file matches *.gz",
		"old.log":                     "old.log is a folder",
	} {
		paths, err := ExpandLogs(strings.Fields(args))
		got := fmt.Sprint(paths)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}
