package screencmd

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/internal/text"
)

var bin string // the folder of the real programs

func TestMain(m *testing.M) { rig.Main(m, &bin) }

func writeLog(t *testing.T, path string) []audience.Figures {
	truth, err := rig.WriteLogs(audience.Options{Lines: 5000, Videos: 30, Lifelike: true}, path)
	testkit.Must(t, err)
	return truth
}

// A terminal is a tmux server of the test's own, running viewtally.
type terminal struct {
	*testing.T
	tmux, socket string
}

func openTerminal(t *testing.T, args ...string) terminal {
	term := terminal{t, testkit.Need(t, "tmux"), filepath.Join(bin, t.Name())}
	script := []string{"new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", `"$@"; echo "exited with $?"; read -r _`, "sh", filepath.Join(bin, "viewtally")}
	term.do(append(script, args...)...)
	t.Cleanup(func() { term.do("kill-server") })
	return term
}

func (t terminal) do(args ...string) string {
	t.Helper()
	out, err := exec.Command(t.tmux, append([]string{"-u", "-f", os.DevNull, "-S", t.socket}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("tmux %s: %v: %s", args, err, out)
	}
	return string(out)
}

func (t terminal) await(parts ...string) (screen string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		screen = t.do("capture-pane", "-p")
		return lacks(screen, parts...)
	})
	return screen
}

func lacks(output string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(output, part) {
			return fmt.Errorf("no %q in\n%s", part, output)
		}
	}
	return nil
}

func TestTheDashboardOutlivesAHubRestart(t *testing.T) {
	t.Parallel()
	site := rig.TestSite(t, bin)
	hub, err := site.StartHub(t.Context(), "--batch-every", "0")
	testkit.Must(t, err)
	term := openTerminal(t, "tui", "--invite", site.AdminInvite())
	term.await("No views yet", "viewtally agent")

	first := writeLog(t, site.Path("access.log"))[0]
	views := text.Count(first.Views)
	_, err = site.StartAgent(t.Context(), "edge1", site.Path("access.log"))
	testkit.Must(t, err)
	term.await(first.Video, "~"+views, "● live")

	hub.Kill()
	term.await("hub away", "s old", first.Video, "~"+views)
	testkit.Must(t, hub.Start())
	term.await("● live")

	term.do("send-keys", "4", "c")
	term.await("served 1")
	term.do("send-keys", "3")
	term.await("edge1", "5,000 read")
	term.do("resize-window", "-x", "200", "-y", "60", ";", "send-keys", "1")
	term.await("all exact", "All videos", "Referrer")
	term.do("send-keys", "/", "sourdough-ex", "Enter")
	term.await("1/1")
	term.do("send-keys", "Enter")
	term.await("/sourdough-explained", "views per", "Device")
	term.do("send-keys", "q")
	term.await("exited with 0")
}

func TestRunAnswersOtherCommands(t *testing.T) {
	t.Parallel()
	site := rig.TestSite(t, bin)
	first := writeLog(t, site.Path("access.log"))[0]
	term := openTerminal(t, "run", "--data", filepath.Dir(site.AdminInvite()), "--listen", site.Address, site.Path("access.log"))
	term.await(first.Video, "~"+text.Count(first.Views))
	snapshot, err := site.Run(t.Context(), "tui")
	testkit.Must(t, err)
	testkit.Must(t, lacks(string(snapshot), first.Video, "VIEWERS"))
	term.do("send-keys", "C-c")
	if screen := term.await("exited with 0"); strings.Contains(screen, "level=") {
		t.Errorf("logs reached the terminal:\n%s", screen)
	}
}

func TestRunRefusesALogThatItCannotUse(t *testing.T) {
	t.Parallel()
	site := rig.TestSite(t, bin)
	testkit.Must(t, os.WriteFile(site.Path("prose.log"), []byte("not a request\n"), 0o600))
	for name, want := range map[string]string{"missing.log": "missing.log", "prose.log": "--format"} {
		command := exec.CommandContext(t.Context(), filepath.Join(bin, "viewtally"), "run", "--data", site.Path("data"), "--listen", site.Address, site.Path(name))
		out, _ := command.CombinedOutput()
		if command.ProcessState.ExitCode() != 1 || strings.Count(string(out), "\n") != 1 || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v: %s", name, command.ProcessState, out)
		}
	}
}

func TestTheDemoPrintsListsAndCleansUp(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	demo := &rig.Process{Program: filepath.Join(bin, "viewtally"), Args: []string{"demo"}, Env: []string{"TMPDIR=" + temp}, Output: filepath.Join(t.TempDir(), "out")}
	testkit.Must(t, demo.Start())
	t.Cleanup(demo.Kill)
	testkit.Eventually(t, func() error {
		out, _ := os.ReadFile(demo.Output)
		return lacks(string(out), "--invite "+temp, "/hls/coral-reef", "counted exactly")
	})
	state, err := demo.Stop()
	testkit.Must(t, err)
	if left, _ := os.ReadDir(temp); len(left) > 0 || !state.Success() {
		t.Errorf("%v, and left %v", state, left)
	}
}
