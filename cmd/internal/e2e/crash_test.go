package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/internal/testkit"
)

// The systemd units do not restart after exit code 2, which is also Go's for a crash.
func TestACrashDoesNotLookLikeWrongUsage(t *testing.T) {
	s := newSite(t)
	logs, truth := s.logs(1, audience.Options{})
	hub := s.hub()
	agent := s.agent("edge", logs[0])
	s.awaitRequests(rig.Requests(truth))
	for _, p := range []*rig.Process{agent, hub} {
		p.Signal(syscall.SIGBUS) // as when a mapped file is cut short
		testkit.Must(t, rig.Await(t.Context(), func() (bool, error) { return p.Exited(), nil }))
		state, _ := p.Stop()
		status := state.Sys().(syscall.WaitStatus)
		output, _ := os.ReadFile(p.Output)
		if status.Signal() != syscall.SIGABRT || !strings.Contains(string(output), "SIGBUS") {
			t.Errorf("%s ended with %v, and said: %s", filepath.Base(p.Program), state, p.Log())
		}
	}
}
