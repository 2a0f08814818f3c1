package logfile_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// line returns a request whose size is n.
func line(n int) string {
	return fmt.Sprintf(`203.0.113.%d - - [02/Jan/2027:13:25:14 +0000] "GET /é/%d.ts HTTP/1.1" 200 %d "-" "VLC"`+"\n", n%200, n%50, n)
}

// numbered returns lines whose sizes are their line numbers.
func numbered(count int) string {
	var log strings.Builder
	for n := range count {
		log.WriteString(line(n + 1))
	}
	return log.String()
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "access.log")
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func gzipped(t *testing.T, content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(content))
	testkit.Must(t, errors.Join(err, w.Close()))
	return out.String()
}

func TestEveryWayOfSavingGivesTheSameEvents(t *testing.T) {
	log := numbered(10_000)
	crlf := strings.ReplaceAll(log, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	testkit.Must(t, err)
	want, _, err := scan(t, logfile.ScanOptions{Path: write(t, log), As: "/log/access.log", Workers: 1})
	if err != nil || len(want) != 10_000 {
		t.Fatalf("got %d events and %v", len(want), err)
	}
	for name, content := range map[string]string{
		"CRLF and a mark":        "\uFEFF" + crlf,
		"no last newline":        strings.TrimSuffix(log, "\n"),
		"zeros after truncation": strings.Repeat("\x00", 1<<20+77) + log,
		"UTF-16":                 utf16,
		"gzip in two members":    gzipped(t, log[:1000]) + gzipped(t, log[1000:]),
		"gzipped UTF-16":         gzipped(t, utf16),
		"zstd":                   string(zstd.EncodeTo(nil, []byte(log))),
	} {
		var consumed int64
		got, tally, err := scan(t, logfile.ScanOptions{
			Path: write(t, content), As: "/log/access.log.2.gz", Workers: 3,
			Progress: func(bytes int64) { consumed += bytes },
		})
		if err != nil || !reflect.DeepEqual(got, want) || tally.Read != 10_000 || consumed != int64(len(content)) {
			t.Errorf("%s: got %d events, %+v and %v after %d of %d bytes", name, len(got), tally, err, consumed, len(content))
		}
	}
}

func TestLineNumbersHoldAmongOddLinesAndChangesOfFormat(t *testing.T) {
	var log strings.Builder
	var kept, unreadable int64
	const lines = 40_000
	for n := 1; n <= lines; n++ {
		part := n / 5000 % 4
		switch {
		case n%5000 == 0:
			log.WriteString([]string{"#Fields: date time c-ip cs-uri-stem sc-status sc-bytes\n", "#Fields: sc-bytes sc-status date time c-ip cs-uri-stem\n"}[part%2])
			continue
		case n%777 == 0:
			log.WriteString("\n")
			continue
		case n == 1 || n == 12_345:
			log.WriteString(strings.Repeat("x", 10<<20) + line(n))
			unreadable++
			continue
		case part == 0:
			log.WriteString(line(n))
		case part == 1:
			fmt.Fprintf(&log, "%d 200 2027-01-02 13:25:14 1.2.3.4 /a.mp4\n", n)
		case part == 2:
			fmt.Fprintf(&log, "2027-01-02 13:25:14 1.2.3.4 /a.mp4 200 %d\n", n)
		default:
			fmt.Fprintf(&log, `{"ts":1798896314,"ip":"1.2.3.4","uri":"/a.mp4","status":200,"size":%d}`+"\n", n)
		}
		kept++
	}
	events, tally, err := scan(t, logfile.ScanOptions{Path: write(t, log.String()), Workers: 4})
	if err != nil || int64(len(events)) != kept || tally.Read != lines || tally.Unreadable != unreadable {
		t.Fatalf("got %d events, %+v and %v; want %d events", len(events), tally, err, kept)
	}
	for _, e := range events {
		if e.Position != uint64(e.Bytes) {
			t.Fatalf("line %d has position %d", e.Bytes, e.Position)
		}
	}
}

func TestCutLastLineIsNoEvent(t *testing.T) {
	cut, _, _ := strings.Cut(line(4000), `0 "-"`)
	events, tally, err := scan(t, logfile.ScanOptions{Path: write(t, numbered(3)+cut), Workers: 4})
	if err != nil || len(events) != 3 || tally.Unreadable != 1 {
		t.Errorf("got %d events, %+v and %v", len(events), tally, err)
	}
}

func TestScanSaysWhatIsWrongWithAFile(t *testing.T) {
	packed := gzipped(t, numbered(5000))
	for content, want := range map[string]string{
		"":                     "",
		"\n# nothing yet\n":    "",
		"hello 1.2.3.4\nworld": "no line is in a known format (not recognised: `",
		packed[:len(packed)/2]: "damaged or still being written",
		"\xfd7zXZ\x00":         "unpack it first",

		strings.ReplaceAll(numbered(3), "\n", "\r"): "bare carriage return",
	} {
		_, _, err := scan(t, logfile.ScanOptions{Path: write(t, content)})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.20q: got %v, want %q", content, err, want)
		}
	}
}

func TestScanStopsWhenTold(t *testing.T) {
	refusal := errors.New("refused")
	options := logfile.ScanOptions{Edge: newEdge(t, edge.Options{}), Path: write(t, numbered(30_000)), Workers: 2}
	if _, err := logfile.Scan(t.Context(), options, func(int, *event.Batch) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("refused batch: got %v", err)
	}
	never := func(int, *event.Batch) error { t.Error("got a batch"); return nil }
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := logfile.Scan(ctx, options, never); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func TestScanCanShowBatchesInOrder(t *testing.T) {
	const lines = 100_000
	var log strings.Builder
	for n := range lines {
		log.WriteString(line(n))
	}
	var next uint64 = 1
	options := logfile.ScanOptions{Path: write(t, log.String()), Workers: 4, InOrder: func(_ int, b *event.Batch) {
		extent := b.Extents()[0]
		if extent.First != next || extent.Last != next+extent.Count-1 {
			t.Errorf("got %+v where line %d was due", extent, next)
		}
		next = extent.Last + 1
	}}
	events, _, err := scan(t, options)
	if err != nil || len(events) != lines || next != lines+1 {
		t.Errorf("got %d events, %d of them in order, and %v", len(events), next-1, err)
	}

	refusal := errors.New("no room")
	options.Edge, options.InOrder = newEdge(t, edge.Options{}), func(int, *event.Batch) {}
	if _, err := logfile.Scan(t.Context(), options, func(int, *event.Batch) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("refused batch: got %v", err)
	}
}
