package logformat

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/viewtally/viewtally/internal/testkit"
)

const (
	stamp    = `[02/Jan/2027:13:25:14 +0000]`
	combined = `1.2.3.4 - - ` + stamp + ` "GET /a.mp4 HTTP/1.1" 200 5000 "http://r/" "VLC/3"`
	usual    = `1.2.3.4 GET /a.mp4 200 5000 referrer=http://r/ agent=VLC/3`
	instant  = 1798896314000
)

// A sample is some lines, and what the last one yields.
type sample struct{ lines, want string }

func changed(old, with string) string { return strings.Replace(combined, old, with, 1) }

func describe(r Record) string {
	s := fmt.Sprintf("%s %s %s %d %d", r.Client, r.Method, r.Target, r.Status, r.Bytes)
	for i, value := range [][]byte{r.Host, r.Query, r.Referrer, r.UserAgent, r.ForwardedFor, r.CMCD} {
		if len(value) > 0 {
			s += fmt.Sprintf(" %s=%s", []string{"host", "query", "referrer", "agent", "forwarded", "cmcd"}[i], value)
		}
	}
	return s
}

// describeAll adds the fields that only some logs have, and the time as milliseconds after the instant.
func describeAll(r Record) string {
	s := describe(r)
	for i, value := range [][]byte{r.User, r.Viewer, r.ContentType} {
		if len(value) > 0 {
			s += fmt.Sprintf(" %s=%s", []string{"user", "viewer", "type"}[i], value)
		}
	}
	if r.Time != instant {
		s += fmt.Sprintf(" at=%d", r.Time-instant)
	}
	switch {
	case r.Duration != unknownDuration && r.TimeIsStart:
		s += fmt.Sprintf(" lasts=%d", r.Duration)
	case r.Duration != unknownDuration:
		s += fmt.Sprintf(" lasted=%d", r.Duration)
	}
	return s
}

// TestMain leaves UTC, so that a time read in the wrong zone shows.
func TestMain(m *testing.M) {
	time.Local = time.FixedZone("", 3600)
	m.Run()
}

func check(t *testing.T, format string, samples []sample) {
	t.Helper()
	f, err := Compile(format)
	testkit.Must(t, err)
	checkWith(t, f, describe, samples)
}

// checkAll compares every field, with no format given.
func checkAll(t *testing.T, samples []sample) {
	t.Helper()
	checkWith(t, Format{families: anyFamily}, describeAll, samples)
}

func checkWith(t *testing.T, f Format, describe func(Record) string, samples []sample) {
	t.Helper()
	for _, s := range samples {
		p := f.NewParser()
		var r Record
		var err error
		for line := range strings.SplitSeq(s.lines, "\n") {
			err = p.Parse([]byte(line), &r)
		}
		got := describe(r)
		if err != nil {
			got = err.Error()
		}
		if got != s.want {
			t.Errorf("%q\ngot  %s\nwant %s", s.lines, got, s.want)
		}
	}
}

