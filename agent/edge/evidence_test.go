package edge_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

const vlc = "VLC/3.0.20 LibVLC/3.0.20"

var chrome = browsers[0]

func fetch(target string, status int, size int64, agent string) string {
	return fmt.Sprintf(`203.0.113.7 - - [02/Jan/2027:13:25:14 +0000] "GET %s HTTP/1.1" %d %d "-" "%s"`, target, status, size, agent)
}

func TestMediaIsKnownByHowItIsFetched(t *testing.T) {
	const large = 4_373_630
	reader := newEdge(t, edge.Options{}).NewReader()
	for _, tc := range []struct{ line, why string }{
		{fetch("/assets/42/playback", 206, large, chrome), "large ranges"},
		{fetch("/assets/42/playback", 206, 1<<20, chrome), "large ranges"},
		{fetch("/play.PHP?id=42", 206, large, "Kodi/21.0"), "large ranges"},
		{fetch("/assets/42/playback", 206, 3<<16, browsers[2]), "large ranges"},
		{fetch("/download?file=a.mp4", 206, large, chrome), "large ranges"},
		{fetch("/live", 200, large, vlc), "media player"},
		{fetch("/radio/;", 200, large, "Lavf/61.7"), "media player"},
		{fetch("/v/a/Seg1-Frag3", 200, large, chrome), "piece"},
		{fetch("/v/a/seg-12-v1-a1", 200, large, chrome), "piece"},
		{fetch("/api/listen/42/", 200, 5<<20, chrome), "for playing"},

		{fetch("/play/42", 200, 300<<10, chrome), ""},
		{fetch("/jobs/42/stream", 200, 5<<20, chrome), ""},
		{fetch("/assets/42/playback", 206, 2, chrome), ""},
		{fetch("/assets/42/original", 200, large, chrome), ""},
		{fetch("/live", 404, large, vlc), ""},
		{strings.Replace(fetch("/live", 200, large, vlc), "GET", "POST", 1), ""},
		{fetch("/docs/42", 206, 3<<16, chrome), ""},
		{fetch("/docs/42", 206, 1<<16+412, chrome), ""},
		{fetch("/download/42", 206, large, chrome), ""},
		{fetch("/get.php?file=a.zip", 206, large, chrome), ""},
		{fetch("/files/a.iso/fetch", 206, large, chrome), ""},
		{fetch("/backup.7z.001", 206, large, chrome), ""},
		{fetch("/maps/world.pmtiles", 206, large, chrome), ""},
		{fetch("/v2/app/blobs/sha256:9f86", 206, large, "containerd/1.7"), ""},
		{fetch("/files/42", 206, large, "aria2/1.37"), ""},
		{fetch("/files/42", 206, large, "Mozilla/5.0 (Linux) mirall/3.14 (Nextcloud)"), ""},
		{fetch("/backups/chunk-12", 200, large, "restic/0.17"), ""},
		{fetch("/art/42/cover", 200, large, vlc), ""},
		{fetch("/get.php?type=m3u_plus", 200, large, vlc), ""},
		{fetch("/feed", 200, large, "iTunes/12.9"), ""},
	} {
		var e event.Event
		kept := reader.Line([]byte(tc.line), &e) == edge.Kept
		if kept != (tc.why != "") || kept && (e.Kind != event.KeptRequest || !strings.Contains(reader.Why(), tc.why)) {
			t.Errorf("%s: kept is %v (%s), want %q", tc.line, kept, reader.Why(), tc.why)
		}
	}
}

