package edge_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
)

func from(client, agent, forwardedFor string) string {
	return fmt.Sprintf(`%s - - [02/Jan/2027:13:25:14 +0000] "GET /v/a.mp4 HTTP/1.1" 200 5000 "-" "%s" "%s"`, client, agent, forwardedFor)
}

// Viewers are stored for good, so these values must never change.
func TestViewerVectors(t *testing.T) {
	e := newEdge(t, edge.Options{})
	for _, tc := range []struct {
		client, agent string
		want          uint64
	}{
		{"203.0.113.7", "VLC/3.0.20", 0x64117e6bdc988a8c},
		{"::ffff:203.0.113.7", "VLC/3.0.20", 0x64117e6bdc988a8c},
		{"203.0.113.7:5012", "VLC/3.0.20", 0x64117e6bdc988a8c},
		{"203.0.113.7", "-", 0x19669c3473599ed1},
		{"203.0.113.7", "", 0x19669c3473599ed1},
		{"2001:db8:a:4e::b46", "VLC/3.0.20", 0x0d45cc531a0efb95},
		{"[2001:DB8:A:4E:1:2:3:4]:443", "VLC/3.0.20", 0x0d45cc531a0efb95},
		{"203.0.113.7", `a \x22\xC3\xA9\x22`, 0x39d47293be0f444f},
		{"203.0.113.7", `a \"\u00e9\"`, 0x39d47293be0f444f},
		{"DSL7.example.net", "VLC/3.0.20", 0xc989a93b0bb208d6},
		{"unix:", "VLC/3.0.20", 0x676668205b2dffef},
	} {
		if got := keep(t, e.NewReader(), from(tc.client, tc.agent, "-")).Viewer; got != tc.want {
			t.Errorf("%s %s: got %#x, want %#x", tc.client, tc.agent, got, tc.want)
		}
	}
	if got := e.MessageViewer([]byte("u42")); got != 0xda141b727b931fd4 {
		t.Errorf("message viewer: got %#x", got)
	}
}

func TestClientBehindProxies(t *testing.T) {
	reader := newEdge(t, edge.Options{TrustProxy: []string{"192.0.2.0/24, 198.51.100.9"}}).NewReader()
	for _, tc := range []struct{ name, peer, forwardedFor, want string }{
		{"no field", "10.0.0.2", "-", "10.0.0.2"},
		{"loopback proxy", "127.0.0.1", "203.0.113.7", "203.0.113.7"},
		{"IPv6 loopback proxy", "::1", "2001:db8::7", "2001:db8::7"},
		{"proxy by name", "localhost", "203.0.113.7", "203.0.113.7"},
		{"proxy on a socket", "unix:", "203.0.113.7", "203.0.113.7"},
		{"what the viewer claims is ignored", "10.0.0.2", "1.2.3.4, 203.0.113.7, 172.16.0.9", "203.0.113.7"},
		{"untrusted peer", "203.0.113.8", "203.0.113.7", "203.0.113.8"},
		{"trusted range", "192.0.2.200", "203.0.113.7,198.51.100.9", "203.0.113.7"},
		{"beside a trusted address", "198.51.100.10", "203.0.113.7", "198.51.100.10"},
		{"Cloudflare", "172.70.1.1", "203.0.113.7", "203.0.113.7"},
		{"Cloudflare by IPv6", "2606:4700::1", "203.0.113.7", "203.0.113.7"},
		{"a viewer on the local network", "127.0.0.1", "192.168.1.20, 10.0.0.2", "192.168.1.20"},
		{"ports", "10.0.0.2", "203.0.113.7:4711, [fd00::1]:80", "203.0.113.7"},
		{"nothing past junk is believed", "10.0.0.2", "203.0.113.7, unknown", "10.0.0.2"},
		{"another extra field", "10.0.0.2", "0.003", "10.0.0.2"},
		{"the list in place of the client", "1.2.3.4, 203.0.113.7, 10.0.0.9", "-", "203.0.113.7"},
	} {
		got := keep(t, reader, from(tc.peer, "VLC", tc.forwardedFor)).Viewer
		var want event.Event
		if !reader.Beacon(netip.MustParseAddr(tc.want), []byte("/a.mp4"), []byte("VLC"), nil, &want) || got != want.Viewer {
			t.Errorf("%s: the viewer is not %s", tc.name, tc.want)
		}
	}
}

func TestViewersAreToldApart(t *testing.T) {
	const many = 40_000 // more than a reader remembers
	reader := newEdge(t, edge.Options{}).NewReader()
	viewers := map[uint64]int{}
	for i := range 2 * many {
		n := i % many
		viewers[keep(t, reader, from("127.0.0.1", browsers[n%3], fmt.Sprintf("203.0.%d.%d", n/3/256, n/3%256))).Viewer]++
	}
	if len(viewers) != many {
		t.Errorf("got %d viewers, want %d", len(viewers), many)
	}
}

func TestAUserHashesLikeAnApplicationsViewer(t *testing.T) {
	anonymous := keep(t, newEdge(t, edge.Options{}).NewReader(), from("203.0.113.7", "VLC", "-"))
	for _, tc := range []struct {
		field, user, query, want string
		isViewer                 bool
	}{
		{"", "-", "?uid=42", "", false},
		{"", "ada", "?uid=42", "ada", false},
		{"$remote_user", "ada", "", "ada", true},
		{"$arg_uid", "ada", "?uid=4%202", "4 2", true},
		{"$arg_uid", "ada", "", "ada", false},
	} {
		e := newEdge(t, edge.Options{Viewer: tc.field})
		var want uint64
		if tc.want != "" {
			want = e.MessageViewer([]byte(tc.want))
		}
		line := strings.NewReplacer("- - [", "- "+tc.user+" [", ".mp4", ".mp4"+tc.query).Replace(from("203.0.113.7", "VLC", "-"))
		if got := keep(t, e.NewReader(), line); got.User != want || got.UserIsViewer != tc.isViewer || got.Viewer != anonymous.Viewer {
			t.Errorf("%+v: got the user %x (%v) and the viewer %x", tc, got.User, got.UserIsViewer, got.Viewer)
		}
	}
}

func TestADurationIsKeptWhereItIsLogged(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for suffix, want := range map[string]event.Duration{"": 0, " 0.004": event.Brief, " 5400.250": event.DurationOf(5_400_000, false)} {
		if got := keep(t, reader, get("/a.mp4", "-")+suffix).Duration; got != want {
			t.Errorf("with %q: got %d, want %d", suffix, got, want)
		}
	}
}
