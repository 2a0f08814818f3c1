package follow_test

import (
	"os"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/internal/agenttest"
)

// mixedLines returns 2n requests, of which the first n are media only by --keep.
func (r *rig) mixedLines(n int) string {
	return strings.ReplaceAll(r.Lines(n), ".ts?", ".html?") + r.Lines(n)
}

// widenKeep reads until so many events have come, and starts again with a --keep that takes the other lines too.
func (r *rig) widenKeep(events int) {
	r.start()
	r.collectUntil(func() bool { return len(r.events) == events })
	r.stop()
	r.edge.Keep = []string{"^/v/"}
	r.start()
}

// wantEachOnceMore is wantEachOnce for logs that were read twice.
func (r *rig) wantEachOnceMore() {
	r.t.Helper()
	r.awaitAll()
	r.stop()
	r.repeats = 0
	r.start()
	r.wantEachOnce()
}

func TestANewKeepReadsTheLogsAgain(t *testing.T) {
	const probe = `127.0.0.1 - - [02/Nov/2026:10:00:00 +0000] "GET /health HTTP/1.1" 200 2 "-" "probe"` + "\n"
	runCases(t, map[string]func(*rig){
		"current, rotated and compressed": func(r *rig) {
			r.Append(r.log+".2.gz", agenttest.Gzip(r.mixedLines(10)))
			r.Append(r.log+".1", strings.TrimSuffix(r.mixedLines(10), "\n"))
			r.Append(r.log, r.mixedLines(10))
			r.widenKeep(30)
			r.wantEachOnceMore()
			r.awaitNoWarning()
		},
		"logs that open alike keep their own positions": func(r *rig) {
			r.Append(r.log, probe+r.mixedLines(30))
			r.start()
			r.collectUntil(func() bool { return len(r.events) == 30 })
			r.stop()
			r.Append(r.log+".1.gz", agenttest.Gzip(probe+r.mixedLines(5)))
			r.Append(r.log+".2", probe+r.mixedLines(7))
			r.Append(r.log, "\n") // so that the others are older, and are read first
			r.widenKeep(42)
			r.wantEachOnceMore()
		},
		"from a copy that lacks the last lines": func(r *rig) {
			r.Append(r.log, r.mixedLines(10))
			r.Append(r.log+".1.gz", agenttest.Gzip(r.Read(r.log)))
			r.Log(r.log, 3)
			r.start()
			r.collectUntil(func() bool { return len(r.events) == 13 })
			r.must(os.Truncate(r.log, 0))
			r.stop()
			r.widenKeep(13)
			r.wantEachOnceMore()
		},
	})
}
