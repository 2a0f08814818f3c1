package rules

import (
	"strings"
	"testing"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestWhatCounts(t *testing.T) {
	same := func(*event.Event) {}
	for _, tc := range []struct {
		name, rules, path string
		change            func(*event.Event)
		want              Reason
		video             string
	}{
		{"a range", "", "/v/a.mp4", func(e *event.Event) { e.Status = 206 }, Counted, "/v/a"},
		{"just enough bytes", "", "/v/a.mp4", func(e *event.Event) { e.Bytes = 1024 }, Counted, "/v/a"},
		{"a probe", "", "/v/a.mp4", func(e *event.Event) { e.Bytes = 1023 }, TooSmall, "/v/a"},
		{"no bytes", "", "/v/a.mp4", func(e *event.Event) { e.Bytes = 0 }, TooSmall, "/v/a"},
		{"a log without sizes", "", "/v/a.mp4", func(e *event.Event) { e.Bytes = event.UnknownBytes }, Counted, "/v/a"},
		{"HEAD", "", "/v/a.mp4", func(e *event.Event) { e.Method = event.Head }, NotGet, "/v/a"},
		{"not modified", "", "/v/a.mp4", func(e *event.Event) { e.Status = 304 }, NotDelivered, "/v/a"},
		{"not found", "", "/v/a.mp4", func(e *event.Event) { e.Status = 404 }, Failed, "/v/a"},
		{"a manifest", "", "/v/a.m3u8", same, IsManifest, "/v/a"},
		{"a small manifest, counted", "count_manifests = true", "/v/a.m3u8", func(e *event.Event) { e.Bytes = 300 }, Counted, "/v/a"},
		{"a page", "", "/v/a.html", same, NotMedia, ""},
		{"kept at the edge", "", "/stream/42?q=1", func(e *event.Event) { e.Kind = event.KeptRequest }, Counted, "/stream/42?q=1"},
		{"a message", "[[video]]\nmatch = 'a'\nid = 'b'", "a%20.mp4", func(e *event.Event) { e.Kind, e.Status = event.Message, 0 }, Counted, "a%20.mp4"},
		{"a beacon for a stream", "", "/v/a/master.m3u8", func(e *event.Event) { e.Kind, e.Status = event.Beacon, 0 }, Counted, "/v/a"},
		{"a larger minimum", "min_bytes = 5001", "/v/a.mp4", same, TooSmall, "/v/a"},
		{"an ignored path", `ignore_paths = ["^/ads/é"]`, "/ads/%C3%A9.mp4", same, IgnoredPath, "/ads/é"},
		{"an ignored agent", `ignore_agents = ["^My"]`, "/v/a.mp4", func(e *event.Event) { e.UserAgent = []byte("MyMonitor") }, IgnoredAgent, "/v/a"},
		{"a token", "[[video]]\nmatch = '^/t/[^/]+(/private/[^/]+)/'\nid = '$1'", "/t/x/private/a/1.ts", same, Counted, "/private/a"},
		{"the host", "[[video]]\nmatch = '/(?P<name>\\w+)\\.mp4'\nid = '$host/${name}$$'", "/v/a.mp4", same, Counted, "a.example/a$"},
		{"the first match", "[[video]]\nmatch = 'x'\nid = 'x'\n[[video]]\nmatch = 'a'\nid = '1'\n[[video]]\nmatch = 'v'\nid = '2'", "/v/a.mp4", same, Counted, "1"},
		{"no match", "[[video]]\nmatch = 'x'\nid = 'x'", "/v/a.mp4", same, Counted, "/v/a"},
	} {
		rules, err := Parse("rules", tc.rules)
		testkit.Must(t, err)
		request := get(tc.path)
		tc.change(&request)
		if verdict, video := judge(rules, request); verdict.Reason != tc.want || video != tc.video {
			t.Errorf("%s: got %q for %q, want %q for %q", tc.name, verdict.Reason, video, tc.want, tc.video)
		}
	}
}

func TestUserAgents(t *testing.T) {
	const webKit = "AppleWebKit/537.36 (KHTML, like Gecko)"
	for userAgent, want := range map[string]Client{
		"":               {},
		"Lavf/59.27.100": {Player: "FFmpeg"},
		"curl/7.88.1":    {Player: "curl"},
		"libmpv":         {Player: "mpv"},
		"AppleCoreMedia/1.0.0.22A3300 (Apple TV; U; CPU OS 18_0 like Mac OS X; en_us)":                   {Player: "AVPlayer", Device: "tv"},
		"Mozilla/5.0 (Linux; Android 10; CUBOT X30) " + webKit + " Chrome/152.0 Mobile Safari/537.36":    {Player: "Chrome", Device: "mobile"},
		"Mozilla/5.0 (Linux; Android 13; SM-X700) " + webKit + " Chrome/152.0 Safari/537.36":             {Player: "Chrome", Device: "tablet"},
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) " + webKit + " Chrome/152.0 Safari/537.36 Edg/152.0":  {Player: "Edge", Device: "desktop"},
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) " + webKit + " Mobile/15E148 Safari/604": {Player: "Safari", Device: "mobile"},
		"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0":                         {Player: "Firefox", Device: "desktop"},

		"Googlebot-Video/1.0":        {fault: Crawler},
		"facebookexternalhit/1.1":    {fault: Crawler},
		"Slackbot-LinkExpanding 1.0": {fault: Crawler},
		"WhatsApp/2.23.20.0":         {fault: Crawler},
		"Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)": {fault: Crawler},
	} {
		if got := Default().readClient(userAgent); got != want {
			t.Errorf("%s: got %+v, want %+v", userAgent, got, want)
		}
	}
}

func TestMistakesInRulesNameTheirLineAndRemedy(t *testing.T) {
	for content, want := range map[string]string{
		"\nviewgap = '1h'":                        `r:2: unknown setting "viewgap"; did you mean "view_gap"?`,
		"view_gap = '30'":                         `r:1: view_gap is "30"; use a duration`,
		"view_gap = 30m":                          `in "view_gap = 30m"; write "text" in quotes`,
		"min_bytes = '1'":                         `r:1: the value is of the wrong kind`,
		"\n\nmin_bytes = -1":                      `r:3: min_bytes is -1`,
		"track = 'lsted'":                         `did you mean "listed"?`,
		"ignore_paths = [\n'ok',\n'(']":           `r:3: ignore_paths: error parsing regexp`,
		"ignore_agents = ['']":                    `would match everything`,
		"[[video]]\nmatch = 'a'":                  `r:2: each [[video]] needs both match and id`,
		"[[video]]\nmatch = '(a)'\nid = '$1x'":    `r:3: id uses $1x, but match has no such group`,
		"[[video]]\nmatch = \"\\d\"\nid = 'a'":    `regular expressions in 'single quotes'`,
		"[[video]]\nmatch = 'a'\nmin_bytes = 1":   `r:3: "min_bytes" belongs above the first [[video]]`,
		"# " + strings.Repeat("x", MaxSize+1<<10): `rules may take 64`,
	} {
		if _, err := Parse("r", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", content, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Defaults)
	f.Add("ignore_paths = ['^/ads/']\n[[video]]\nmatch = '^/v/(\\w+)'\nid = '$host/$1'")
	f.Fuzz(func(t *testing.T, content string) {
		rules, err := Parse("r", content)
		if err != nil {
			return
		}
		if verdict, video := judge(rules, get("/v/a.mp4")); rules.Gap <= 0 || verdict.Reason == Counted && video == "" {
			t.Errorf("the gap is %d, and the id %q", rules.Gap, video)
		}
	})
}
