package edge_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
)

func get(target, referrer string) string {
	return fmt.Sprintf(`203.0.113.7 - - [02/Jan/2027:13:25:14 +0000] "GET %s HTTP/1.1" 200 5000 "%s" "VLC"`, target, referrer)
}

func TestOutcomes(t *testing.T) {
	good := get("/v/a.mp4", "-")
	for _, tc := range []struct {
		line string
		want edge.Outcome
		why  string
	}{
		{good, edge.Kept, ""},
		{"\uFEFF" + good + "\r", edge.Kept, ""},
		{get("/v/A.MP4", "-"), edge.Kept, ""},
		{strings.Replace(good, " 200 ", " 404 ", 1), edge.Kept, ""},
		{strings.Replace(good, "2027", "2099", 1), edge.Kept, ""},
		{get("/index.html?file=a.mp4", "-"), edge.Skipped, "not media"},
		{get("*", "-"), edge.Skipped, "not media"},
		{get("example.com:443", "-"), edge.Skipped, "not media"},
		{get("/"+strings.Repeat("a", event.MaxText)+".mp4", "-"), edge.Skipped, "longer than 4,096"},
		{" \r", edge.Blank, "blank"},
		{"# rotated", edge.Blank, "comment"},
		{strings.Replace(good, "GET /v/a.mp4 HTTP/1.1", `\x16\x03\x01`, 1), edge.Blank, "no valid request"},
		{strings.Replace(good, "2027", "1969", 1), edge.Unreadable, "before 1970"},
		{strings.Replace(good, "2027", "3000", 1), edge.Unreadable, "after 2999"},
		{good + strings.Repeat(" ", edge.MaxLine), edge.Unreadable, "64 KiB"},
		{"Welcome to the server", edge.Unreadable, "not recognised"},
	} {
		reader := newEdge(t, edge.Options{}).NewReader()
		got := reader.Line([]byte(tc.line), new(event.Event))
		if got != tc.want || !strings.Contains(reader.Why(), tc.why) || (tc.why == "") != (reader.Why() == "") {
			t.Errorf("%.120q: got %d (%s), want %d (%s)", tc.line, got, reader.Why(), tc.want, tc.why)
		}
	}
}

