package httpin_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/httpin"
	"github.com/viewtally/viewtally/agent/internal/agenttest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// A shelf stands in for the spool.
type shelf struct {
	events []event.Event
	err    error
}

func (s *shelf) Store(n int, fill func(int, *event.Event)) error {
	for i := 0; i < n && s.err == nil; i++ {
		s.events = append(s.events, event.Event{})
		fill(i, &s.events[len(s.events)-1])
	}
	return s.err
}

func newEdge(t *testing.T) *edge.Edge {
	e, err := edge.New(edge.Options{}, agenttest.Key)
	testkit.Must(t, err)
	return e
}

func newAPI(t *testing.T, token string) (http.Handler, *shelf) {
	s := new(shelf)
	api := &httpin.API{Edge: newEdge(t), Store: s, Token: token, Health: func() error { return s.err }, Metrics: func(io.Writer) {}}
	return api.Handler(), s
}

// call makes a request such as "POST /v1/views". Headers come as name, value, name, value.
func call(handler http.Handler, request, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	r.RemoteAddr = "127.0.0.1:5555"
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w
}

func TestBodiesAsPeopleSaveThem(t *testing.T) {
	const a, b = `{"video":"café","viewer":"42","time":"2026-11-02T10:00:00Z"}`, `{"video":"b"}`
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b)
		testkit.Must(t, err)
		return text
	}
	timed := func(stamp string) string { return strings.Replace(a, `"2026-11-02T10:00:00Z"`, stamp, 1) + b }
	for name, body := range map[string]string{
		"lines":              a + "\n" + b,
		"an array":           "\n[\n\t" + a + ",\n\t" + b + "\n]\n",
		"CRLF, blanks, BOM":  "\uFEFF" + a + "\r\n\r\n" + b + "\r\n",
		"UTF-16LE":           utf16(unicode.LittleEndian),
		"UTF-16BE":           utf16(unicode.BigEndian),
		"other spellings":    `{"Video":"caf\u00e9","viewer":42,"time":"2026-11-02T10:00:00Z","id":null,"page":{}}` + b,
		"a space and offset": timed(`"2026-11-02 11:00:00.000+01:00"`),
		"a short offset":     timed(`"2026-11-02T05:00:00-0500"`),
		"seconds":            timed(`1793613600`),
		"milliseconds":       timed(`1793613600000`),
	} {
		handler, s := newAPI(t, "")
		if w := call(handler, "POST /v1/views", body); w.Code != http.StatusAccepted || len(s.events) != 2 {
			t.Errorf("%s: got %d %s", name, w.Code, w.Body)
			continue
		}
		e := s.events[0]
		if string(e.Path) != "café" || e.Time != time.Date(2026, 11, 2, 10, 0, 0, 0, time.UTC).UnixMilli() ||
			e.Viewer != newEdge(t).MessageViewer([]byte("42")) || e.Kind != event.Message || e.Bytes != event.UnknownBytes {
			t.Errorf("%s: got %+v", name, e)
		}
	}
}

func TestABadBodyIsRefusedWhole(t *testing.T) {
	const good = `{"video":"a"}`
	for body, want := range map[string]string{
		"":                              "empty",
		good + `{"viewer":"u"}`:         `record 2: \"video\" is missing`,
		"[" + good + `,{"video":[]}]`:   `record 2: \"video\" must be a string`,
		"[" + good + `,7]`:              "record 2: it is a JSON number",
		"[" + good:                      "ends too soon",
		"[" + good + "]" + good:         "something follows",
		good + "}":                      "something follows",
		good + `{"video":"b"`:           "record 2: the body ends too soon",
		"video=a":                       "record 1: it is not JSON",
		`{"video":"caf` + "\xe9\"}":     "not UTF-8",
		`{"video":"a","time":20261102}`: `\"time\"`,
		`{"video":"a","time":"2026-11-02 10:00:00"}`:    "with a zone",
		`{"video":"a","time":"1969-01-01T00:00:00Z"}`:   "before 1970",
		`{"video":"` + strings.Repeat("v", 5000) + `"}`: "may have 4096",
		strings.Repeat("[", 100_000):                    "not JSON",
		strings.Repeat(good, 100_000):                   "over 1 MiB",
	} {
		handler, s := newAPI(t, "")
		status := http.StatusBadRequest
		if len(body) > 1<<20 {
			status = http.StatusRequestEntityTooLarge
		}
		if w := call(handler, "POST /v1/views", body); w.Code != status || !strings.Contains(w.Body.String(), want) || len(s.events) > 0 {
			t.Errorf("%.60q: got %d %s and %d events, want %q", body, w.Code, w.Body, len(s.events), want)
		}
	}
}

func TestWhoAMessageIsFrom(t *testing.T) {
	handler, s := newAPI(t, "")
	call(handler, "POST /v1/views", `{"video":"a"} {"video":"a"} {"video":"a","viewer":"x"} {"video":"a","id":"x"} {"video":"a","id":"x"}`)
	viewers := map[uint64]int{}
	for _, e := range s.events {
		viewers[e.Viewer]++
	}
	if len(viewers) != 4 || viewers[s.events[4].Viewer] != 2 {
		t.Errorf("only the retry should share a viewer: %v", viewers)
	}
}

