package web_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/hub/web"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/embedded"
)

var nobody jetstream.Invite

// A site is a hub with three views of /vod/ocean, which is tracked, and one of a video that is not.
type site struct {
	*hubtest.Hub
	t      *testing.T
	base   string
	client *http.Client
	reader jetstream.Invite
	sent   uint64
}

func start(t *testing.T, config hub.Config) *site {
	config.HTTP = testkit.FreeAddress(t)
	s := &site{Hub: hubtest.Start(t, config), t: t, base: "http://" + config.HTTP, client: http.DefaultClient}
	s.reader = s.invite("page", jetstream.Reader)
	hubtest.Ask[api.Catalogue](s.Hub, api.TrackSubject, api.TrackRequest{Videos: []api.Tracked{{Video: "/vod/ocean"}, {Video: "new & unseen"}}})
	s.play("/vod/ocean", "/vod/ocean", "/vod/ocean", "/private")
	s.RunBatch()
	return s
}

func (s *site) invite(name string, role jetstream.Role) jetstream.Invite {
	return hubtest.Ask[jetstream.Invite](s.Hub, api.InviteSubject, api.InviteRequest{Name: name, Role: role})
}

func (s *site) play(videos ...string) {
	for _, video := range videos {
		s.sent++
		s.Send("edge", event.Event{Position: s.sent, Viewer: s.sent, Kind: event.Message, Path: []byte(video), Time: time.Date(2026, 11, 2, 10, 0, 0, 0, time.UTC).UnixMilli()})
	}
}

func (s *site) get(path string, as jetstream.Invite) (status int, header http.Header, body string) {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, s.base+path, nil)
	testkit.Must(s.t, err)
	if as.User != "" {
		request.SetBasicAuth(as.User, as.Password)
	}
	response, err := s.client.Do(request)
	testkit.Must(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	testkit.Must(s.t, err)
	return response.StatusCode, response.Header, strings.TrimSpace(string(content))
}

func (s *site) expect(path string, as jetstream.Invite, wantStatus int, want string) {
	s.t.Helper()
	if status, _, body := s.get(path, as); status != wantStatus || !strings.Contains(body, want) {
		s.t.Errorf("%s as %q: got %d %s, want %d with %s", path, as.User, status, body, wantStatus, want)
	}
}

func TestHTTPAnswersAsNATSDoes(t *testing.T) {
	s := start(t, hub.Config{})
	conn, err := s.reader.Connect()
	testkit.Must(t, err)
	defer conn.Close()
	for _, tc := range []struct {
		path, subject, request string
		status                 int
	}{
		{"/v1/top", api.TopSubject, ``, 200},
		{"/v1/top?limit=1&by=viewers&from=2026-11-02+09:00&to=2026-11-03&detail", api.TopSubject, `{"limit":1,"by":"viewers","from":"2026-11-02 09:00","to":"2026-11-03","detail":true}`, 200},
		{"/v1/video?video=%2Fvod%2Focean&step=1h", api.VideoSubject, `{"video":"/vod/ocean","step":"1h"}`, 200},
		{"/v1/video?video=007", api.VideoSubject, `{"video":"007"}`, 200},
		{"/v1/query?by=video,day&by=agent&where=agent=edge&where=video=/private", api.QuerySubject, `{"by":["video","day","agent"],"where":["agent=edge","video=/private"]}`, 200},
		{"/v1/adhoc?by=viewer", api.QuerySubject, `{"by":"viewer"}`, 403},
		{"/v1/top?limt=1", api.TopSubject, `{"limt":1}`, 400},
		{"/v1/top?limit=ten", api.TopSubject, `{"limit":"ten"}`, 400},
	} {
		reply, err := conn.Request(tc.subject, []byte(tc.request), time.Minute)
		testkit.Must(t, err)
		if status, _, body := s.get(tc.path, s.reader); status != tc.status || body != string(reply.Data) {
			t.Errorf("%s: got %d %s\nwant %d %s", tc.path, status, body, tc.status, reply.Data)
		}
	}
	s.expect("/v1/top?limit=1&limit=2", s.reader, 400, "give it once")
	s.expect("/v1/video?video=100%", s.reader, 400, "percent-encode")
	s.expect("/v1/tops", s.reader, 404, "/v1/top")
}

func TestOnlyReadersAndAdminsAsk(t *testing.T) {
	s := start(t, hub.Config{})
	s.expect("/v1/status", s.Invite(), 200, `"agents"`)
	s.expect("/v1/top", s.reader, 200, "/vod/ocean")
	s.expect("/v1/top", nobody, 401, "basic authentication")
	s.expect("/v1/top", jetstream.Invite{User: s.reader.User, Password: "wrong"}, 401, "")
	s.expect("/v1/top", s.invite("edge", jetstream.Agent), 403, "agent's invite")
	s.expect("/v1/invite?name=x", s.Invite(), 404, "")
	s.expect("/v1/counts?video=/vod/ocean", nobody, 404, "--public-counts")
	hubtest.Ask[api.Member](s.Hub, api.RevokeSubject, api.InviteRequest{Name: s.reader.Name})
	s.expect("/v1/top", s.reader, 401, "")
}

