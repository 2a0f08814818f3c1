package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestFFmpegPlayingThroughNginxMakesOneViewEach(t *testing.T) {
	nginx, ffmpeg := testkit.Need(t, "nginx"), testkit.Need(t, "ffmpeg")
	s := newSite(t)
	play := func(args string) {
		command := exec.CommandContext(t.Context(), ffmpeg, strings.Fields("-nostdin -loglevel error "+args)...)
		command.Dir = s.Path("www")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("ffmpeg %s: %v: %s", args, err, output)
		}
	}
	for _, dir := range []string{"www/v", "www/hls/ocean", "www/dash/city"} {
		testkit.Must(t, os.MkdirAll(s.Path(dir), 0o755))
	}
	play("-f lavfi -i testsrc=duration=4:size=160x120:rate=10 -f lavfi -i sine=duration=4 -c:v libx264 -preset ultrafast -g 10 -c:a aac v/intro.mp4")
	play("-i v/intro.mp4 -c copy -hls_time 1 -hls_playlist_type vod hls/ocean/index.m3u8")
	play("-i v/intro.mp4 -c copy -seg_duration 1 dash/city/manifest.mpd")

	address, err := freeport.Loopback()
	testkit.Must(t, err)
	config := fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
		http { client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
		access_log access.log; server { listen %s; root www; } }`, address)
	testkit.Must(t, os.WriteFile(s.Path("nginx.conf"), []byte(config), 0o600))
	server, err := s.Start("nginx", nginx, "-p", s.Dir, "-c", "nginx.conf", "-e", "stderr")
	testkit.Must(t, err)
	testkit.Eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return fmt.Errorf("%w: %s", err, server.Log())
		}
		return conn.Close()
	})
	s.hub("--batch-every", "0")
	s.agent("edge", s.Path("access.log"))

	for _, path := range []string{"/v/intro.mp4", "/hls/ocean/index.m3u8", "/dash/city/manifest.mpd"} {
		play("-i http://" + address + path + " -f null -")
	}
	_, err = server.Stop()
	testkit.Must(t, err)
	requests := ask[api.Top](s, "report", "access.log").Total.Requests
	want := map[string]int64{"/v/intro": 1, "/hls/ocean": 1, "/dash/city": 1}
	if top := s.awaitRequests(requests); requests < 10 || top.Exact || !maps.Equal(viewsByVideo(top), want) {
		t.Errorf("before the recount: %+v", top)
	}
	s.run("batch", "run")
	if top := ask[api.Top](s, "top"); !maps.Equal(viewsByVideo(top), want) {
		t.Errorf("after the recount: %+v", top)
	}
}

func TestLogsOfRealPlayersGiveTheirKnownViews(t *testing.T) {
	traffic := filepath.Join(testkit.Reference(t), "traffic")
	var expected struct {
		Cases []struct {
			Logs  []string
			Views map[string]int64
		}
	}
	data, err := os.ReadFile(filepath.Join(traffic, "expected.json"))
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(data, &expected))
	if len(expected.Cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, tc := range expected.Cases {
		s := newSite(t)
		testkit.Must(t, os.WriteFile(s.Path("rules.toml"), []byte("[[video]]\nmatch = '^/t/[^/]+(/private/[^/]+)/'\nid = '$1'\n"), 0o600))
		var logs []string
		for _, name := range tc.Logs {
			logs = append(logs, filepath.Join(traffic, name))
		}
		s.hub("--batch-every", "0")
		s.run("rules", "set", "rules.toml", "--yes")
		s.run(append([]string{"import"}, logs...)...)
		answers := map[string]api.Top{"estimate": ask[api.Top](s, "top")}
		s.run("batch", "run")
		answers["recount"] = ask[api.Top](s, "top")
		answers["report"] = ask[api.Top](s, append([]string{"report", "--rules", "rules.toml"}, logs...)...)
		answers["report with no rule"] = ask[api.Top](s, append([]string{"report"}, logs...)...)
		for name, top := range answers {
			if got := viewsByVideo(top); !maps.Equal(got, tc.Views) {
				t.Errorf("%v: the %s has %v, want %v", tc.Logs, name, got, tc.Views)
			}
		}
	}
}

func TestLogsWithoutVideoGiveNoViews(t *testing.T) {
	dir := filepath.Join(testkit.Reference(t), "public-logs")
	top := ask[api.Top](newSite(t), "report", filepath.Join(dir, "*.{log,json}"))
	// One line is cut short.
	if top.Total.Views != 0 || top.Lines.Read < 10_000 || top.Lines.Unreadable != 1 {
		t.Errorf("got %+v from %+v", top.Total, top.Lines)
	}
}

// documented returns the fenced block of a page that has some text in it.
func documented(t *testing.T, page, text string) string {
	content, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", page))
	testkit.Must(t, err)
	for _, block := range regexp.MustCompile("(?s)```\\w*\n(.*?)```").FindAllStringSubmatch(string(content), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("%s has no block with %q", page, text)
	return ""
}

func TestTheStockNATSClientGetsTheTopAsDocumented(t *testing.T) {
	testkit.Need(t, "nats")
	testkit.Need(t, "jq")
	s := newSite(t)
	logs, truth := s.logs(1, audience.Options{})
	s.hub()
	s.run("import", logs[0])
	s.run("batch", "run")
	shell := exec.CommandContext(t.Context(), "sh", "-ec", documented(t, "api.md", "nats request"))
	shell.Dir, shell.Stderr = s.Dir, t.Output()
	shell.Env = append(os.Environ(), "VIEWTALLY_INVITE="+s.AdminInvite(), "HOME="+s.Dir, "PATH="+bin+":"+os.Getenv("PATH"))
	output, err := shell.Output()
	testkit.Must(t, err)
	var top api.Top
	testkit.Must(t, json.Unmarshal(output, &top))
	testkit.Must(t, rig.Compare(top, truth[:100]))
}
