package agent_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/internal/testkit"
)

func TestTheDiskFillsWhileTheHubIsAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// The agent alone sees this small disk, which goes when the agent does.
	onSmallDisk := []string{testkit.Need(t, "unshare"), "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size=4m small "$0" && exec "$1"`, s.config.Data}
	if out, err := exec.Command(onSmallDisk[0], append(onSmallDisk[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot make a small disk: %v: %s", err, out)
	}
	s.stopHub()
	s.config.HTTP = testkit.FreeAddress(t)
	s.Log(s.log, 100)
	process := s.spawnAgent(onSmallDisk...)
	s.awaitMetric("backlog_events", 100)

	filler := fmt.Sprintf("/proc/%d/root%s/filler", process.Process.Pid, s.config.Data)
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); err == nil {
		t.Fatal("the disk did not fill")
	}
	s.Log(s.log, 50_000)
	s.awaitSaid("free some space")
	if status, reply, err := s.call("/v1/views", strings.Repeat(`{"video":"v"}`, 100)); status != http.StatusServiceUnavailable {
		t.Errorf("got %d %s %v", status, reply, err)
	}
	s.must(os.Remove(filler))
	s.startHub()
	s.awaitAll(0)
}
