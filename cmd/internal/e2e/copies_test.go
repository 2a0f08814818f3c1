package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

// A history is what one server has logged so far, whatever has become of its files.
type history struct {
	*site
	lines   []string
	written int
}

func newHistory(t *testing.T) *history {
	var log strings.Builder
	_, err := audience.Write(audience.Options{Lines: 30_000, Videos: 300, Hours: 6}, &log)
	testkit.Must(t, err)
	return &history{site: newSite(t), lines: slices.Collect(strings.Lines(log.String()))}
}

// next returns the next lines that the server writes.
func (h *history) next(n int) []string {
	h.written += n
	return h.lines[h.written-n : h.written]
}

// put replaces a file in one step, as sed and mv do, and compresses it if its name says so.
func (s *site) put(name string, lines ...[]string) string {
	s.t.Helper()
	content := []byte(strings.Join(slices.Concat(lines...), ""))
	if strings.HasSuffix(name, ".gz") {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(content)
		testkit.Must(s.t, errors.Join(err, packer.Close()))
		content = packed.Bytes()
	}
	path, scratch := s.Path(name), s.Path("scratch")
	testkit.Must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Must(s.t, errors.Join(os.WriteFile(scratch, content, 0o600), os.Rename(scratch, path)))
	return path
}

// truth counts all lines written, as one file.
func (h *history) truth() (figures []audience.Figures) {
	h.t.Helper()
	for _, row := range ask[api.Top](h.site, "report", "--limit", "0", h.put("whole", h.lines[:h.written])).Videos {
		figures = append(figures, audience.Figures{
			Video: row.Video, Views: row.Views, Viewers: row.Viewers, Requests: row.Requests, Bytes: row.Bytes,
		})
	}
	return figures
}

// awaitRepeats waits until the hub has been sent so many events that it had already.
func (s *site) awaitRepeats(least int64) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		if repeats := ask[api.Status](s, "status").Stream.Repeats; repeats < least {
			return fmt.Errorf("%d of %d repeats have come", repeats, least)
		}
		return nil
	})
}

var lastOfAddress = regexp.MustCompile(`^(\S+[.:])[0-9a-f]+ `)

func anonymised(lines []string) (hidden []string) {
	for _, line := range lines {
		hidden = append(hidden, lastOfAddress.ReplaceAllString(line, "${1}0 "))
	}
	return hidden
}

// Each action leaves new lines at the end of its file, so the right figures show that the file was read.
func TestHousekeepingAddsOnlyNewRequests(t *testing.T) {
	h := newHistory(t)
	hub := h.hub("--batch-every", "0")
	rotated, live := h.next(8000), h.next(8000)
	h.put("logs/access.log.1", rotated)
	h.put("logs/access.log", live)
	patterns := []string{h.Path("logs/access.log*"), h.Path("logs/**/*.gz")}
	agent := h.agent("edge", patterns...)
	h.wantTruth(h.truth())

	t.Log("the addresses are anonymised")
	events := ask[api.Status](h.site, "status").Stream.Events
	h.put("logs/access.log.1", anonymised(rotated))
	h.awaitRepeats(ask[api.Top](h.site, "report", h.Path("logs/access.log.1")).Total.Requests)
	h.wantTruth(h.truth())
	if now := ask[api.Status](h.site, "status").Stream.Events; now != events {
		t.Errorf("the hub had %d events, and has %d", events, now)
	}

	for _, action := range []struct {
		name, file string
		edit       func() []string
	}{
		{"a line is deleted", "access.log", func() []string { return slices.Concat(live[:4999], live[5000:]) }},
		{"it is trimmed", "access.log", func() []string { return live[3000:] }},
		{"it is copied", "access.log.bak", func() []string { return live }},
		{"it is moved and compressed", "old/access.log.gz", func() []string { return live }},
	} {
		t.Log(action.name)
		live = slices.Concat(action.edit(), h.next(500))
		h.put("logs/"+action.file, live)
		h.wantTruth(h.truth())
	}

	t.Log("the hub is killed, and the agent starts under another name with a fresh spool")
	agent.Kill()
	hub.Kill()
	testkit.Must(t, errors.Join(hub.Start(), h.AwaitHub(t.Context(), hub)))
	h.put("logs/access.log", live, h.next(500))
	h.agent("container", patterns...)
	h.awaitRepeats(events)
	h.wantTruth(h.truth())
}

