package edge_test

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
)

var keyedHash = regexp.MustCompile(`\b(signed|email)-[0-9a-f]{16}`)

// abridged writes each keyed hash as "#".
func abridged(text []byte) string { return keyedHash.ReplaceAllString(string(text), "$1-#") }

const (
	jwt    = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI0MiJ9.q1Zs8Hk0pLw3XyV7bN2mTg"
	digest = "9f86d081884c7d659a2feaa0c55ad015"
)

func TestSecretsInAPathAreHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for path, want := range map[string]string{
		"/key=SECRET,end=1793620000,ip=203.0.113.2/v/a.mp4":                 "/signed-#/v/a.mp4",
		"/bcdn_token=SECRET&expires=1794927488&token_path=%2Fv%2F/v/a.m3u8": "/signed-#/v/a.m3u8",
		"/exp=1794927488~acl=/v/*~hmac=SECRET/v/a.mp4":                      "/signed-#/v/a.mp4",
		"/exp%3D1794927488%7Ehmac%3DSECRET/v/a.mp4":                         "/signed-#/v/a.mp4",
		"/q1Zs8Hk0pLw3XyV7bN2mTg==,1794927488/v/a.mp4":                      "/signed-#/v/a.mp4",
		"/s/q1Zs8Hk0pLw3XyV7bN2mTg/1893456000/v/a.mp4":                      "/s/signed-#/signed-#/v/a.mp4",
		"/1893456000/" + digest + "/v/a.mp4":                                "/signed-#/signed-#/v/a.mp4",
		"/t/" + jwt + "/v/a.ts":                                             "/t/signed-#/v/a.ts",
		"/198.51.100.9/v/a.mp4":                                             "/signed-#/v/a.mp4",
		"/v/" + jwt + ".m3u8":                                               "/v/signed-#.m3u8",
		"/(S(lit3py55t21z5v55vlm25s55))/v/a.mp4":                            "/signed-#/v/a.mp4",
		"/app/(X(1)A(Ab-1)F(c_2))/v/a.mp4":                                  "/app/signed-#/v/a.mp4",
		"/%28S%28lit3py55t21z5v55%29%29/v/a.mp4":                            "/signed-#/v/a.mp4",
		"/sec(q1Zs8Hk0pLw3XyV7)/v/a.ts":                                     "/signed-#/v/a.ts",
		"/live/user7316/0Q0CpDqs22/204.ts":                                  "/live/signed-#/signed-#/204.ts",
		"/api_key=SECRET12/a.mp4":                                           "/signed-#/a.mp4",
		"/X-Api-Key=SECRET/a.mp4":                                           "/signed-#/a.mp4",
		"/token/9f86d081884c7d65/a.mp4":                                     "/token/signed-#/a.mp4",
		"/v/Access_Token/SECRET12/a.mp4":                                    "/v/Access_Token/signed-#/a.mp4",
		"/auth/q1Zs8Hk0-Lw3XyV7_N2mTg%3D%3D/v/a.ts":                         "/auth/signed-#/v/a.ts",
		"/key/3f2504e0-4f89-11d3-9a0c-0305e82c3301/a.mp4":                   "/key/signed-#/a.mp4",
		"/v/token=SECRET.mp4":                                               "/v/signed-#.mp4",
		"/v/auth_token=SECRET.mp4":                                          "/v/signed-#.mp4",
		"/v/my_intro_access_token=SECRET.mp4":                               "/v/signed-#/my_intro.mp4",
		"/v/a.mp4;jsessionid=SECRET.node1":                                  "/v/a.mp4",
		"/v/a.mp4;a=1;b=2?c=3":                                              "/v/a.mp4",
		"/app;JSESSIONID=SECRET/v/a.mp4":                                    "/app/v/a.mp4",
		"/v/intro;token=SECRET/index.m3u8":                                  "/v/intro/signed-#/index.m3u8",
		"/vod/mp4:a.mp4/media_w8812_tkd293emF0b2tlbmhhc2g9YWJj_12.ts":       "/vod/mp4:a.mp4/media_w8812_12.ts",
		"/files/someone@example.com/a.mp4":                                  "/files/email-#/a.mp4",
		"/calls/someone%40example.com_2.mp3":                                "/calls/email-#_2.mp3",
	} {
		var beacon event.Event
		for range 2 { // the second time from the reader's memory
			if e := keep(t, reader, get(path, "-")); abridged(e.Path) != want || e.Kind != event.Request {
				t.Errorf("%s: got %s of kind %d, want %s", path, e.Path, e.Kind, want)
			}
		}
		if !reader.Beacon(netip.MustParseAddr("203.0.113.7"), []byte(path), nil, nil, &beacon) || abridged(beacon.Path) != want {
			t.Errorf("beacon for %s: got %s, want %s", path, beacon.Path, want)
		}
	}
}