func TestAccess(t *testing.T) {
	for _, tc := range []struct {
		token, request string
		headers        []string
		want           int
	}{
		{"s3", "POST /v1/views", []string{"Authorization", "bearer s3"}, 202},
		{"s3", "POST /v1/views", []string{"Authorization", "Bearer s4"}, 401},
		{"s3", "POST /v1/views", nil, 401},
		{"s3", "GET /metrics", nil, 401},
		{"s3", "GET /healthz", nil, 200},
		{"", "POST /v1/views", []string{"Origin", "https://example.com"}, 403},
		{"", "GET /v1/views", nil, 405},
		{"", "POST /v1/beacon", nil, 404},
	} {
		handler, s := newAPI(t, tc.token)
		if w := call(handler, tc.request, `{"video":"a"}`, tc.headers...); w.Code != tc.want || (len(s.events) > 0) != (tc.want == 202) {
			t.Errorf("%+v: got %d and %d events", tc, w.Code, len(s.events))
		}
	}
}

func TestAFullSpoolAsksForARetry(t *testing.T) {
	handler, s := newAPI(t, "")
	s.err = errors.New("full")
	for _, request := range []string{"POST /v1/views", "GET /healthz"} {
		if w := call(handler, request, `{"video":"a"}`); w.Code != 503 || w.Header().Get("Retry-After") == "" {
			t.Errorf("%s: got %d with %v", request, w.Code, w.Header())
		}
	}
}

func newBeacons(t *testing.T) (http.Handler, *shelf) {
	s := new(shelf)
	beacons, err := httpin.NewBeacons(newEdge(t), s, []string{"https://Site.example:443/"})
	testkit.Must(t, err)
	return beacons.Handler(), s
}

func TestABeaconIsLikeALoggedRequest(t *testing.T) {
	handler, s := newBeacons(t)
	w := call(handler, "POST /v1/beacon", `[{"url":"https://cdn.example/v/clip1/seg1.ts?token=hush#t=5"},{"url":"/v/other.mp4"}]`,
		"Origin", "https://site.example", "User-Agent", "Player/1", "X-Forwarded-For", "198.51.100.9, 203.0.113.1")
	if w.Code != 202 || w.Header().Get("Access-Control-Allow-Origin") != "https://site.example" {
		t.Fatalf("got %d %s with %v", w.Code, w.Body, w.Header())
	}
	var logged event.Event
	newEdge(t).NewReader().Line([]byte(agenttest.Line(1)), &logged)
	if e := s.events[0]; e.Viewer != logged.Viewer || !bytes.Equal(e.Path, logged.Path) || e.Kind != event.Beacon ||
		string(e.Host) != "cdn.example" || string(e.Referrer) != "site.example" || len(e.Params) > 0 {
		t.Errorf("got %+v for %+v", e, logged)
	}
}

func TestWhatTheBeaconRefuses(t *testing.T) {
	const good = `{"url":"/a.mp4"}`
	for _, tc := range []struct {
		request, body, origin string
		want                  int
	}{
		{"OPTIONS /v1/beacon", "", "https://site.example", 204},
		{"POST /v1/beacon", good, "https://other.example", 403},
		{"POST /v1/beacon", `{"url":"a.mp4"}`, "", 400},
		{"POST /v1/beacon", good + `{"url":"/a.html"}`, "", 400},
		{"POST /v1/beacon", strings.Repeat(good, 101), "", 400},
		{"POST /v1/views", `{"video":"a"}`, "", 404},
		{"GET /metrics", "", "", 404},
	} {
		handler, s := newBeacons(t)
		if w := call(handler, tc.request, tc.body, "Origin", tc.origin); w.Code != tc.want || len(s.events) > 0 {
			t.Errorf("%.100s: got %d %s", fmt.Sprint(tc), w.Code, w.Body)
		}
	}
	if _, err := httpin.NewBeacons(nil, nil, []string{"example.com"}); err == nil {
		t.Error("a bare host passed for an origin")
	}
}

func TestBeaconsAreLimitedByClient(t *testing.T) {
	handler, _ := newBeacons(t)
	from := func(client string) int {
		return call(handler, "POST /v1/beacon", `{"url":"/a.mp4"}`, "X-Forwarded-For", client).Code
	}
	taken := 0
	for taken < 1000 && from(fmt.Sprintf("2001:db8::%x", taken)) == 202 {
		taken++
	}
	// Two clients share an allowance once in 32,768 runs.
	if taken < 100 || taken == 1000 || from("203.0.113.1") != 202 && from("203.0.113.2") != 202 {
		t.Errorf("one client got %d through, or others were held back", taken)
	}
}

func TestTheMonitorNeedsNoTokenAndTakesNothing(t *testing.T) {
	api := &httpin.API{Token: "secret", Health: func() error { return nil }, Metrics: func(io.Writer) {}}
	for request, want := range map[string]int{"GET /metrics": 200, "GET /healthz": 200, "POST /v1/views": 404, "POST /v1/readings": 404} {
		if w := call(api.Monitor(), request, `{"video":"a"}`); w.Code != want {
			t.Errorf("%s: got %d, want %d", request, w.Code, want)
		}
	}
}

func TestABeaconsBodyIsSmall(t *testing.T) {
	beacons, err := httpin.NewBeacons(newEdge(t), new(shelf), nil)
	testkit.Must(t, err)
	w := call(beacons.Handler(), "POST /v1/beacon", `{"url":"/a.mp4"}`+strings.Repeat(" ", 64<<10))
	if w.Code != http.StatusRequestEntityTooLarge || !strings.Contains(w.Body.String(), "over 64 KiB") {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}
