package follow_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent/follow"
	"github.com/viewtally/viewtally/agent/internal/agenttest"
	"github.com/viewtally/viewtally/internal/event"
)

// readAndStop leaves the follower stopped at the end of a short log.
func (r *rig) readAndStop() {
	r.Log(r.log, 10)
	r.start()
	r.awaitAll()
	r.stop()
}

func renamedWhileStopped(suffix string) func(*rig) {
	return func(r *rig) {
		r.readAndStop()
		r.Log(r.log, 10)
		r.rename(r.log, r.log+suffix)
		r.Log(r.log, 30)
		r.start()
		r.wantEachOnce()
	}
}

func TestRenaming(t *testing.T) {
	runCases(t, map[string]func(*rig){
		"to a number while stopped": renamedWhileStopped(".1"),
		"to a date while stopped":   renamedWhileStopped("-20261102"),
		"the server keeps writing to the renamed file": func(r *rig) {
			r.Log(r.log, 5)
			r.start()
			r.awaitAll()
			r.rename(r.log, r.log+".1")
			r.Log(r.log, 5)
			r.Log(r.log+".1", 5)
			r.awaitAll()
			r.awaitOpen(1) // it has long been taken for finished
			r.Log(r.log+".1", 5)
			r.wantEachOnce()
		},
		"to another folder, and still written": func(r *rig) {
			r.Log(r.log, 5)
			r.start()
			r.awaitAll()
			away := filepath.Join(r.t.TempDir(), "old")
			r.rename(r.log, away)
			r.Log(r.log, 5)
			r.awaitAll()
			r.Log(away, 5)
			r.wantEachOnce()
		},
		"to another name that the glob matches": func(r *rig) {
			r.patterns = []string{r.log + "*"}
			r.readAndStop()
			r.Log(r.log, 5)
			r.rename(r.log, r.log+".old")
			r.start()
			r.wantEachOnce()
		},
		"under a glob, with no new log yet": func(r *rig) {
			r.patterns = []string{filepath.Join(r.dir, "*.log")}
			r.readAndStop()
			r.Log(r.log, 5)
			r.rename(r.log, r.log+".1")
			r.start()
			r.wantEachOnce()
		},
		"twenty times under load, old files deleted": func(r *rig) {
			r.start()
			for i := range 20 {
				r.Log(r.log, 500)
				r.rename(r.log, r.log+".1")
				r.Log(r.log+".1", 10)
				r.Log(r.log, 1)
				r.awaitAll()
				if r.Log(r.log+".1", 100); i%2 == 0 {
					r.must(os.Remove(r.log + ".1"))
				}
			}
			r.awaitAll()
			r.must(os.Remove(r.log + ".1"))
			r.awaitOpen(1)
			r.awaitNoWarning()
			r.wantEachOnce()
		},
		"and deleted while the spool is full": func(r *rig) {
			r.startLagging()
			r.rename(r.log, r.log+".1")
			r.Log(r.log, 10)
			r.awaitOpen(2)
			r.must(os.Remove(r.log + ".1"))
			r.must(os.Remove(r.log))
			r.wantEachOnce()
		},
		"a link's target": func(r *rig) {
			target := filepath.Join(r.t.TempDir(), "0.log")
			r.must(os.Symlink(target, r.log))
			r.readAndStop()
			r.Log(r.log, 5)
			r.rename(target, target+".20261102-100000")
			r.Log(r.log, 5)
			r.start()
			r.wantEachOnce()
		},
	})
}