func TestOrdinaryPathsStayAsSent(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for _, path := range []string{
		"/v/a.ism/a-audio_eng=128000-video=1000000-12.ts", "/hls/a_,360,720,.mp4.urlset/seg-1-v1-a1.ts", "/year=2026/a.mp4",
		"/course/1.2.3.4/My.Film.2020.1080p.mkv", "/cams/192.168.1.64/index.m3u8", "/music/Tom;%20Jerry.mp3", "/;stream.mp3",
		"/videos;id=42/master.m3u8", "/uploads/" + digest + "/1700000000/a.mp4", "/intro@2x.hevc.mp4", "/live_1@12345/master.m3u8",
		"/Film%20(2020)/a.mp4", "/(Live(2020))/a.mp4", "/sec(2)/a.mp4", "/key/lesson12/a.mp4", "/token/2026-11-17/a.mp4",
		"/auth/OAuth2-for-beginners/a.mp4", "/token/v1.2.3-rc1/a.mp4", "/key/The%20Key%20Of%20C/a.mp4", "/monkey/" + digest + "/a.mp4",
		"/live/cam1/720p30/204.ts", "/live/cam1/" + digest + "/204.ts", "/live/cam1/0Q0CpDqs22/seg204.ts",
		"/token/signed-0123456789abcdef/a.mp4", "/rec/2026-11-17-10-30-00/a.mp4", "/app_1_2_3_4/a.mp4",
		"/signed-0123456789abcdef/a.mp4", "/talks/python_tkinter_for_absolute_beginners.mp4",
	} {
		if got := keep(t, reader, get(path, "-")).Path; string(got) != path {
			t.Errorf("%s became %s", path, got)
		}
	}
}

func TestAStandInTellsSecretsApartUnderTheKey(t *testing.T) {
	other, err := edge.New(edge.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	path := func(e *edge.Edge, sent string) string { return string(keep(t, e.NewReader(), get(sent, "-")).Path) }
	e := newEdge(t, edge.Options{})
	first := path(e, "/token=1/a.mp4")
	if first != path(e, "/token%3D1/a.mp4") || first == path(e, "/token=2/a.mp4") || first == path(other, "/token=1/a.mp4") {
		t.Errorf("%s does not follow from the secret and the key alone", first)
	}
}

func TestAClientsOwnPrivateAddressIsHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for i := range 4 {
		client, want := []string{"10.0.0.1", "10.0.0.12"}[i%2], []string{"/10.0.0.12/a.mp4", "/signed-#/a.mp4"}[i%2]
		line := strings.Replace(from(client, "VLC", "-"), "/v/", "/10.0.0.12/", 1)
		if got := abridged(keep(t, reader, line).Path); got != want {
			t.Errorf("from %s: got %s, want %s", client, got, want)
		}
	}
}

func TestAFolderThatSpellsTheClientIsHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for _, tc := range []struct {
		client, folder string
		hidden         bool
	}{
		{"203.0.113.7", "81-23-45-67", false},
		{"81.23.45.67", "81-23-45-67", true},
		{"203.0.113.7", "81-23-45-67", false},
		{"81.23.45.67", "c_81-23-45-67", true},
		{"81.23.45.67", "7_081_023_045_067_1794927488", true},
		{"2001:db8::7", "c_2001-db8--7", true},
		{"11.17.10.30", "2026-11-17-10-30-00", false},
	} {
		want := "/" + tc.folder + "/a.mp4"
		if tc.hidden {
			want = "/signed-#/a.mp4"
		}
		line := strings.Replace(from(tc.client, "VLC", "-"), "/v/", "/"+tc.folder+"/", 1)
		if got := abridged(keep(t, reader, line).Path); got != want {
			t.Errorf("from %s: got %s, want %s", tc.client, got, want)
		}
	}
}

func TestAReferrerThatPacksTheClientIsHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for host, owner := range map[string]string{
		"p51172d43.dip0.isp.example":                    "81.23.45.67",
		"432d1751.isp.example":                          "81.23.45.67",
		"081023045067.isp.example":                      "81.23.45.67",
		"host067045023081.isp.example":                  "81.23.45.67",
		"p20010db8000100020000000000000001.isp.example": "2001:db8:1:2::7",
	} {
		for _, client := range []string{"203.0.113.7", owner, "203.0.113.7"} {
			want := host
			if client == owner {
				want = "ip-address"
			}
			line := strings.Replace(get("/a.mp4", "http://"+host+"/"), "203.0.113.7", client, 1)
			if got := keep(t, reader, line).Referrer; string(got) != want {
				t.Errorf("from %s: got the referrer %s, want %s", client, got, want)
			}
		}
	}
}

func TestARedactedSignatureKeepsItsPath(t *testing.T) {
	reader := newEdge(t, edge.Options{Redact: []string{"token=([^/]+)"}}).NewReader()
	if got := keep(t, reader, get("/token=SECRET/a.mp4", "-")).Path; string(got) != "/token=REDACTED/a.mp4" {
		t.Errorf("got %s", got)
	}
}

func TestSecretsInAUserAgentAreHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	cases := map[string]string{
		"App/2 (from 203.0.113.16)":                    "App/2 (from ip-address)",
		"App/2 ip=10.0.0.5":                            "App/2 ip=REDACTED",
		"App/2 [2001:db8::7]:443":                      "App/2 [ip-address]:443",
		"Mozilla/5.0 Fire203.0.113.21":                 "Mozilla/5.0 Fireip-address",
		"Feeds/1 (me.too@example.com)":                 "Feeds/1 (redacted@redacted.invalid)",
		"Bot (+https://x.example/b?k=SECRET) v2":       "Bot (+https://x.example/b) v2",
		"Bot (+https://me:SECRET@x.example/)":          "Bot (+https://x.example/)",
		"Social/4 (+https://203-0-113-6.example.net/)": "Social/4 (+https://ip-address/)",
		"App/2 token=SECRET; model=A1":                 "App/2 token=REDACTED; model=A1",
		"App/2 Bearer SECRET":                          "App/2 REDACTED",
		"App/2 " + jwt:                                 "App/2 REDACTED",
	}
	for _, ordinary := range append([]string{
		"Mozilla/5.0 (X11; U; rv:1.9.2.13) Gecko/20101203 Chrome/120.0.61.129 Edg/130.0.0.0", "VLC/3.0.11.1 LibVLC/3.0.11.1",
		"Instagram 309.1.0.41.113 Android", "Spotify 8.6.72.112", "Mozilla/4.0 (.NET CLR 3.5.30.72)", "Feed::Find/1.7",
		"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "Chrome 120.0.0.0", "Who? Me/1",
	}, browsers...) {
		cases[ordinary] = ordinary
	}
	for sent, want := range cases {
		for range 2 {
			if got := keep(t, reader, from("203.0.113.7", sent, "-")).UserAgent; string(got) != want {
				t.Errorf("%s: got %s, want %s", sent, got, want)
			}
		}
	}
}

// A beacon is the plainest way to hand over what a log with fields out of place would.
func TestAnotherFieldInTheUserAgentsPlaceIsHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for sent, want := range map[string]string{
		"10.0.0.5, 203.0.113.16, 2001:db8:1:2:3:4:5:6": "ip-address, ip-address, ip-address",
		"https://x.example/reset/SECRET?token=SECRET":  "https://x.example",
		"sid=SECRET; theme=dark":                       "sid=REDACTED; theme=REDACTED",
		"Basic U0VDUkVU":                               "REDACTED",
	} {
		var e event.Event
		if !reader.Beacon(netip.MustParseAddr("203.0.113.7"), []byte("/a.mp4"), []byte(sent), nil, &e) || string(e.UserAgent) != want {
			t.Errorf("%s: got %s, want %s", sent, e.UserAgent, want)
		}
	}
}

func TestAHostThatSpellsAnAddressIsHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{Host: "ec2-192-0-2-1.example.com"}).NewReader()
	for host, hidden := range map[string]bool{
		"203-0-113-6.abc.home.example": true, "ec2-203-0-113-6.eu-west-1.compute.amazonaws.com": true, "app.203.0.113.6.example.io": true,
		"Host203-000-113-006.ISP.example:8443": true, "cb007106.nip.io": true, "2001-db8--7.dyn.example": true,
		"2001-0db8-0000-0000-0000-0000-0000-0007.abc.example": true,

		"d111111abcdef8.cloudfront.net": false, "2026-11-17-live.example.org": false, "xn--80ak6aa92e.com": false,
		"rr3---sn-4g5e6nz7.example.com": false, "www.123.example.co.uk": false,
	} {
		wantHost, wantReferrer := host, host
		if hidden {
			wantHost, wantReferrer = "ec2-192-0-2-1.example.com", "ip-address"
		}
		e := keep(t, reader, get("http://"+host+"/a.mp4", "https://"+host+"/"))
		if string(e.Host) != wantHost || string(e.Referrer) != wantReferrer {
			t.Errorf("%s: got the host %s and the referrer %s", host, e.Host, e.Referrer)
		}
	}
}

func TestSecretsInAContentIDAreHidden(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	for id, want := range map[string]string{
		"keynote-2026": "keynote-2026",
		"https://203.0.113.6/token=SECRET/a.m3u8":    "https://ip-address/signed-#/a.m3u8",
		"https://me:SECRET@x.example/a.mpd%3FSECRET": "https://x.example/a.mpd",
		"/v/a.m3u8;jsessionid=SECRET":                "/v/a.m3u8",
		"someone@example.com":                        "redacted@redacted.invalid",
	} {
		const data = `br=300,cid="%s",ot=v`
		e := keep(t, reader, get("/a.ts?CMCD="+url.QueryEscape(fmt.Sprintf(data, id)), "-"))
		if got := abridged(e.CMCD); got != fmt.Sprintf(data, want) {
			t.Errorf("%s: got %s, want the id %s", id, got, want)
		}
	}
}

func TestSampleLineShowsOnlyItsShape(t *testing.T) {
	for line, want := range map[string]string{
		"\x1b[2J 203.0.113.7:80|2001:db8::7|2001:db8:1:2:3:4:5:6|203-0-113-7.example": "\uFFFD[x ADDRESS:N|ADDRESS|ADDRESS|ADDRESS.x",

		`alice a@b.example (02/Jan/2027:13:25:14 +0100) GET /t/SECRET/a.ts?k=SECRET HTTP/1.1 200 5000`: `x x@x.x (02/Jan/2027:13:25:14 +0100) GET /x/x/x.x?… HTTP/1.1 200 N`,

		`{"who":"zoë","auth":"Bearer SECRET","cookie":"sid=SECRET; n=4711"}`: `{"who":"x","auth":"x x","cookie":"x=x; n=N"}`,
		"at=2027-01-02T13:25:14Z user=alice":                                 "at=2027-01-02T13:25:14x user=x",
		"Bearer secret":                                                      "x x",
		"Welcome to the server":                                              "Welcome to the server",
	} {
		reader := newEdge(t, edge.Options{}).NewReader()
		reader.Line([]byte(line), new(event.Event))
		if err := reader.Tally().Err("access.log"); err == nil || !strings.Contains(err.Error(), "`"+want+"`") {
			t.Errorf("got %v, want the sample %s", err, want)
		}
	}
}

func TestASkippedPathIsShownWithoutItsSecrets(t *testing.T) {
	reader := newEdge(t, edge.Options{Redact: []string{"^/u/([^/]+)"}}).NewReader()
	outcome := reader.Line([]byte(get("/u/alice/token=SECRET/a.zip;jsessionid=SECRET?k=SECRET", "-")), new(event.Event))
	path, size := reader.LastSkipped()
	if outcome != edge.Skipped || abridged([]byte(path)) != "/u/REDACTED/signed-#/a.zip" || size != 5000 {
		t.Errorf("got outcome %d for %s and %d bytes", outcome, path, size)
	}
}
