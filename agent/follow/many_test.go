package follow_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/testkit"
)

// awaitOnDisk waits until a crash would leave so many unsent events in the spool.
func (r *rig) awaitOnDisk(events int64) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		dir := r.t.TempDir()
		r.must(os.CopyFS(dir, os.DirFS(r.spoolDir)))
		copied, err := spool.Open(spool.Options{Dir: dir, Max: r.spoolMax, Board: notice.NewBoard(slog.New(slog.DiscardHandler))})
		r.must(err)
		defer copied.Close()
		if got := copied.Usage().Backlog; got != events {
			return fmt.Errorf("the files hold %d events, want %d", got, events)
		}
		return nil
	})
}

// heldUntil leaves some events held, and has their file go. No timer writes this rig's spool.
func heldUntil(remove func(path string) error) func(*rig) {
	return func(r *rig) {
		r.Log(r.log, 1)
		r.start()
		r.awaitOnDisk(1)
		r.Log(r.log, 5)
		r.awaitLines(6, 0)
		r.must(remove(r.log))
		r.awaitOnDisk(6)
	}
}

func TestEventsAreWrittenWhenTheirLogGoes(t *testing.T) {
	runCases(t, map[string]func(*rig){
		"deleted":    heldUntil(os.Remove),
		"emptied":    heldUntil(func(path string) error { return os.Truncate(path, 0) }),
		"moved away": heldUntil(func(path string) error { return os.Rename(path, path+"-away") }),
	})
}

func TestManyQuietLogsAreWrittenAndRotated(t *testing.T) {
	t.Parallel()
	const logs = 300
	r := newRig(t)
	r.patterns = []string{filepath.Join(r.dir, "*.log")}
	path := func(n int) string { return filepath.Join(r.dir, fmt.Sprint("site", n, ".log")) }
	for n := range logs {
		r.Log(path(n), 2)
	}
	r.start()
	r.awaitAll()
	for n := 0; n < logs; n += 37 {
		r.Log(path(n), 1)
		r.awaitAll()
	}
	for n := range logs {
		r.Log(path(n), 1)
		r.rename(path(n), path(n)+".1")
		r.Log(path(n), 1)
	}
	r.awaitAll()
	for n := range logs {
		r.Log(path(n), 1)
		r.must(os.Remove(path(n) + ".1"))
	}
	r.wantEachOnce()
	r.awaitNoWarning()
}