func TestCopyTruncate(t *testing.T) {
	runCases(t, map[string]func(*rig){
		"while running": func(r *rig) {
			r.start()
			for i := range 5 {
				r.Log(r.log, 20)
				r.awaitAll()
				r.Log(r.log, 20)
				r.CopyTruncate(r.log, fmt.Sprint(r.log, ".", i+1))
			}
			r.wantEachOnce()
			r.awaitNoWarning()
		},
		"while lagging": func(r *rig) {
			r.startLagging()
			r.CopyTruncate(r.log, r.log+".1")
			r.Log(r.log, (2*follow.BatchesAtOnce+2)*event.FullRows)
			r.wantEachOnce()
		},
		"while stopped, until the new file is longer than the old": func(r *rig) {
			r.readAndStop()
			r.Log(r.log, 5)
			r.CopyTruncate(r.log, r.log+".1")
			r.Log(r.log, 50)
			r.start()
			r.wantEachOnce()
		},
		"with lines read between the copy and the truncation": func(r *rig) {
			r.Log(r.log, 10)
			r.start()
			r.Append(r.log+".1", r.Read(r.log))
			r.Log(r.log, 10)
			r.awaitAll()
			r.must(os.Truncate(r.log, 0))
			r.Log(r.log, 3)
			r.wantEachOnce()
		},
		"under a server that keeps its offset": func(r *rig) {
			r.Log(r.log, 5000)
			r.start()
			r.awaitAll()
			size := int64(len(r.Read(r.log)))
			r.CopyTruncate(r.log, r.log+".1")
			r.must(os.Truncate(r.log, size))
			r.Log(r.log, 10)
			r.wantEachOnce()
		},
	})
}

func TestCompression(t *testing.T) {
	runCases(t, map[string]func(*rig){
		"of a part-read log while stopped": func(r *rig) {
			r.readAndStop()
			r.Log(r.log, 40_000)
			r.rename(r.log, r.log+".1")
			r.Compress(r.log + ".1")
			r.start()
			r.wantEachOnce()
		},
		"that is still under way": func(r *rig) {
			r.readAndStop()
			r.Log(r.log, 20_000)
			packed := agenttest.Gzip(r.Read(r.log))
			r.must(os.Remove(r.log))
			r.Append(r.log+".1.gz", packed[:len(packed)/2])
			r.start()
			r.collectUntil(func() bool { return len(r.events) > 100 })
			r.Append(r.log+".1.gz", packed[len(packed)/2:])
			r.wantEachOnce()
		},
		"of old logs that were never seen": func(r *rig) {
			for i := range 3 {
				r.Append(fmt.Sprint(r.log, ".", 3-i, ".gz"), agenttest.Gzip(r.Lines(100)))
			}
			r.Log(r.log, 10)
			r.start()
			r.wantEachOnce()
		},
		"that was cut off for good": func(r *rig) {
			packed := agenttest.Gzip(r.Lines(1000))
			r.Append(r.log+".1.gz", packed[:len(packed)/2])
			r.must(os.Chtimes(r.log+".1.gz", time.Time{}, time.Now().Add(-time.Hour)))
			r.start()
			r.awaitWarning("access.log.1.gz cannot be unpacked")
		},
	})
}

