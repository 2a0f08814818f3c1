package edge_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// countryDatabase returns a MaxMind DB in which 128.0.0.0/1 is in one country.
func countryDatabase(country string) []byte {
	text := func(s string) string { return string([]byte{0x40 | byte(len(s))}) + s }
	return []byte(strings.Join([]string{
		"\x00\x00\x01\x00\x00\x11", // one node: nothing on the left, the first record on the right
		strings.Repeat("\x00", 16),
		"\xe1", text("country"), "\xe1", text("iso_code"), text(country),
		"\xab\xcd\xefMaxMind.com\xe4",
		text("node_count"), "\xc1\x01", text("record_size"), "\xa1\x18",
		text("ip_version"), "\xa1\x04", text("binary_format_major_version"), "\xa1\x02",
	}, ""))
}

func TestCountryIsThatOfTheViewer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "countries.mmdb")
	testkit.Must(t, os.WriteFile(path, countryDatabase("NO"), 0o600))
	reader := newEdge(t, edge.Options{GeoIP: path}).NewReader()
	for _, tc := range []struct{ peer, forwardedFor, want string }{
		{"203.0.113.7", "-", "NO"},
		{"10.0.0.2", "203.0.113.7", "NO"},
		{"192.168.0.2", "8.8.8.8", ""},
		{"2001:db8::1", "-", ""},
	} {
		if got := keep(t, reader, from(tc.peer, "VLC", tc.forwardedFor)).Country; string(got) != tc.want {
			t.Errorf("%s for %s: got %q, want %q", tc.peer, tc.forwardedFor, got, tc.want)
		}
	}
}

func TestANewCountryDatabaseIsTakenUpOnceItIsWhole(t *testing.T) {
	for name, scratch := range map[string]string{"copied": t.TempDir(), "in memory": filepath.Join(t.TempDir(), "absent")} {
		path := filepath.Join(t.TempDir(), "countries.mmdb")
		t.Setenv("TMPDIR", scratch)
		synctest.Test(t, func(t *testing.T) {
			write := func(path string, data []byte) {
				testkit.Must(t, os.WriteFile(path, data, 0o600))
				testkit.Must(t, os.Chtimes(path, time.Now(), time.Now()))
			}
			write(path, countryDatabase("NO"))
			e := newEdge(t, edge.Options{GeoIP: path})
			lines, beacons := e.NewReader(), e.NewReader()
			check := func(step, want string) {
				time.Sleep(time.Minute)
				lines.TakeTally()
				logged := keep(t, lines, from("203.0.113.7", "VLC", "-"))
				var beacon event.Event
				beacons.Beacon(netip.MustParseAddr("203.0.113.7"), []byte("/a.mp4"), nil, nil, &beacon)
				if string(logged.Country) != want || string(beacon.Country) != want {
					t.Errorf("%s, %s: got %s and %s, want %s", name, step, logged.Country, beacon.Country, want)
				}
			}
			check("at first", "NO")
			write(path, nil)
			check("emptied", "NO")
			write(path, countryDatabase("SE")[:40])
			check("half written", "NO")
			write(path, countryDatabase("SE"))
			check("overwritten", "SE")
			testkit.Must(t, os.Remove(path))
			check("removed", "SE")
			write(path+".new", countryDatabase("FI"))
			testkit.Must(t, os.Rename(path+".new", path))
			check("renamed into place", "FI")
		})
		if left, _ := os.ReadDir(scratch); len(left) > 0 {
			t.Errorf("%s: %s was left behind", name, left[0].Name())
		}
	}
}
