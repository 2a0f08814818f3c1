package edge_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// A request is what a server knows before it writes a line.
type request struct {
	client, path, query, referrer, agent string
	at                                   time.Time
	size                                 int
}

const clfTime = "02/Jan/2006:15:04:05 -0700"

var (
	nginxEscapes      = strings.NewReplacer(`"`, `\x22`, `\`, `\x5C`, "é", `\xC3\xA9`)
	apacheEscapes     = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "é", `\xc3\xa9`)
	haproxyEscapes    = strings.NewReplacer(`"`, "#22", "é", "#C3#A9")
	cloudFrontEscapes = strings.NewReplacer("%", "%25", " ", "%20", `"`, "%22", `\`, "%5C", "é", "%C3%A9")
)

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always has a JSON form
	return string(quoted)
}

func (q request) target() string { return strings.TrimSuffix(q.path+"?"+q.query, "?") }

func (q request) ncsa(client, host string, escapes *strings.Replacer) string {
	return fmt.Sprintf(`%s - - [%s] "GET %s%s HTTP/1.1" 200 %d "%s" "%s"`,
		client, q.at.Format(clfTime), host, q.target(), q.size, q.referrer, escapes.Replace(q.agent))
}

func (q request) combined() string { return q.ncsa(q.client, "", nginxEscapes) }

func (q request) nginxJSON() string {
	return fmt.Sprintf(`{"time":"%s","remote_addr":"%s","method":"GET","uri":"%s","status":200,"body_bytes_sent":"%d","request_time":0.004,"referer":"%s","user_agent":%s}`,
		q.at.Format(time.RFC3339), q.client, q.target(), q.size, q.referrer, quote(q.agent))
}

func (q request) docker(line string) string {
	return fmt.Sprintf(`{"log":%s,"stream":"stdout","time":"%s"}`, quote(line+"\n"), q.at.Format(time.RFC3339Nano))
}

func orDash(s string) string {
	if s == "" {
		return "-"
	}
	return s
}

// formats writes a request as each server does.
var formats = []struct {
	name, option, header string
	write                func(q request) string
}{
	{name: "combined", write: request.combined},
	{name: "main", write: func(q request) string { return q.ncsa("10.0.0.2", "", nginxEscapes) + ` "` + q.client + `"` }},
	{name: "vhost_combined", write: func(q request) string { return q.ncsa("example.com:443 "+q.client, "", apacheEscapes) }},
	{name: "varnishncsa", write: func(q request) string { return q.ncsa(q.client, "http://example.com", apacheEscapes) }},
	{name: "syslog", write: func(q request) string { return q.at.Format(time.Stamp) + " web1 nginx[812]: " + q.combined() }},
	{name: "docker", write: func(q request) string { return q.docker(q.combined()) }},
	{name: "json", write: request.nginxJSON},
	{name: "docker-json", write: func(q request) string { return q.docker(q.nginxJSON()) }},
	{name: "haproxy", write: func(q request) string {
		return fmt.Sprintf(`%s:50312 [%s] www~ video/origin1 0/0/1/3/9 200 %d - - ---- 3/3/0/0/0 0/0 {%s|%s} "GET %s HTTP/1.1"`,
			q.client, q.at.Local().Format("02/Jan/2006:15:04:05.000"), q.size, q.referrer, haproxyEscapes.Replace(q.agent), q.target())
	}},
	{name: "caddy", write: func(q request) string {
		return fmt.Sprintf(`{"level":"info","ts":%d.0001873,"logger":"http.log.access.log0","msg":"handled request","request":{"remote_ip":"127.0.0.1","remote_port":"56128","client_ip":"%s","proto":"HTTP/2.0","method":"GET","host":"example.com","uri":"%s","headers":{%s},"tls":{"resumed":false,"version":772,"cipher_suite":4865,"proto":"h2","server_name":"example.com"}},"bytes_read":0,"user_id":"","duration":0.000178206,"size":%d,"status":200,"resp_headers":{"Server":["Caddy"],"Vary":["Accept-Encoding"],"Etag":["\"do0nirzed1me2tjk\""],"Content-Type":["video/mp2t"],"Last-Modified":["Sat, 02 Jan 2027 13:25:09 GMT"],"Accept-Ranges":["bytes"],"Status":["404"]}}`,
			q.at.Unix(), q.client, q.target(), q.caddyHeaders(), q.size)
	}},
	{name: "traefik", write: func(q request) string {
		return fmt.Sprintf(`{"ClientAddr":"%s","ClientHost":"%s","ClientPort":"50312","ClientUsername":"-","DownstreamContentSize":%d,"DownstreamStatus":200,"Duration":1532211,"OriginContentSize":%[3]d,"OriginDuration":1402211,"OriginStatus":200,"Overhead":130000,"RequestAddr":"example.com","RequestContentSize":0,"RequestCount":812,"RequestHost":"example.com","RequestMethod":"GET","RequestPath":%s,"RequestPort":"-","RequestProtocol":"HTTP/2.0","RequestScheme":"https","RetryAttempts":0,"RouterName":"video@docker","ServiceAddr":"172.18.0.3:80","ServiceName":"video@docker","ServiceURL":"http://172.18.0.3:80","StartLocal":"%s","StartUTC":"%[5]s","entryPointName":"websecure","level":"info","msg":"","request_Referer":"%s","request_User-Agent":%s,"time":"2030-01-01T00:00:00Z"}`,
			net.JoinHostPort(q.client, "50312"), q.client, q.size, quote(q.target()), q.at.UTC().Format("2006-01-02T15:04:05.000000000Z"), q.referrer, quote(q.agent))
	}},
	{
		name:   "iis",
		header: "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) cs(Referer) sc-status sc-substatus sc-win32-status sc-bytes time-taken",
		write: func(q request) string {
			path, _ := url.PathUnescape(q.path)
			return fmt.Sprintf("%s 10.0.0.4 GET %s %s 443 - %s %s %s 200 0 0 %d 15", q.at.UTC().Format(time.DateTime),
				strings.ReplaceAll(path, " ", "+"), orDash(q.query), q.client, strings.ReplaceAll(q.agent, " ", "+"), q.referrer, q.size)
		},
	},
	{
		name:   "cloudfront",
		header: "#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version fle-status fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type sc-content-type sc-content-len sc-range-start sc-range-end",
		write: func(q request) string {
			return strings.ReplaceAll(fmt.Sprintf("%s FRA56-P4 %d %s GET d111.cloudfront.net %s 200 %s %s %s - Hit 2kP01Cgw2cMXMKlogaJwkCt7MVHA8Flxtt_ncRESDd9POQpVWSM64w== example.com https 123 0.002 - TLSv1.3 TLS_AES_128_GCM_SHA256 Hit HTTP/2.0 - - 61052 0.002 Hit video/mp2t %[2]d - -",
				q.at.UTC().Format(time.DateTime), q.size, q.client, cloudFrontEscapes.Replace(q.path), q.referrer,
				cloudFrontEscapes.Replace(q.agent), orDash(cloudFrontEscapes.Replace(q.query))), " ", "\t")
		},
	},
	{
		name:   "log_format",
		option: `$time_iso8601|$remote_addr|$status|$body_bytes_sent|$request_time|"$request"|"$http_user_agent"|$http_referer`,
		write: func(q request) string {
			return fmt.Sprintf(`%s|%s|200|%d|0.004|"GET %s HTTP/2.0"|"%s"|%s`,
				q.at.Format(time.RFC3339), q.client, q.size, q.target(), nginxEscapes.Replace(q.agent), q.referrer)
		},
	},
}

// caddyHeaders come in no set order, as from a Go map.
func (q request) caddyHeaders() string {
	headers := []string{
		`"User-Agent":[` + quote(q.agent) + `]`, `"Referer":["` + q.referrer + `"]`, `"Accept":["*/*"]`,
		`"Accept-Encoding":["gzip, deflate"]`, `"Accept-Language":["en-US,en;q=0.9"]`, `"Sec-Fetch-Mode":["cors"]`,
	}
	first := q.size % len(headers)
	return strings.Join(append(headers[first:], headers[:first]...), ",")
}

// audience returns the requests of people who watch side by side.
func audience(n int, agents ...string) []request {
	random := rand.New(rand.NewPCG(1, 2))
	at := time.Date(2027, 1, 2, 13, 58, 0, 0, time.FixedZone("", 3600))
	requests := make([]request, n)
	for i := range requests {
		person := i/30 + random.IntN(200)
		q := request{
			client:   fmt.Sprintf("203.%d.%d.%d", person%200, person/200%250, person%7),
			path:     fmt.Sprintf("/vod/film%%20%d/720p/seg_%03d.ts", person%90, i/200%100),
			referrer: fmt.Sprintf("https://site%d.example.org/watch/%d", person%3, person%90),
			agent:    agents[person%len(agents)],
			at:       at.Add(time.Duration(i/20) * time.Second),
			size:     200_000 + random.IntN(2_000_000),
		}
		if person%5 == 0 {
			q.client = fmt.Sprintf("2001:db8:%x::%x", person%60000, person%97+1)
		}
		if person%4 == 0 {
			q.query = "token=8f14e45fceea167a&expires=1893456000"
		}
		if person%16 == 0 {
			q.query += "&CMCD=br%3D3200%2Cd%3D4004%2Cot%3Dv%2Csid%3D%226e2fb550-c457-11e9-bb97-0800200c9a66%22"
		}
		requests[i] = q
	}
	return requests
}

var browsers = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/153.0.0.0 Safari/537.36",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/155.0.0.0 Mobile Safari/537.36",
	"AppleCoreMedia/1.0.0.22A3354 (iPhone; U; CPU OS 18_0 like Mac OS X; en_us)",
}

var testKey = []byte("\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f")

func newEdge(tb testing.TB, options edge.Options) *edge.Edge {
	tb.Helper()
	e, err := edge.New(options, testKey)
	testkit.Must(tb, err)
	tb.Cleanup(func() { testkit.Must(tb, e.Close()) })
	return e
}

func keep(tb testing.TB, r *edge.Reader, line string) (e event.Event) {
	tb.Helper()
	if outcome := r.Line([]byte(line), &e); outcome != edge.Kept {
		tb.Fatalf("outcome %d (%s) for %s", outcome, r.Why(), line)
	}
	return e
}

func TestEveryFormatGivesTheSameEvent(t *testing.T) {
	requests := audience(600, append(browsers, `Player/2 ("Télé" \ room)`)...)
	for _, format := range formats {
		plain := newEdge(t, edge.Options{Host: "example.com"}).NewReader()
		reader := newEdge(t, edge.Options{Host: "example.com", Format: format.option}).NewReader()
		reader.Line([]byte(format.header), new(event.Event))
		for _, q := range requests {
			want := keep(t, plain, q.combined())
			if string(want.UserAgent) != q.agent || string(want.Path) != q.path || want.Time != q.at.UnixMilli() || want.Bytes != int64(q.size) {
				t.Fatalf("got %+v for %+v", want, q)
			}
			if got := keep(t, reader, format.write(q)); show(got) != show(want) {
				t.Fatalf("%s: %s\ngot  %s\nwant %s", format.name, format.write(q), show(got), show(want))
			}
		}
	}
}

func show(e event.Event) string {
	return fmt.Sprintf("%d %d %x %v %d %d %q", e.Time, e.Kind, e.Viewer, e.Method, e.Status, e.Bytes,
		[][]byte{e.Host, e.Path, e.Params, e.UserAgent, e.Referrer, e.Country, e.CMCD})
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	testkit.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// BenchmarkLine reads lines that are all kept, which is the most work.
func BenchmarkLine(b *testing.B) {
	requests := audience(20_000, browsers...)
	for _, format := range formats {
		b.Run(format.name, func(b *testing.B) {
			lines, size := make([][]byte, len(requests)), 0
			for i, q := range requests {
				lines[i] = []byte(format.write(q))
				size += len(lines[i]) + 1
			}
			reader := newEdge(b, edge.Options{Format: format.option}).NewReader()
			var e event.Event
			reader.Line([]byte(format.header), &e)
			start := cpuSeconds(b)
			for i := 0; b.Loop(); i++ {
				if reader.Line(lines[i%len(lines)], &e) != edge.Kept {
					b.Fatal(reader.Why())
				}
			}
			millions := float64(b.N) / (cpuSeconds(b) - start) / 1e6
			b.ReportMetric(millions, "Mlines/cpu-s")
			b.ReportMetric(millions*float64(size/len(lines)), "MB/cpu-s")
		})
	}
}

// BenchmarkPath reads lines whose paths need more than the quick look, and lines that are skipped.
func BenchmarkPath(b *testing.B) {
	for name, path := range map[string]string{
		"signed":     "/exp=1893456000~acl=%%2F*~hmac=8f14e45fceea167a%x/vod/42/720p/seg_%d.ts",
		"urlset":     "/hls/film%d_,360,720,.mp4.urlset/seg-%d-v1-a1.ts",
		"unified":    "/vod/film%d.ism/film-audio_eng=128000-video=1000000-%d.ts",
		"picture":    "/thumbs/%d/%d.jpg",
		"page":       "/articles/%d/%d",
		"bare-piece": "/vod/%d/720p/seg-%d",
	} {
		b.Run(name, func(b *testing.B) {
			var lines [][]byte
			for i, q := range audience(20_000, browsers...) {
				q.path, q.size = fmt.Sprintf(path, i%200, i/200), q.size/8
				lines = append(lines, []byte(q.combined()))
			}
			reader := newEdge(b, edge.Options{}).NewReader()
			var e event.Event
			for i := 0; b.Loop(); i++ {
				reader.Line(lines[i%len(lines)], &e)
			}
		})
	}
}

// The reader hands the builder its hashes, which must not put an event in another's group.
func TestEventsKeepTheirPathsInABatch(t *testing.T) {
	reader := newEdge(t, edge.Options{}).NewReader()
	var builder event.Builder
	var e event.Event
	var want []string
	for i, path := range slices.Repeat([]string{"/a/1.ts", "/token=1/1.ts", "/b/1.ts", "/a/b_token=1.mp4", "/a/b_token=2.mp4"}, 2) {
		reader.Line([]byte(get(path, "-")), &e)
		e.Position = uint64(i)
		builder.Add(&e)
		want = append(want, string(e.Path))
	}
	var batch event.Batch
	builder.Build(&batch)
	for _, got := range batch.Events() {
		if string(got.Path) != want[got.Position] {
			t.Errorf("event %d has the path %s, want %s", got.Position, got.Path, want[got.Position])
		}
	}
}