func TestOnePortTakesHTTPAndHTTPS(t *testing.T) {
	s := start(t, hub.Config{Advertise: "hub.invalid"})
	mute, err := net.Dial("tcp", s.Config.HTTP) // holds up nobody
	testkit.Must(t, err)
	defer mute.Close()
	s.expect("/healthz", nobody, 200, "ok")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.reader.CA))
	s.base, s.client = "https://"+s.Config.HTTP, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	s.expect("/v1/top", s.reader, 200, "/vod/ocean")
}

// No request here leaves the process: the handler is only told that it came from afar.
func TestAnotherMachineNeedsTLSForItsPassword(t *testing.T) {
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	testkit.Must(t, err)
	handler := web.Handler(stub(string(hash)))
	for _, tc := range []struct {
		url, password string
		want          int
	}{
		{"http://hub/v1/top", "secret", 403}, {"http://hub/v1/top", "", 403}, {"https://hub/v1/top", "secret", 200},
		{"http://hub/metrics", "secret", 403}, {"https://hub/metrics", "", 401}, {"https://hub/metrics", "secret", 200},
		{"http://hub/healthz", "", 503},
	} {
		request, response := httptest.NewRequest(http.MethodGet, tc.url, nil), httptest.NewRecorder()
		request.SetBasicAuth("page", tc.password)
		if handler.ServeHTTP(response, request); response.Code != tc.want {
			t.Errorf("%s with password %q: got %d, want %d", tc.url, tc.password, response.Code, tc.want)
		}
	}
}

func stub(hash string) web.Options {
	status := func(context.Context) (api.Status, error) { return api.Status{}, nil }
	return web.Options{
		Health: func(context.Context) error { return errors.New("the disk is full") },
		Status: status,
		FindUser: func(name string) (embedded.User, bool) {
			return embedded.User{Name: name, Role: jetstream.Reader, PasswordHash: hash}, true
		},
		Endpoints: []service.Endpoint{{Subject: api.TopSubject, Handle: func(context.Context, string, []byte) ([]byte, error) { return nil, nil }}},
	}
}

func TestPublicCountsAreOfTrackedVideosOnly(t *testing.T) {
	s := start(t, hub.Config{PublicCounts: true})
	const path = "/v1/counts?video=/vod/ocean&video=/private&video=/absent&video=new+%26+unseen"
	_, header, body := s.get(path, nobody)
	if want := `{"exact":true,"counts":{"/vod/ocean":3,"new \u0026 unseen":0}}`; body != want {
		t.Errorf("got %s, want %s", body, want)
	}
	if header.Get("Access-Control-Allow-Origin") != "*" || !strings.HasPrefix(header.Get("Cache-Control"), "public") {
		t.Errorf("got headers %v", header)
	}
	s.play("/vod/ocean")
	testkit.Eventually(t, func() error {
		if _, _, body := s.get(path, nobody); !strings.HasPrefix(body, `{"exact":false,"counts":{"/vod/ocean":4,`) {
			return errors.New(body)
		}
		return nil
	})
	hubtest.Ask[api.Catalogue](s.Hub, api.UntrackSubject, api.TrackRequest{Videos: []api.Tracked{{Video: "/vod/ocean"}}})
	s.expect("/v1/counts?video=/vod/ocean", nobody, 200, `"counts":{}`)
	s.expect("/v1/counts", nobody, 400, "name 1 to")
	s.expect("/v1/counts?"+strings.Repeat("video=a&", web.MaxCounts+1), nobody, 400, "name 1 to")
}

func TestTheManualsSnippetShowsACount(t *testing.T) {
	chromium := testkit.Need(t, "chromium")
	s := start(t, hub.Config{PublicCounts: true})
	manual, err := os.ReadFile("../../docs/operations.md")
	testkit.Must(t, err)
	snippet := regexp.MustCompile("(?s)```html\n(.*?)```").FindStringSubmatch(string(manual))[1]
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html>", strings.ReplaceAll(snippet, "https://views.example.com", s.base))
	}))
	defer page.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--virtual-time-budget=10000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	shown, err := exec.CommandContext(t.Context(), chromium, append(args, page.URL)...).Output()
	if err != nil || !strings.Contains(string(shown), `data-views="/vod/ocean">3 views<`) {
		t.Errorf("got %s, %v", shown, err)
	}
}

func TestMetricsHaveAllThatTheAlertRulesUse(t *testing.T) {
	s := start(t, hub.Config{})
	conn, err := s.invite("edge", jetstream.Agent).Connect()
	testkit.Must(t, err)
	defer conn.Close()
	_, err = conn.Request(jetstream.HeartbeatPrefix+"edge", []byte(`{"report":{"backlog":7}}`), time.Minute)
	testkit.Must(t, err)
	s.expect("/metrics", nobody, 200, "\nviewtally_hub_events_total 4\n")
	s.expect("/metrics", nobody, 200, "\nviewtally_hub_agent_backlog_events{agent=\"edge\"} 7\n")

	rules, err := os.ReadFile("../../deploy/prometheus/alerts.yaml")
	testkit.Must(t, err)
	for _, name := range regexp.MustCompile(`viewtally_\w+(\{.*?\})?`).FindAllString(string(rules), -1) {
		s.expect("/metrics", nobody, 200, "\n"+name)
	}
}