func TestAnImportedLogCanBeFollowed(t *testing.T) {
	h := newHistory(t)
	h.hub("--batch-every", "0")
	lines := h.next(20_000)
	h.run("import", h.put("access.log", lines))
	h.agent("edge", h.put("access.log", lines, h.next(500)))
	h.wantTruth(h.truth())
}

func TestARetractionOutlastsAnEdit(t *testing.T) {
	h := newHistory(t)
	h.hub("--batch-every", "0")
	lines := h.next(20_000)
	log := h.put("access.log", lines)
	h.agent("edge", log)
	truth := h.truth()
	h.wantTruth(truth)
	h.run("retract", "--video", truth[0].Video, "--reason", "fake", "--yes")

	h.put("access.log", lines[:4999], lines[5000:])
	h.awaitRepeats(rig.Requests(truth) - 1)
	h.run("import", h.put("copy.gz", anonymised(lines)))
	h.wantTruth(truth[1:])

	h.run("import", "--again", log)
	h.run("batch", "run")
	if views := viewsByVideo(ask[api.Top](h.site, "top"))[truth[0].Video]; views != truth[0].Views {
		t.Errorf("after --again the video has %d views, want %d", views, truth[0].Views)
	}
}

func TestAReportCountsEachRequestOnce(t *testing.T) {
	h := newHistory(t)
	a, b, c := h.next(10_000), h.next(10_000), h.next(10_000)
	truth := h.truth()
	for name, files := range map[string][][]string{
		"rotated":                {c, b, a},
		"overlapping at an edge": {slices.Concat(b[9950:], c), b, slices.Concat(a, b[:50])},
		"with an excerpt":        {b[3000:4000], slices.Concat(a, b, c)},
		"joined out of order":    {a, slices.Concat(c, b, a)},
	} {
		args := []string{"report", "--limit", "0"}
		for i, lines := range files {
			args = append(args, h.put(fmt.Sprintf("%s/access.log.%d", name, i), lines))
		}
		if err := rig.Compare(ask[api.Top](h.site, args...), truth); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTwoServersOfOneStreamBothCount(t *testing.T) {
	s := newSite(t)
	const request = `%s - - [02/Nov/2026:10:%02d:%02d +0000] "GET %s HTTP/1.1" 200 5000 "-" "Mozilla/5.0"` + "\n"
	var logs []string
	for server := range 2 {
		lines := slices.Repeat([]string{fmt.Sprintf(request, "10.0.0.1", 0, 0, "/healthz")}, 3)
		for second := range 600 {
			for _, viewer := range []int{1, 2, 2} { // one asks twice
				address := fmt.Sprintf("203.0.%d.%d", server, viewer)
				lines = append(lines, fmt.Sprintf(request, address, second/60, second%60, fmt.Sprintf("/live/seg%d.ts", second)))
			}
		}
		logs = append(logs, s.put(fmt.Sprintf("server%d/access.log", server), lines))
	}
	truth := []audience.Figures{{Video: "/live", Views: 4, Viewers: 4, Requests: 3600, Bytes: 3600 * 5000}}
	testkit.Must(t, rig.Compare(ask[api.Top](s, "report", logs[0], logs[1]), truth))

	s.hub("--batch-every", "0")
	for server, log := range logs {
		s.run("import", "--as", fmt.Sprint("edge", server), "--path", "/var/log/nginx/access.log", log)
	}
	s.wantTruth(truth)
}
