package logfile_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func newEdge(tb testing.TB, options edge.Options) *edge.Edge {
	tb.Helper()
	e, err := edge.New(options, []byte("0123456789abcdef"))
	testkit.Must(tb, err)
	return e
}

// scan returns a log's events in the order of their lines.
func scan(t *testing.T, options logfile.ScanOptions) ([]event.Event, edge.Tally, error) {
	t.Helper()
	if options.Edge == nil {
		options.Edge = newEdge(t, edge.Options{})
	}
	var mutex sync.Mutex
	var events []event.Event
	tally, err := logfile.Scan(t.Context(), options, func(_ int, b *event.Batch) error {
		mutex.Lock()
		defer mutex.Unlock()
		for _, e := range b.Events() {
			events = append(events, e)
		}
		return nil
	})
	slices.SortFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Position, b.Position) })
	return events, tally, err
}

func scanReference(t *testing.T, name string) ([]event.Event, edge.Tally) {
	t.Helper()
	events, tally, err := scan(t, logfile.ScanOptions{Path: filepath.Join(testkit.Reference(t), name)})
	testkit.Must(t, err)
	return events, tally
}

func TestRealLogsHaveOnlyTheirOddLinesUnreadable(t *testing.T) {
	for name, want := range map[string]struct{ read, kept, unreadable int64 }{
		"public-logs/elastic-apache-combined.log": {10000, 0, 1}, // cut inside a user agent
		"public-logs/lnav-haproxy-syslog.log":     {17, 0, 0},    // three are start-up messages
		"public-logs/lnav-iis-w3c.log":            {254, 0, 0},
		"public-logs/lnav-caddy.json":             {4, 0, 0},
	} {
		_, got := scanReference(t, name)
		if got.Read != want.read || got.Kept != want.kept || got.Unreadable != want.unreadable {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	for _, name := range []string{
		"apache-combined.log", "apache-common.log", "apache-vhost-combined.log", "caddy.json", "haproxy.log",
		"nginx-behind-proxy-main.log", "nginx-combined.log", "nginx-edge2-combined.log", "nginx-json.log",
		"nginx-main.log", "varnishncsa.log",
	} {
		_, tally := scanReference(t, "traffic/"+name)
		// Varnish's clients came through a proxy, and its stock format does not log them.
		if warnings := tally.Warnings(name); tally.Unreadable > 0 || tally.Kept == 0 || (len(warnings) > 0) != (name == "varnishncsa.log") {
			t.Errorf("%s: got %+v with warnings %q", name, tally, warnings)
		}
	}
}

func TestRealLogsAgreeWithTheirTwins(t *testing.T) {
	request := func(e event.Event) string { return fmt.Sprintf("%d %s %d %s", e.Method, e.Path, e.Status, e.CMCD) }
	response := func(e event.Event) string { return fmt.Sprint(request(e), e.Time, e.Bytes) }
	all := func(e event.Event) string {
		return fmt.Sprintf("%s %x %q %s", response(e), e.Viewer, e.UserAgent, e.Referrer)
	}
	for _, tc := range []struct {
		log, twin string
		shared    func(event.Event) string // what both formats log
	}{
		{"nginx-combined.log", "nginx-main.log", all},
		{"nginx-combined.log", "nginx-json.log", all},
		{"apache-combined.log", "apache-vhost-combined.log", all},
		{"apache-combined.log", "apache-common.log", response},
		{"nginx-behind-proxy-main.log", "haproxy.log", request},
	} {
		var facts [2][]string
		for i, name := range []string{tc.log, tc.twin} {
			events, _ := scanReference(t, "traffic/"+name)
			for _, e := range events {
				if string(e.Host) != "club.example.net" { // a second site, in one log only
					facts[i] = append(facts[i], tc.shared(e))
				}
			}
			slices.Sort(facts[i])
		}
		if !slices.Equal(facts[0], facts[1]) {
			only := slices.DeleteFunc(slices.Clone(facts[1]), func(f string) bool { return slices.Contains(facts[0], f) })
			t.Errorf("%s has %d events and %s %d; only in the second: %q", tc.log, len(facts[0]), tc.twin, len(facts[1]), only)
		}
	}
}