func TestReplacement(t *testing.T) {
	runCases(t, map[string]func(*rig){
		"a new file with the name and inode of the old": func(r *rig) {
			r.readAndStop()
			r.must(os.WriteFile(r.log, []byte(r.Lines(10)), 0o644))
			r.start()
			r.wantEachOnce()
		},
		"the same text written again adds nothing": func(r *rig) {
			r.readAndStop()
			text := r.Read(r.log)
			r.must(os.WriteFile(r.log, []byte(text[:len(text)/2]), 0o644))
			r.start()
			r.awaitOpen(1)
			r.Append(r.log, text[len(text)/2:]+r.Lines(3))
			r.wantEachOnce()
		},
		"a new log that opens with the same line": func(r *rig) {
			const probe = `127.0.0.1 - - [02/Nov/2026:10:00:00 +0000] "GET /health HTTP/1.1" 200 2 "-" "probe"` + "\n"
			r.Append(r.log, probe)
			r.readAndStop()
			r.rename(r.log, r.log+".1")
			r.Append(r.log, probe+r.Lines(3))
			r.start()
			r.wantEachOnce()
		},
		"a log that lost its end and grew again": func(r *rig) {
			r.readAndStop()
			r.must(os.Truncate(r.log, int64(len(agenttest.Line(0)))))
			r.Log(r.log, 20)
			r.start()
			r.collectUntil(func() bool { return len(r.events) > r.Written })
			r.stop()
			if len(r.events) != r.Written+1 { // the one line that both versions have
				r.t.Errorf("got %d events for %d requests", len(r.events), r.Written)
			}
		},
		"a log that lost more than it has grown since": func(r *rig) {
			r.readAndStop()
			r.must(os.Truncate(r.log, int64(strings.Index(r.Read(r.log), agenttest.Line(8)))))
			r.Log(r.log, 1)
			r.start()
			r.collectUntil(func() bool { return len(r.events) == 10+9 }) // the hub drops the 8 that it has
		},
		"an edited log is no cause for a warning": func(r *rig) {
			r.Log(r.log, 10)
			r.start()
			r.awaitAll()
			before := r.spool.Marks()
			r.Append(r.log+".new", strings.Replace(r.Read(r.log), "seg5", "segment5", 1))
			r.rename(r.log+".new", r.log)
			r.collectUntil(func() bool { // until the old source is forgotten
				marks := r.spool.Marks()
				maps.DeleteFunc(marks, func(key string, _ []byte) bool { return before[key] == nil })
				return len(r.events) == 20 && len(marks) == 0
			})
			if warnings := r.board.Warnings(); len(warnings) > 0 {
				r.t.Errorf("got the warnings %q", warnings)
			}
		},
	})
}

func TestAbsence(t *testing.T) {
	runCases(t, map[string]func(*rig){
		"deleted while stopped": func(r *rig) {
			r.readAndStop()
			r.Log(r.log, 2)
			r.must(os.Remove(r.log))
			r.Log(r.log, 5)
			r.start()
			r.awaitWarning("lines may have been missed", r.log, "10 lines")
			r.wantEachOnce(10, 11)
		},
		"emptied while lagging": func(r *rig) {
			r.startLagging()
			r.must(os.Truncate(r.log, 0))
			r.collectUntil(func() bool { return len(r.events) > (follow.BatchesAtOnce+2)*event.FullRows })
			r.awaitWarning("lines were missed", r.log)
		},
		"not there yet": func(r *rig) {
			r.log = filepath.Join(r.dir, "later", "access.log")
			r.patterns = []string{r.log}
			r.start()
			r.awaitWarning(r.log, "does not exist", "check the path")
			r.must(os.Mkdir(filepath.Dir(r.log), 0o755))
			r.Log(r.log, 5)
			r.awaitNoWarning()
			r.wantEachOnce()
		},
		"no match yet": func(r *rig) {
			r.patterns = []string{filepath.Join(r.dir, "**", "*.log")}
			r.start()
			r.awaitWarning("no file matches")
			r.Log(r.log, 5)
			r.Log(filepath.Join(r.dir, "other.log"), 5)
			r.awaitNoWarning()
			r.wantEachOnce()
		},
		"unreadable for a while": func(r *rig) {
			r.readAndStop()
			r.Log(r.log, 5)
			mend, remedy := r.deny()
			r.start()
			r.awaitWarning(r.log, "cannot be read", remedy)
			mend()
			r.awaitNoWarning()
			r.wantEachOnce()
		},
		"a rotated path has no siblings": func(r *rig) {
			r.Log(r.log+".2", 1)
			r.Log(r.log, 1)
			r.log += ".1"
			r.patterns = []string{r.log}
			r.Log(r.log, 5)
			r.start()
			r.wantEachOnce(0, 1)
		},
	})
}

// deny makes the log unreadable, and says what a warning should advise.
func (r *rig) deny() (mend func(), remedy string) {
	if os.Geteuid() != 0 {
		r.must(os.Chmod(r.log, 0))
		return func() { r.must(os.Chmod(r.log, 0o644)) }, "run as a user who may read it"
	}
	// Root may read anything but a link to itself.
	hidden := filepath.Join(r.t.TempDir(), "hidden")
	r.rename(r.log, hidden)
	r.must(os.Symlink(r.log, r.log))
	return func() { r.rename(hidden, r.log) }, "tried again"
}
