package logformat

import (
	"strings"
	"testing"
)

const (
	head = `1.2.3.4 - - ` + stamp + ` "GET /a.mp4 HTTP/1.1" 200 5000`
	bare = `1.2.3.4 GET /a.mp4 200 5000`
)

var tailSamples = []sample{
	// Durations.
	{combined + ` 5400.250`, usual + " lasted=5400250"},
	{combined + ` "0.004" "-"`, usual + " lasted=4"},
	{combined + ` "-" 0.003 1.500`, usual + " lasted=1500"},
	{combined + ` rt=2.000 uct="0.001" urt="9.000" ua="10.0.0.1:80"`, usual + " lasted=2000"},
	{combined + ` request_time="2.000"`, usual + " lasted=2000"},
	{combined + ` 115`, usual},
	{combined + ` 1798896314.123 2.75`, usual},
	{combined + ` 512 0.250 [web-80] [] 10.1.0.7:80 5000 0.248 200 6f1d`, usual + " lasted=250"},
	{combined + ` 12 "web@docker" "http://10.0.0.3" 4ms`, usual + " lasts=4"},
	{head + ` "-" "-" 12 - - 0ms`, bare + " lasts=0"},

	// Content types.
	{combined + ` "video/mp4"`, usual + " type=video/mp4"},
	{combined + ` "-" ct=audio/mpeg`, usual + " type=audio/mpeg"},
	{combined + ` "video/webm,video/*;q=0.9"`, usual},
	{changed("GET", "PUT") + ` "video/mp4"`, strings.Replace(usual, "GET", "PUT", 1)},

	// Fields before the referrer.
	{head + ` 41 0.007 0.008 "http://r/" "VLC/3"`, usual + " lasted=8"},
	{head + ` 41 "-" "Podcasts"`, bare + " agent=Podcasts"},
	{head + ` "0.007" "http://r/" "VLC/3"`, usual + " lasted=7"},
	{head + ` "example.com" "http://r/" "VLC/3" "5.6.7.8"`, usual + " forwarded=5.6.7.8"},
	{head + ` 41 "example.com" "session=SECRET"`, bare},

	// Fields out of place.
	{head + ` "http://r/" "5.6.7.8" "VLC/3"`, usual + " forwarded=5.6.7.8"},
	{head + ` "http://r/" "-" "VLC/3"`, usual},
	{head + ` "5.6.7.8" "http://r/" "VLC/3"`, usual + " forwarded=5.6.7.8"},
	{head + ` "fd00::1" "http://r/" "Winamp 2.81"`, bare + " referrer=http://r/ agent=Winamp 2.81 forwarded=fd00::1"},
	{head + ` "VLC/3" "http://r/"`, usual},
	{head + ` "VLC/3"`, bare + " agent=VLC/3"},
	{head + ` "-" "5.6.7.8"`, bare + " forwarded=5.6.7.8"},
	{head + ` "-" "http://r/?token=SECRET"`, bare + " referrer=http://r/?token=SECRET"},
	{head + ` "-" "https://r.example/bot"`, bare + " agent=https://r.example/bot"},
	{head + ` "-" "https://r.example/ crawler" "-"`, bare + " agent=https://r.example/ crawler"},
	{head + ` "" "" 41948 013 "fe" "be" "s1" 0 0 ---- "" "" "VLC/3" `, bare + " agent=VLC/3"},
	{head + ` "-" "-" "Bearer abc/1xyz" "HTTP/1.1"`, bare},
	{head + ` "r.example/page" "Podcasts"`, bare + " referrer=r.example/page agent=Podcasts"},

	// Forwarded addresses, and the server's own.
	{combined + ` "unknown, 5.6.7.8:4711"`, usual + " forwarded=unknown, 5.6.7.8:4711"},
	{combined + ` "example.com" "5.6.7.8, 10.0.0.1"`, usual + " forwarded=5.6.7.8, 10.0.0.1"},
	{combined + ` 5.6.7.8, 10.0.0.1 0.001`, usual + " forwarded=5.6.7.8, 10.0.0.1 lasted=1"},
	{combined + ` xff="10.0.0.9" server=9.9.9.9`, usual + " forwarded=10.0.0.9"},
	{combined + ` "-" "10.0.0.5" "9.9.9.9:80"`, usual},
}