func TestALoggedContentTypeDecides(t *testing.T) {
	const format = `$remote_addr [$time_local] "$request" $status $body_bytes_sent "$http_user_agent" "$sent_http_content_type"`
	reader := newEdge(t, edge.Options{Format: format}).NewReader()
	const skipped = event.Kind(255)
	for _, tc := range []struct {
		path        string
		status      int
		contentType string
		want        event.Kind
	}{
		{"/radio", 200, "Audio/MPEG", event.KeptRequest},
		{"/v/1.bin", 200, "video/mp2t", event.KeptRequest},
		{"/v/list", 200, "application/vnd.apple.mpegURL; charset=utf-8", event.KeptManifest},
		{"/v/list", 200, "application/dash+xml", event.KeptManifest},
		{"/v/42", 206, "application/octet-stream", event.KeptRequest},
		{"/v/42", 200, "application/octet-stream", skipped},
		{"/v/42", 206, "application/zip", skipped},
		{"/v/a.m3u8", 200, "text/plain", event.Request},
	} {
		line := fmt.Sprintf(`203.0.113.7 [02/Jan/2027:13:25:14 +0000] "GET %s HTTP/1.1" %d 4373630 "%s" "%s"`,
			tc.path, tc.status, chrome, tc.contentType)
		e := event.Event{Kind: skipped}
		if outcome := reader.Line([]byte(line), &e); e.Kind != tc.want || (outcome == edge.Skipped) != (tc.want == skipped) {
			t.Errorf("%s: got outcome %d and kind %d, want kind %d", line, outcome, e.Kind, tc.want)
		}
	}
	if warnings := reader.Tally().Warnings("access.log"); len(warnings) > 0 {
		t.Errorf("got the warnings %q", warnings)
	}
}

func TestAKnownProductsPathsAreKeptWithoutTheirSecrets(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for _, tc := range []struct {
		line string
		kind event.Kind
		path string
	}{
		{fetch("/Audio/"+digest+"/universal?a=1", 404, 2, "curl/8"), event.KeptRequest, "/Audio/" + digest + "/universal"},
		{fetch("/live/user7/0Q0CpDqs22/20417.m3u8", 200, 900, vlc), event.Request, "/live/signed-#/signed-#/20417.m3u8"},
		{fetch("/a.ism/Manifest", 200, 900, chrome), event.KeptManifest, "/a.ism/Manifest"},
		{fetch("/s/SECRETabcde1234/download", 206, 4_373_630, vlc), event.KeptRequest, "/s/signed-#/download"},
		{fetch("/s/SECRETabcde1234/download/a.mp4", 200, 900, chrome), event.Request, "/s/signed-#/download/a.mp4"},
	} {
		if e := keep(t, reader, tc.line); e.Kind != tc.kind || abridged(e.Path) != tc.path {
			t.Errorf("%s: got %s of kind %d", tc.line, e.Path, e.Kind)
		}
	}
}

