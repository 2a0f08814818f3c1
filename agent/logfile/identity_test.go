package logfile_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestBasePath(t *testing.T) {
	for want, names := range map[string]string{
		"access.log": `access.log access.log.1 access.log.12.gz access.log.zst access.log-20261102 access.log-20261102.gz
			access.log.2026-11-02 access.log-2026110213 access.log-20261102-1793577600 access.log.1793577600 access.log-20261102.1
			access-2026-11-02T10-00-00.000.log.gz access-2026-11-02T10-00-00.000-size.log access.1.log access-20261102.log.1.gz`,
		"3f2a-json.log":  "3f2a-json.log.1 3f2a-json.log.2.gz",
		"0.log":          "0.log 0.log.20261102-120000.gz",
		"edge1.log":      "edge1.log edge1.log.1",
		"edge-1.log":     "edge-1.log",
		"access_log-443": "access_log-443 access_log-443.1",
		"10.0.0.1.log":   "10.0.0.1.log",
		"u_ex261102.log": "u_ex261102.log",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := logfile.BasePath("/var/log.1/../log.2/" + name); got != "/var/log.2/"+want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
	if got := logfile.BasePath("access.log.1"); !filepath.IsAbs(got) {
		t.Errorf("got %s, which is not absolute", got)
	}
}

func TestIdentity(t *testing.T) {
	const path, banner = "/log/access.log", "# started\nhello\n"
	plain := newEdge(t, edge.Options{})
	identify := func(e *edge.Edge, content, path, salt string) (source event.Source) {
		id := logfile.NewIdentity(e, path, salt)
		for line := range strings.Lines(content) {
			if source, known := id.Add([]byte(strings.TrimSuffix(line, "\n"))); known {
				return source
			}
		}
		return source
	}
	log := banner + line(1)
	source := identify(plain, log, path, "")
	// Sources are stored for good: a change here counts every log again.
	if got := source.String(); got != "c86f1fc2b6b3680b6c1291673f312c2d" {
		t.Errorf("got source %s", got)
	}
	otherKey, err := edge.New(edge.Options{}, nil)
	testkit.Must(t, err)
	for name, tc := range map[string]struct {
		source        event.Source
		same, content bool
	}{
		"grown":            {identify(plain, log+line(2), path, ""), true, true},
		"rotated":          {identify(plain, log, path+".2.gz", ""), true, true},
		"saved on Windows": {identify(plain, "\uFEFF"+strings.ReplaceAll(log, "\n", "\r\n"), path, ""), true, true},
		"no last newline":  {identify(plain, strings.TrimSpace(log), path, ""), true, true},
		"filtered":         {identify(newEdge(t, edge.Options{Drop: []string{"."}}), log+line(2), path, ""), true, true},
		"copied elsewhere": {identify(plain, log, "/tmp/access.log", ""), false, true},
		"another request":  {identify(plain, banner+line(2), path, ""), false, false},
		"a line further":   {identify(plain, "\n"+log, path, ""), false, false},
		"salted":           {identify(plain, log, path, "again"), false, false},
		"another key":      {identify(otherKey, log, path, ""), false, false},
	} {
		if (tc.source == source) != tc.same || tc.source.SameContent(source) != tc.content {
			t.Errorf("%s: got %s beside %s", name, tc.source, source)
		}
	}

	events, _, err := scan(t, logfile.ScanOptions{Path: write(t, log), As: path})
	testkit.Must(t, err)
	if events[0].Source != source {
		t.Errorf("Scan gave the source %s", events[0].Source)
	}
}

func TestALogIsNamedByItsPathAlone(t *testing.T) {
	name := func(content, path, salt string) uint32 {
		events, _, err := scan(t, logfile.ScanOptions{Path: write(t, content), As: path, Salt: salt})
		testkit.Must(t, err)
		return events[0].Log
	}
	// Names are stored for good.
	if got := name(line(1), "/log/access.log", ""); got != 317557634 || name(line(2), "/log/access.log.2.gz", "") != got {
		t.Errorf("got %d, or another name after rotation", got)
	}
	if name(line(1), "/log/access.log", "again") != 0 {
		t.Error("a log that is to count again has a name")
	}
	if name(line(1), logfile.Stdin, "") == name(line(2), logfile.Stdin, "") {
		t.Error("two pipes have one name")
	}
}
