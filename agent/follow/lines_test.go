package follow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/viewtally/viewtally/agent/internal/agenttest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func (r *rig) awaitLines(read, unreadable int64) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if got := r.follower.Status().Tally; got.Read != read || got.Unreadable != unreadable {
			return fmt.Errorf("got %+v, want %d lines read and %d unreadable", got, read, unreadable)
		}
		return nil
	})
}

func TestLines(t *testing.T) {
	runCases(t, map[string]func(*rig){
		"one short line leaves at once, and only once": func(r *rig) {
			r.flush = time.Hour
			r.Log(r.log, 1)
			r.start()
			r.awaitAll()
			r.Log(r.log, 20)
			r.awaitLines(21, 0)
			if r.collect(); len(r.events) != 1 {
				r.t.Errorf("%d events did not wait for the flush", len(r.events)-1)
			}
			r.stop()
			r.start()
			r.wantEachOnce()
		},
		"a full batch does not wait": func(r *rig) {
			r.flush = time.Hour
			r.Log(r.log, 1)
			r.start()
			r.awaitAll()
			r.Log(r.log, event.FullRows)
			r.awaitAll()
		},
		"half a line, a restart, the rest": func(r *rig) {
			r.Log(r.log, 3)
			line := agenttest.Line(3)
			cut := strings.Index(line, ` "-"`) - 2 // where it would pass for a line of the common format
			r.Append(r.log, line[:cut])
			r.start()
			r.awaitAll()
			r.stop()
			r.start()
			r.Append(r.log, r.Lines(1)[cut:])
			r.wantEachOnce()
		},
		"rotated without a last newline": func(r *rig) {
			r.Append(r.log, strings.TrimSuffix(r.Lines(3), "\n"))
			r.start()
			r.awaitAll(2)
			r.rename(r.log, r.log+".1")
			r.Log(r.log, 3)
			r.awaitAll()
			r.Compress(r.log + ".1")
			r.wantEachOnce()
		},
		"rotated as one line without a newline": func(r *rig) {
			r.Append(r.log+".1", strings.TrimSuffix(r.Lines(1), "\n"))
			r.start()
			r.wantEachOnce()
		},
		"rotated with a cut line, after a restart": func(r *rig) {
			r.readAndStop()
			line := r.Lines(1)
			r.Append(r.log, line[:strings.Index(line, ` "-"`)-2])
			r.rename(r.log, r.log+".1")
			r.start()
			r.awaitLines(1, 1)
			r.wantEachOnce(10)
		},
		"a 10 MiB line between two good ones": func(r *rig) {
			r.Append(r.log, r.Lines(1)+strings.Repeat("x", 10<<20)+"\n")
			r.start()
			r.awaitLines(2, 1)
			r.Log(r.log, 1)
			r.awaitLines(3, 1)
			r.wantEachOnce()
		},
		"a byte-order mark, CRLF, blank lines and a banner": func(r *rig) {
			r.Append(r.log, "\uFEFFstarting up\r\n\r\n")
			r.start()
			r.awaitLines(2, 1)
			r.Append(r.log, strings.ReplaceAll(r.Lines(5), "\n", "\r\n\r\n"))
			r.awaitLines(12, 1)
			r.awaitNoWarning()
			r.wantEachOnce()
		},
		"UTF-16": func(r *rig) {
			text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(r.Lines(3))
			r.must(err)
			r.Append(r.log, text)
			r.start()
			r.awaitAll()
		},
		"the format changes, and its header outlasts a restart": func(r *rig) {
			w3c := func() string {
				r.Written++
				return fmt.Sprintf("2026-11-02 10:00:00 203.0.113.1 GET /v/a.mp4 200 %d\n", agenttest.SizeOf(r.Written-1))
			}
			r.Append(r.log, r.Lines(2)+"#Fields: date time c-ip cs-method cs-uri-stem sc-status sc-bytes\n"+w3c())
			r.start()
			r.awaitAll()
			r.stop()
			r.Append(r.log, w3c())
			r.start()
			r.wantEachOnce()
		},
		"no line in a known format": func(r *rig) {
			r.Append(r.log, "what a day\n")
			r.start()
			r.awaitWarning(r.log, "what a day", "--format")
			r.Append(r.log, "and another\n")
			r.awaitLines(2, 2)
		},
		"no media among many requests": func(r *rig) {
			r.Append(r.log, strings.ReplaceAll(r.Lines(100), ".ts", ".html"))
			r.start()
			r.awaitWarning(r.log, "access_log off", "--keep")
		},
		"times are the lines' own, in any order": func(r *rig) {
			stamps := []string{"02/Nov/2026:12:00:00 +0000", "01/Jan/2099:00:00:00 +0000", "02/Nov/2026:10:00:00 +0000",
				"25/Oct/2026:02:30:00 +0200", "25/Oct/2026:02:30:00 +0100"}
			for i, stamp := range stamps {
				r.Append(r.log, strings.Replace(r.Lines(1), fmt.Sprintf("02/Nov/2026:10:00:%02d +0000", i), stamp, 1))
			}
			r.start()
			r.awaitAll()
			got := make([]string, len(stamps))
			for id, e := range r.events {
				got[id.position-1] = time.UnixMilli(e.Time).UTC().Format("2006-01-02 15:04")
			}
			if want := []string{"2026-11-02 12:00", "2099-01-01 00:00", "2026-11-02 10:00", "2026-10-25 00:30", "2026-10-25 01:30"}; !slices.Equal(got, want) {
				r.t.Errorf("got %q, want %q", got, want)
			}
		},
	})
}