func TestWhatLeavesTheEdge(t *testing.T) {
	stream := edge.Options{Keep: []string{"^/stream$", "^/v/"}, KeepParams: []string{"v", "id"}}
	for _, tc := range []struct {
		options          edge.Options
		target, referrer string
		want             string // kind, host, path, params, referrer and CMCD; empty if skipped
	}{
		{target: "/v/a.mp4?token=s3cret#t=10", want: "0||/v/a.mp4|||"},
		{target: "/v/a.mp4#t=10?x", want: "0||/v/a.mp4|||"},
		{target: `/v/caf\xC3\xA9%20x y.mp4`, want: "0||/v/café%20x y.mp4|||"},
		{target: "HTTP://user:pw@Videos.Example.com.:8080/a.mp4?x=/b", want: "0|videos.example.com|/a.mp4|||"},
		{target: "/a.mp4", referrer: "https://News.example.org:8443/a?b", want: "0||/a.mp4||news.example.org|"},
		{target: "/a.mp4", referrer: "https://example.org?user=1", want: "0||/a.mp4||example.org|"},
		{target: "/a.mp4", referrer: "android-app://com.google.android.gm/", want: "0||/a.mp4||com.google.android.gm|"},
		{target: "/a.mp4", referrer: "/local?u=http://secret", want: "0||/a.mp4|||"},
		{target: "http://203.0.113.7/a.mp4", referrer: "http://203.0.113.7:81/", want: "0||/a.mp4||ip-address|"},
		{target: "http://[2001:db8::7]/a.mp4", referrer: "http://[2001:db8::a]/", want: "0||/a.mp4||ip-address|"},
		{options: edge.Options{Host: "https://CDN.example.com/"}, target: "/a.mp4", want: "0|cdn.example.com|/a.mp4|||"},
		{options: edge.Options{Host: "cdn.example.com"}, target: "http://b.example/a.mp4", want: "0|b.example|/a.mp4|||"},
		{target: "/a.ts?t=1&CMCD=br%3D%28121%3Bv+32%3Ba%29%2Cnor%3D%22b.ts%3Ft%22%2Csid%3D%22s%22%2Csta%3Dp", want: "0||/a.ts|||br=(121;v 32;a),sta=p"},
		{options: stream, target: "/stream?v=2&token=x&uid=9&id=4%202", want: "1||/stream|id=4%202&v=2||"},
		{options: stream, target: "/v/master.m3u8", want: "0||/v/master.m3u8|||"},
		{options: stream, target: "/stream.html"},
		{options: edge.Options{Drop: []string{"^/ads/"}}, target: "/ads/a.mp4"},
		{options: edge.Options{Drop: []string{"^/my ads/"}}, target: "/my%20ads/a.mp4"},
		{options: edge.Options{Redact: []string{"[0-9a-f]{8}"}}, target: "/0123abcd/a/4567cdef.mp4", want: "0||/REDACTED/a/REDACTED.mp4|||"},
		{options: edge.Options{Redact: []string{"^/t/(([^/]+))/(x)?"}}, target: "/t/s3cretkey/a.ts?CMCD=cid%3D%22/t/s3cretkey/%22", want: `0||/t/REDACTED/a.ts|||cid="/t/REDACTED/"`},
		{options: edge.Options{Redact: []string{"key.*"}}, target: "/a/key1.mp4", want: "1||/a/REDACTED|||"},
	} {
		reader := newEdge(t, tc.options).NewReader()
		var logged, beacon event.Event
		texts := func(e event.Event) []byte {
			return bytes.Join([][]byte{e.Host, e.Path, e.Params, e.Referrer, e.CMCD}, []byte("|"))
		}
		var got string
		if reader.Line([]byte(get(tc.target, tc.referrer)), &logged) == edge.Kept {
			got = fmt.Sprintf("%d|%s", logged.Kind, texts(logged))
		}
		if got != tc.want {
			t.Errorf("%s from %q: got %q, want %q", tc.target, tc.referrer, got, tc.want)
		}
		url := strings.ReplaceAll(tc.target, `\xC3\xA9`, "é")
		kept := reader.Beacon(netip.MustParseAddr("203.0.113.7"), []byte(url), []byte("VLC"), []byte(tc.referrer), &beacon)
		if kept != (tc.want != "") || kept && (string(texts(beacon)) != tc.want[2:] || beacon.Viewer != logged.Viewer || beacon.Kind != event.Beacon) {
			t.Errorf("beacon for %s: got %s, want %q", url, show(beacon), tc.want)
		}
	}
}

func TestLastLineCountsOnlyIfWhole(t *testing.T) {
	line := from("10.0.0.2", "VLC", "203.0.113.7")
	for length := 1; length <= len(line); length++ {
		reader := newEdge(t, edge.Options{}).NewReader()
		keep(t, reader, line)
		if got := reader.LastLine([]byte(line[:length]), new(event.Event)); (got == edge.Kept) != (length == len(line)) {
			t.Errorf("%s: got outcome %d", line[:length], got)
		}
	}
}