func TestFieldsAfterTheSize(t *testing.T) { checkAll(t, tailSamples) }

// A blank at the end of a line keeps it from the short cut.
func TestShortCutChangesNothing(t *testing.T) {
	values := []string{"-", "", "http://r/", "https://r/ (x)", "Mozilla/5.0", "VLC/3", "Podcasts", "5.6.7.8", "50.60.70.80", "0.001, 0.002", "FD00::1", "::1", "0.003", "video/mp4"}
	p := Format{families: anyFamily}.NewParser()
	read := func(line string) (string, uint8) {
		var r Record
		if err := p.Parse([]byte(line), &r); err != nil {
			return err.Error(), 0
		}
		return describeAll(r), r.Parts
	}
	for _, first := range values {
		for _, second := range values {
			lines := []string{head + ` "` + first + `" "` + second + `"`}
			for _, third := range values {
				lines = append(lines, lines[0]+` "`+third+`"`)
			}
			for _, line := range lines {
				lines = append(lines, line+" 12.500", line+" 12", line+" x")
			}
			for _, line := range lines {
				got, gotParts := read(line)
				if want, parts := read(line + " "); got != want || gotParts != parts {
					t.Errorf("%s\ngot  %s in %d parts\nwant %s in %d", line, got, gotParts, want, parts)
				}
			}
		}
	}
}

func opening(text string) string { return text + strings.TrimPrefix(head, "1.2.3.4 - -") }

var partySamples = []sample{
	{opening(`1.2.3.4 - ada`), bare + " user=ada"},
	{opening(`1.2.3.4 - ada l.`), bare + " user=ada l."},
	{opening(`1.2.3.4 - ada.lovelace`), bare + " user=ada.lovelace"},
	{opening(`1.2.3.4 - ada@example.com`), bare + " user=ada@example.com"},
	{opening(`1.2.3.4 - Zo\xC3\xAB`), bare + " user=Zoë"},
	{opening(`1.2.3.4 ident ada`), bare + " user=ada"},
	{opening(`1.2.3.4 "-" "-"`), bare},
	{opening(`1.2.3.4 - ""`), bare},
	{opening(`1.2.3.4 - media.example.org`), bare},
	{opening(`1.2.3.4 - - media.example.org`), bare},
	{opening(`1.2.3.4 - 8f14e45fceea167a5a36dedd4bea2543`), bare},
	{opening(`1.2.3.4 - ada 8f14e45f-ceea-167a-5a36-dedd4bea2543`), bare + " user=ada"},
	{opening(`1.2.3.4 - 5.6.7.8`), bare + " forwarded=5.6.7.8"},
	{opening(`e.com:443 1.2.3.4 - ada`), bare + " host=e.com:443 user=ada"},
	{opening(`9.9.9.9:80 1.2.3.4 - -`), bare + " host=9.9.9.9:80"},
	{opening(`1.2.3.4 e.com - -`), bare + " host=e.com"},
	{opening(`[e.com:443] 2027-01-02 13:25:14.250 info: 1.2.3.4 - ada`), bare + " user=ada"},

	// lighttpd has the host in the ident's place.
	{opening(`1.2.3.4 e.com -`), bare + " host=e.com"},
	{opening(`1.2.3.4 cafe.de:81 ada`), bare + " host=cafe.de:81 user=ada"},
	{opening(`1.2.3.4 9.9.9.9:8080 -`), bare + " host=9.9.9.9:8080"},
	{opening(`1.2.3.4 192.168.1.2 ada`), bare + " host=192.168.1.2 user=ada"},
}