func TestWarningsNameTheFlagThatMendsThem(t *testing.T) {
	const large = 1_843_200
	lines := func(status int, agent string, targets ...string) (all []string) {
		for _, target := range targets {
			all = append(all, fetch(target, status, large, agent))
		}
		return all
	}
	cameras := lines(200, chrome, "/api/hls/segment.ts?id=gjkqNRqz&n=1", "/api/stream.m3u8?src=door", "/api/hls/segment.ts?id=Xb3kPq0a&n=2")
	for _, tc := range []struct {
		name    string
		options edge.Options
		lines   []string
		want    string
	}{
		{name: "mounts", lines: lines(200, chrome, "/live", "/jazz", "/live"), want: "add --keep '^/live$'"},
		{name: "mounts that players also fetch", lines: append(lines(200, vlc, "/live", "/live"), fetch("/live", 200, large, chrome)), want: "'^/live$'"},
		{name: "ids and tokens", lines: lines(200, chrome, "/t/XjKnpXcAZ/42/play", "/t/SECRET/43/play"), want: `'^/t/[^/]+/[^/]+/play$'`},
		{name: "a script", lines: lines(200, chrome, "/stream.php?id=1&t=SECRET"), want: `--keep '^/stream\.php$' --keep-param id`},
		{name: "an unknown extension", lines: lines(200, vlc, "/v/0001.nsv"), want: `'^/v/[^/]+\.nsv$'`},
		{name: "kept", options: edge.Options{Keep: []string{"^/live$"}}, lines: lines(200, chrome, "/live")},
		{name: "dropped", options: edge.Options{Drop: []string{"^/live$"}}, lines: lines(200, chrome, "/live")},
		{name: "downloads", lines: lines(200, chrome, "/a.zip", "/b.iso", "/c.jpg", "/get?f=d.pdf", "/images/42")},
		{name: "a registry", lines: lines(200, "docker/27.0", "/v2/app/blobs/sha256:9f86")},
		{name: "a few among videos", lines: lines(200, chrome, "/a.mp4", "/b.mp4", "/export")},

		{name: "one script for all", lines: lines(206, chrome, "/fetchit.php?v=a1", "/fetchit.php?v=b2"), want: "add --keep-param v"},
		{name: "a record's number", lines: lines(206, chrome, "/zm/index.php?uid=1&eid=7", "/zm/index.php?uid=2&eid=8"), want: "add --keep-param eid"},
		{name: "one route for all", lines: lines(206, chrome, "/music/rest/stream?u=me&v=1.16&id=1", "/music/rest/stream?u=you&v=1.13&id=2"), want: "add --keep-param id"},
		{name: "one manifest for all", lines: lines(200, chrome, "/hls/index.m3u8?id=a", "/hls/index.m3u8?id=b", "/hls/1.ts"), want: "add --keep-param id"},
		{name: "cameras", lines: append(lines(200, chrome, "/api/stream.m3u8?src=yard"), cameras...), want: "add --keep-param src"},
		{name: "a transcoder", lines: lines(200, chrome, "/a/:/b/go.m3u8?path=%2F1", "/a/:/b/go.m3u8?path=%2F2", "/a/1.ts"), want: "add --keep-param path"},
		{name: "under a folder", lines: lines(200, chrome, "/cams2/api/stream.mp4?src=a", "/cams2/api/stream.mp4?src=b"), want: "add --keep-param src"},
		{name: "campaigns", lines: lines(200, chrome, "/v/keynote.mp4?src=rss&name=a", "/v/keynote.mp4?src=mail&name=b")},
		{name: "each its own", lines: lines(200, chrome, "/v/a.mp4?video_id=1", "/v/b.mp4?video_id=2", "/v/a.mp4?video_id=1")},
		{name: "one camera", lines: cameras},
		{name: "cameras, mended", options: edge.Options{KeepParams: []string{"src"}}, lines: append(lines(200, chrome, "/api/stream.m3u8?src=yard"), cameras...)},
		{name: "sessions", lines: lines(200, chrome, "/v/keynote.mp4?id=a", "/v/keynote.mp4?id=b", "/keynote/index.m3u8?id=a", "/keynote/index.m3u8?id=b")},
		{name: "tokens and cache busters", lines: lines(200, chrome, "/video.mp4?v=1&token=a&t=5&sid=a", "/video.mp4?v=2&token=b&t=6&sid=b")},

		{name: "no sizes", lines: []string{`{"time":"2027-01-02T13:25:14Z","ip":"203.0.113.7","uri":"/a.mp4","status":206}`}, want: "no response size"},
		{name: "no such viewer", options: edge.Options{Viewer: "$arg_uid"}, lines: lines(200, chrome, "/a.mp4?user=1"), want: "$arg_uid that --viewer"},
	} {
		// A follower adds up a tally for each turn, which may be of one line.
		reader := newEdge(t, tc.options).NewReader()
		var tally edge.Tally
		for _, line := range tc.lines {
			reader.Line([]byte(line), new(event.Event))
			tally.Add(reader.TakeTally())
		}
		got := tally.Warnings("access.log")
		if len(got) != min(len(tc.want), 1) || !strings.Contains(strings.Join(got, ""), tc.want) {
			t.Errorf("%s: got %q, want one with %q", tc.name, got, tc.want)
		}
	}
}

func TestReferenceLogsEarnNoHintThatTheyDoNotNeed(t *testing.T) {
	logs, err := filepath.Glob(filepath.Join(testkit.Reference(t), "*", "*.log"))
	testkit.Must(t, err)
	for _, log := range logs {
		data, err := os.ReadFile(log)
		testkit.Must(t, err)
		reader := newEdge(t, edge.Options{}).NewReader()
		for line := range strings.Lines(string(data)) {
			reader.Line([]byte(line), new(event.Event))
		}
		warnings := strings.Join(reader.Tally().Warnings(log), "\n")
		hinted := strings.Contains(warnings, "add --keep")
		if want := filepath.Base(log) == "go2rtc.log"; hinted != want || want && !strings.HasSuffix(warnings, "--keep-param src") {
			t.Errorf("%s: got the warnings %q", log, warnings)
		}
	}
}