func TestBadOptionsNameFlagAndRemedy(t *testing.T) {
	for want, options := range map[string]edge.Options{
		`--format: "combind" is neither an nginx log_format nor a known name; did you mean "combined"?`: {Format: "combind"},

		"--keep takes a regular expression": {Keep: []string{"*.bin"}},
		"--drop: the pattern is empty":      {Drop: []string{""}},
		"--redact takes a regular":          {Redact: []string{"("}},
		"--keep-param: give the":            {KeepParams: []string{"?id="}},
		`--trust-proxy: "cdn" is not`:       {TrustProxy: []string{"cdn"}},
		`--host: "a b" is not`:              {Host: "a b"},
		"--viewer: ":                        {Viewer: "$"},
		"--geoip reader_test.go: ":          {GeoIP: "reader_test.go"},
	} {
		if _, err := edge.New(options, testKey); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	signedIn := func(user string) string {
		return strings.Replace(from("10.0.0.1", "VLC", "-"), "- - ", "- "+user+" ", 1)
	}
	for _, tc := range []struct {
		name string
		line func(i int) string
		want string
	}{
		{"all is well", func(i int) string { return from("127.0.0.1", "VLC", fmt.Sprint("203.0.113.", i)) }, ""},
		{"viewers on a local network", func(i int) string { return from(fmt.Sprint("10.0.0.", i%3), "VLC", "-") }, ""},
		{"one viewer on the internet", func(int) string { return from("203.0.113.7", "VLC", "-") }, ""},
		{"a proxy without the field", func(i int) string { return from(fmt.Sprint("10.0.0.", min(i%8, 1)), "VLC", "-") }, "$http_x_forwarded_for"},
		{"users behind one router", func(i int) string { return signedIn(fmt.Sprint("student", i%25)) }, ""},
		{"one password for all behind a proxy", func(int) string { return signedIn("guest") }, "$http_x_forwarded_for"},
		{"an error log", func(int) string { return "2027/01/02 13:25:14 [error] 7#7: *1 open() failed" }, "give its access log"},
		{"Cloudflare without the field", func(i int) string { return from(fmt.Sprint("172.70.1.", i), "VLC", "-") }, "real_ip_header"},
		{"no media", func(int) string { return get("/index.html", "-") }, "--keep"},
		{"only manifests", func(int) string { return get("/a.m3u8", "-") }, "count_manifests"},
		{"no known format", func(int) string { return "hello world" }, "`hello world`); give the server's layout with --format"},
		{"half unreadable", func(i int) string { return get("/a.mp4", "-")[:84+i%2] }, "50 of 100 lines are unreadable"},
	} {
		e := newEdge(t, edge.Options{})
		readers := []*edge.Reader{e.NewReader(), e.NewReader()}
		for i := range 100 {
			readers[i/50].Line([]byte(tc.line(i)), new(event.Event))
		}
		tally := readers[0].Tally()
		tally.Add(readers[1].Tally())
		got := tally.Warnings("access.log")
		if len(got) != min(len(tc.want), 1) || !strings.Contains(strings.Join(got, ""), tc.want) {
			t.Errorf("%s: got %q, want one with %q", tc.name, got, tc.want)
		}
	}
}

// FuzzLine checks what every event must hold to, and that a reader's memory of
// earlier lines changes nothing.
func FuzzLine(f *testing.F) {
	requests := audience(40, `Player/2 ("Télé" \ room)`)
	for i, format := range formats {
		f.Add([]byte(format.header), []byte(format.write(requests[i])), []byte(format.write(requests[i+20])))
	}
	e := newEdge(f, edge.Options{Keep: []string{"^/k"}, Drop: []string{"^/d"}, Redact: []string{"/(7)(2)?"}, KeepParams: []string{"token"}})
	f.Fuzz(func(t *testing.T, header, before, line []byte) {
		used, fresh := e.NewReader(), e.NewReader()
		var got, want event.Event
		used.Line(header, &got)
		used.Line(before, &got)
		fresh.Restore(used.State())
		original := bytes.Clone(line)
		outcome := used.Line(line, &got)
		if other := fresh.Line(line, &want); other != outcome || !bytes.Equal(line, original) {
			t.Fatalf("outcomes %d and %d; the line is now %q", outcome, other, line)
		}
		if outcome != edge.Kept {
			return
		}
		longest := max(len(got.Host), len(got.Path), len(got.Params), len(got.UserAgent), len(got.Referrer), len(got.CMCD))
		_, notAddress := netip.ParseAddr(string(got.Referrer))
		if show(got) != show(want) || bytes.ContainsAny(got.Path, "?#") || longest > event.MaxText || notAddress == nil ||
			got.Time < 0 || got.Time > event.MaxTime || got.Bytes < event.UnknownBytes || got.Status > 999 {
			t.Fatalf("got %s after other lines, and %s alone", show(got), show(want))
		}
	})
}