func TestFieldsBeforeTheTime(t *testing.T) { checkAll(t, partySamples) }

const nextLine = `5.6.7.8 - ada@example.com ` + stamp + ` "GET /b.mp4 HTTP/1.1" 200 5000 "-" "Mozilla/5.0"`

var tornSamples = []sample{
	{head + ` "-" "Mozilla/5.0 Fire` + nextLine, errTorn.Error()},
	{head + ` "-" "Mozilla/5.0 Fire2027/01/02 13:25:14 [error] 7#7: client: 5.6.7.8, request: "GET / HTTP/1.1"`, errTorn.Error()},
	{head + ` ` + nextLine, errTorn.Error()},
	{combined + nextLine, errTorn.Error()},
	{haproxyLine + `{Mozilla/5.0 Fire` + haproxyLine + `{VLC/3} "GET /b.mp4 HTTP/1.1"`, errTorn.Error()},
	{haproxyLine + `"GET /a.mp4?x` + haproxyLine + `"GET /b.mp4 HTTP/1.1"`, errTorn.Error()},
}

func TestTornLines(t *testing.T) {
	checkAll(t, tornSamples)
	check(t, combinedTemplate, tornSamples[:2])
}

// Wherever a line is torn, no text of the record may hold the next line's client.
func TestNoTearLeaks(t *testing.T) {
	p := Format{families: anyFamily}.NewParser()
	lines := []string{combined + ` "-" 0.003`, haproxyLine + `{http://r/|VLC/3} "GET /a.mp4 HTTP/1.1"`}
	for _, s := range layoutSamples {
		lines = append(lines, s.lines)
	}
	for _, line := range lines {
		next := strings.NewReplacer("1.2.3.4", "5.6.7.8", "2001:db8::7", "5.6.7.8").Replace(line)
		for cut := range line {
			var r Record
			if p.Parse([]byte(line[:cut]+next), &r) != nil {
				continue
			}
			for _, text := range [][]byte{r.Target, r.Referrer, r.UserAgent, r.ContentType} {
				if strings.Contains(string(text), "5.6.7.8") {
					t.Errorf("%s\ngives %s", line[:cut]+next, describe(r))
				}
			}
		}
	}
}

func TestCapturedHeaders(t *testing.T) {
	const request, read = ` "GET /a.mp4 HTTP/1.1"`, "2001:db8::7 GET /a.mp4 200 5000"
	const times = " at=-3599600 lasts=1" // HAProxy writes local time
	for captured, want := range map[string]string{
		`{TelegramBot (like TwitterBot)}`:                                 " agent=TelegramBot (like TwitterBot)",
		`{Roku/DVP-12.5 (12.5.0.4178)}`:                                   " agent=Roku/DVP-12.5 (12.5.0.4178)",
		`{Slackbot-LinkExpanding 1.0 (+https://api.slack.com/r)}`:         " agent=Slackbot-LinkExpanding 1.0 (+https://api.slack.com/r)",
		`{Roku/DVP-12.5}`:                                                 " agent=Roku/DVP-12.5",
		`{en-US|gzip, br|DE|Googlebot}`:                                   " agent=Googlebot",
		`{10.0.0.1:80|en-US,en;q=0.9|Winamp 2.81} {video/mp4|nginx/1.24}`: " agent=Winamp 2.81 type=video/mp4",
		`{Bearer SECRET|sid=SECRET|f3a9c1d2e4b5a6978877665544332211|*/*}`: "",
		`{Mon, 04 Jan 2027 16:50:28 GMT|bytes=0-|keep-alive}`:             "",
		`{application/json|VLC/3}`:                                        " agent=VLC/3",
		`{lighttpd/1.4.69|video/mp4}`:                                     " type=video/mp4",
	} {
		checkAll(t, []sample{{haproxyLine + captured + request, read + want + times}})
	}
}
