// Package e2e tests the built programs as their users run them.
package e2e

import (
	"flag"
	"fmt"
	"testing"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

var (
	lines = flag.Int("lines", 200_000, "log lines in the tests that use a simulated audience")
	bin   string
)

func TestMain(m *testing.M) { rig.Main(m, &bin) }

// A site is a rig.Site whose failures fail the test.
type site struct {
	*rig.Site
	t *testing.T
}

func newSite(t *testing.T) *site { return &site{rig.TestSite(t, bin), t} }

func (s *site) hub(flags ...string) *rig.Process {
	s.t.Helper()
	hub, err := s.StartHub(s.t.Context(), flags...)
	testkit.Must(s.t, err)
	return hub
}

func (s *site) agent(name string, args ...string) *rig.Process {
	s.t.Helper()
	agent, err := s.StartAgent(s.t.Context(), name, args...)
	testkit.Must(s.t, err)
	return agent
}

func (s *site) run(args ...string) string {
	s.t.Helper()
	output, err := s.Run(s.t.Context(), args...)
	testkit.Must(s.t, err)
	return string(output)
}

func ask[Reply any](s *site, args ...string) Reply {
	s.t.Helper()
	reply, err := rig.JSON[Reply](s.t.Context(), s.Site, args...)
	testkit.Must(s.t, err)
	return reply
}

// logs writes a simulated audience's logs into the site, and returns their paths and right figures.
func (s *site) logs(edges int, options audience.Options) (paths []string, truth []audience.Figures) {
	s.t.Helper()
	for edge := range edges {
		paths = append(paths, s.Path(fmt.Sprintf("edge%d.log", edge)))
	}
	options.Lines = *lines
	truth, err := rig.WriteLogs(options, paths...)
	testkit.Must(s.t, err)
	return paths, truth
}

// awaitRequests waits until top shows that many requests.
func (s *site) awaitRequests(want int64) (top api.Top) {
	s.t.Helper()
	testkit.Eventually(s.t, func() (err error) {
		if top, err = rig.JSON[api.Top](s.t.Context(), s.Site, "top"); err == nil && top.Total.Requests < want {
			err = fmt.Errorf("%d of %d requests have come", top.Total.Requests, want)
		}
		return err
	})
	return top
}

// wantTruth recounts, and compares every figure.
func (s *site) wantTruth(truth []audience.Figures) {
	s.t.Helper()
	s.awaitRequests(rig.Requests(truth))
	// Events that do not count may still be on their way, and leave the reply inexact.
	testkit.Eventually(s.t, func() error {
		s.run("batch", "run")
		top := ask[api.Top](s, "top", "--limit", "0")
		if !top.Exact {
			return fmt.Errorf("the reply is not exact: %+v", top.Basis)
		}
		testkit.Must(s.t, rig.Compare(top, truth))
		return nil
	})
}

func viewsByVideo(top api.Top) map[string]int64 {
	views := map[string]int64{}
	for _, row := range top.Videos {
		views[row.Video] = row.Views
	}
	return views
}