var ncsaSamples = []sample{
	{combined, usual},
	{"\uFEFF" + combined + "\r", usual},
	{"\x00\x00\x00" + combined, usual},
	{"  " + combined + " ", usual},
	{changed("HTTP/1.1", "HTTP/2.0"), usual},
	{changed("HTTP/1.1", "HTTP/3"), usual},
	{changed(" HTTP/1.1", ""), usual},
	{changed("- -", "- john doe"), usual},
	{changed("- -", `- ""`), usual},
	{changed("- -", `- x - [01/Jan/2000:00:00:00 +0000] \"GET`), usual},
	{changed("- -", "ident -"), usual},
	{changed("- -", "ident john doe"), usual},
	{combined + ` 0.003 "router@docker" rt=5`, usual},
	{combined + ` "-"`, usual},
	{combined + `"5.6.7.8"`, usual + " forwarded=5.6.7.8"},
	{changed("VLC/3", `VLC/3 "x" y`) + ` 12 "web@docker" "http://10.0.0.3" 4ms`, usual + ` "x" y`},
	{combined + ` "5.6.7.8, 10.0.0.1" 0.003`, usual + " forwarded=5.6.7.8, 10.0.0.1"},
	{changed("/a.mp4", `/a b\xC3\xa9.mp4`), strings.Replace(usual, "/a.", "/a bé.", 1)},
	{changed("VLC/3", `VLC/3 \"x\x22 \\`), usual + ` "x" \`},
	{changed(`5000 "http://r/" "VLC/3"`, `- "-" ""`), "1.2.3.4 GET /a.mp4 200 -1"},
	{changed(` "http://r/" "VLC/3"`, ""), "1.2.3.4 GET /a.mp4 200 5000"},
	{changed(`5000 "http://r/" "VLC/3"`, "12345678901"), "1.2.3.4 GET /a.mp4 200 12345678901"},
	{"example.com:443 " + combined, strings.Replace(usual, " referrer", " host=example.com:443 referrer", 1)},
	{"e.com:80 dsl.example ident jo " + stamp + ` "GET / HTTP/1.0" 200 1`, "dsl.example GET / 200 1 host=e.com:80"},
	{"dsl.example ident jo " + stamp + ` "GET / HTTP/1.0" 200 1`, "dsl.example GET / 200 1"},
	{"5.6.7.8, " + combined, "5.6.7.8, " + usual},
	{changed("GET /a.mp4 HTTP/1.1", ""), ErrJunk.Error()},
	{changed("GET /a.mp4 HTTP/1.1", "-"), ErrJunk.Error()},
	{changed("GET /a.mp4 HTTP/1.1", `\x16\x03\x01\x02 \x22`), ErrJunk.Error()},
	{changed("Jan", "Foo"), errTime.Error()},
	{changed("200", "OK!"), errStatus.Error()},
	{changed("5000", "5,000"), errSize.Error()},
	{strings.TrimSuffix(combined, `3"`), errCut.Error()},
	{combined + "\r" + combined, errBareCR.Error()},
	{`2027/01/02 13:25:14 [error] 7#7: *1 open() "/a.mp4" failed, client: 1.2.3.4, request: "GET /a.mp4 HTTP/1.1"`, ErrMessage.Error()},
}

func TestCommonAndCombined(t *testing.T) { check(t, "", ncsaSamples) }

func TestPrefixes(t *testing.T) {
	const asJSON = `{"time":"2027-01-02T13:25:14Z","ip":"1.2.3.4","request":"GET /a.mp4 HTTP/1.1","status":"200","bytes":"5000","referrer":"http://r/","agent":"VLC/3"}`
	for _, prefix := range []string{
		"Jan  2 13:25:14 web1 nginx: ",
		"<190>Jan 12 13:25:14 nginx[7]: ",
		"Jan 02 13:25:14.123456 fe80::1 nginx[7]: ",
		"2027-01-02T13:25:14.123456+01:00 web1 nginx[7]: ",
		"<190>1 2027-01-02T13:25:14Z web1 nginx 7 - - ",
		`<190>1 2027-01-02T13:25:14Z web1 nginx 7 - [a b="\] "][c] ` + "\uFEFF",
		"2027-01-02T13:25:14.123456789Z stdout F ",
		"2027-01-02T13:25:14.123456789Z ",
	} {
		check(t, "", []sample{{prefix + combined, usual}, {prefix + asJSON, usual}})
	}
	check(t, "", []sample{
		{"web-1  | " + combined, usual},
		{"2027-01-02 13:25:14 web1 nginx: " + combined, usual},
		{`{"log":` + strconv.Quote(changed("VLC/3", `VLC/3\x22`)+"\r\n") + `,"stream":"stdout"}`, usual + `"`},
		{`{"log":"\n","stream":"stdout"}`, ErrBlank.Error()},
	})
}

const haproxyLine = `2001:db8::7:50312 [02/Jan/2027:13:25:14.400] www~ video/s1 0/0/0/1/1 200 5000 - - ---- 1/1/0/0/0 0/0 `

var haproxySamples = []sample{
	{haproxyLine + `"GET https://e.com/a#22.mp4 HTTP/2.0" 0/0000000000000000/0/0/0 e.com/TLSv1.3/X`, `2001:db8::7 GET https://e.com/a".mp4 200 5000`},
	{
		haproxyLine + `{e.com|bytes=0-|5.6.7.8||http://r/|VLC/3 #7Cx} {video/mp4} "GET /a.mp4 HTTP/1.1"`,
		"2001:db8::7 GET /a.mp4 200 5000 host=e.com referrer=http://r/ agent=VLC/3 |x forwarded=5.6.7.8",
	},
	{haproxyLine + `{video/3gpp|bytes 0-1/200} "GET /a.mp4 HTTP/1.1"`, "2001:db8::7 GET /a.mp4 200 5000"},
	{strings.Replace(haproxyLine, "200 5000", "-1 +243", 1) + `"GET /a.mp4?cut=by-hapro`, "2001:db8::7 GET /a.mp4?cut=by-hapro 0 -1"},
	{haproxyLine + `"GET /a.mp4`, errCut.Error()},
	{haproxyLine + `"<BADREQ>"`, ErrJunk.Error()},
	{"1.2.3.4:5 [02/Jan/2027:13:25:14.400] www/1: SSL handshake failure", ErrJunk.Error()},
}

func TestHAProxy(t *testing.T) { check(t, "", haproxySamples) }

const (
	jsonStart  = `{"time_local":"02/Jan/2027:13:25:14 +0000","remote_addr":"1.2.3.4","status":200,`
	caddyStart = `{"ts":1798896314.8,"logger":"http.log.access","request":{"remote_ip":"1.2.3.4","method":"GET","uri":"/a.mp4","headers":{`
)

var jsonSamples = []sample{
	{`{ "@timestamp" : "2027-01-02T13:25:14+00:00", "remoteAddr": "1.2.3.4", "request": "GET \/a.mp4 HTTP\/1.1", "uri": "/rewritten", "status": 200 , "bytes_sent": 5300, "body_bytes_sent": 5000, "http_referrer": "http://r/", "User-Agent": "VLC/3", "x": [1, {"status": "]"}], "xff": null }`, usual},
	{jsonStart + `"request_method":"HEAD","uri":"/a.mp4","args":"id=1","upstream_time":-,"host":""}`, "1.2.3.4 HEAD /a.mp4 200 -1 query=id=1"},
	{jsonStart + `"path":"/a.mp4","agent":"\ud83c\udfac \x22\u00e9\\"}`, `1.2.3.4 GET /a.mp4 200 -1 agent=🎬 "é\`},
	{jsonStart + `"agent":"earlier"}` + "\n" + jsonStart + `"request":"/a.mp4"}`, "1.2.3.4 GET /a.mp4 200 -1"},
	{jsonStart + `"RequestPath":"/a.mp4","request_Uri":["/forged.mp4"]}`, "1.2.3.4 GET /a.mp4 200 -1"},
	{jsonStart + `"uri":"/a.mp4",}`, "1.2.3.4 GET /a.mp4 200 -1"},
	{jsonStart + `"method":"","uri":""}`, ErrJunk.Error()},
	{jsonStart + `"uri":"/a.mp4"`, errJSON.Error()},
	{jsonStart + `"uri":"/a.mp4"}{}`, errJSON.Error()},
	{jsonStart + strings.Repeat(`"request":{`, 100) + strings.Repeat("}", 101), errJSON.Error()},
	{`{"level":"info","msg":"started"}`, ErrMessage.Error()},
	{`{"ip":"1.2.3.4","file":"/a.mp4"}`, errTarget.Error()},
	{`{"uri":"/a.mp4","status":200,"ts":1798896314}`, errClient.Error()},
	{
		caddyStart + `"Status":["404"],"Client-Ip":["6.6.6.6"],"Cmcd-Request":["su"],"Cmcd-Object":["ot=v"],"X-Forwarded-For":["5.6.7.8","10.0.0.1"]}},"size":5000,"status":200,"resp_headers":{"Referer":["x"]}}`,
		"1.2.3.4 GET /a.mp4 200 5000 forwarded=5.6.7.8,10.0.0.1 cmcd=ot=v,su,",
	},
	{strings.Replace(caddyStart, "log.access", "handlers.reverse_proxy", 1) + `}},"status":200}`, ErrMessage.Error()},
	{
		`{"date":"2027-01-02","time":"13:25:14","x-edge-location":"FRA56","sc-bytes":"5000","c-ip":"1.2.3.4","cs-method":"GET","cs-uri-stem":"/a%2520b.mp4","sc-status":"200","cs(User-Agent)":"VLC%25203"}`,
		"1.2.3.4 GET /a%20b.mp4 200 5000 agent=VLC 3",
	},
}

func TestJSON(t *testing.T) { check(t, "", jsonSamples) }

const w3cHeader = "#Fields: date time c-ip cs-method cs-uri-stem sc-status cs(User-Agent) x-other\n"

var w3cSamples = []sample{
	{w3cHeader + "2027-01-02 13:25:14 1.2.3.4 GET /a+b.mp4 200 VLC+3 -", "1.2.3.4 GET /a+b.mp4 200 -1 agent=VLC 3"},
	{w3cHeader + `2027-01-02 13:25:14 1.2.3.4 GET "/a b.mp4" 200 "C++ ""x""" -`, `1.2.3.4 GET /a b.mp4 200 -1 agent=C++ "x"`},
	{w3cHeader + "2027-01-02\t13:25:14\t1.2.3.4\tGET\t/a.mp4\t200\tVLC 3\t-", "1.2.3.4 GET /a.mp4 200 -1 agent=VLC 3"},
	{w3cHeader + "2027-01-02\t13:25:14\t1.2.3.4\tGET\t/a.mp4\t200\tVL", errColumns.Error()},
	{w3cHeader + "2027-01-02 13:25:14 1.2.3.4 GET /a.mp4 200 VLC 3 -", errColumns.Error()},
	{w3cHeader + "#Fields: sc-status sc-substatus cs-uri-stem c-ip time date\n200 0 /100%+fun.mp4 1.2.3.4 13:25:14 2027-01-02", "1.2.3.4 GET /100%25%20fun.mp4 200 -1"},
	{w3cHeader + combined, usual},
}

func TestW3C(t *testing.T) { check(t, "", w3cSamples) }

func TestStateHoldsOnlyKnownNames(t *testing.T) {
	p := Format{families: w3c}.NewParser()
	if err := p.Parse([]byte("#Fields: date 1.2.3.4 c-ip a?b=c"), new(Record)); !errors.Is(err, ErrComment) {
		t.Fatal(err)
	}
	if got := string(p.State()); got != "#Fields: date - c-ip -" {
		t.Errorf("got state %q", got)
	}
}

func TestNamedFormatRefusesOthers(t *testing.T) {
	check(t, "Combined", []sample{{combined, usual}, {jsonStart + `"uri":"/a.mp4"}`, errMismatch.Error()}})
	check(t, "caddy", []sample{{combined, errMismatch.Error()}})
}

func TestTimes(t *testing.T) {
	const hour = 3600_000
	c := clock{location: time.Local}
	for text, want := range map[string]int64{
		"02/Jan/2027:13:25:14 +0000":      instant,
		"02/Jan/2027:13:25:14 +0100":      instant - hour,
		"02/Jan/2027:13:25:14 +0200":      instant - 2*hour,
		"02/Jan/2027:13:25:14 -0930":      instant + 9.5*hour,
		"02/Jan/2027:11:25:14 +0000":      instant - 2*hour,
		"02/Jan/2027:13:25:14.4":          time.Date(2027, 1, 2, 13, 25, 14, 4e8, time.Local).UnixMilli(),
		"2027-01-02T13:25:14Z":            instant,
		"2027-01-02T13:25:14.123456Z":     instant + 123,
		"2027-01-02T14:25:14+01:00":       instant,
		"2027-01-02 14:25:14,5 +01":       instant + 500,
		"2027/01/02 14:25:14.001+0100":    instant + 1,
		"1798896314":                      instant,
		"1798896314.8026187":              instant + 802,
		"1.7988963148026187e+09":          instant + 802,
		"1798896314802.5":                 instant + 802,
		"1798896314802618700":             instant + 802,
		"30/Feb/2027:13:25:14 +0000":      0,
		"02/Jan/2027:24:25:14 +0000":      0,
		"02/Jan/2027:13:61:14 +0000":      0,
		"2027-01-02T13:25:14 and so on":   0,
		"01/02/2027 13:25:14 PM any zone": 0,
		"0.003":                           0,
	} {
		if got, ok := c.read([]byte(text)); ok != (want != 0) || ok && got != want {
			t.Errorf("%s: got %d, %v; want %d", text, got, ok, want)
		}
	}
}

func fuzzSamples(f *testing.F, samples []sample) {
	for _, s := range samples {
		f.Add(s.lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		p := Format{families: anyFamily, viewer: viewerField{fromKey, []byte("userid")}}.NewParser()
		for line := range strings.SplitSeq(lines, "\n") {
			var r Record
			if p.Parse([]byte(line), &r) == nil && (len(r.Method) == 0 || r.Status > 999 || r.Bytes < -1 || r.Duration < -1) {
				t.Errorf("%q gives %s", line, describe(r))
			}
		}
	})
}

func FuzzNCSA(f *testing.F) {
	fuzzSamples(f, append(ncsaSamples, sample{lines: `<190>1 2027-01-02T13:25:14Z a b 7 - [a] ` + combined}, sample{lines: "Jan  2 13:25:14 a b: " + combined}))
}
func FuzzHAProxy(f *testing.F) { fuzzSamples(f, haproxySamples) }
func FuzzJSON(f *testing.F)    { fuzzSamples(f, jsonSamples) }
func FuzzTail(f *testing.F)    { fuzzSamples(f, slices.Concat(tailSamples, partySamples, tornSamples)) }
func FuzzProducts(f *testing.F) {
	fuzzSamples(f, slices.Concat(layoutSamples, keySamples, wrappedSamples))
}
func FuzzW3C(f *testing.F) { fuzzSamples(f, w3cSamples) }

// FuzzValues compares the hand-written decoders with the standard library's.
func FuzzValues(f *testing.F) {
	f.Add(`a "b" \ 🎬 <`+"\x01", uint64(1234567), " ")
	f.Fuzz(func(t *testing.T, text string, number uint64, after string) {
		if quoted, err := json.Marshal(text); err == nil && utf8.ValidString(text) {
			if got, rest := appendUnescaped(nil, append(quoted[1:], after...), true); string(got) != text || string(rest) != after {
				t.Errorf("%s: got %q, then %q", quoted, got, rest)
			}
		}
		if number %= 1e18; after == "" || !isDigit(after[0]) {
			digits := strconv.FormatUint(number, 10)
			if got, length := leadingNumber([]byte(digits + after)); uint64(got) != number || length != len(digits) {
				t.Errorf("%q: got %d in %d digits", digits+after, got, length)
			}
		}
	})
}
