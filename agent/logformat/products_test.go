package logformat

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/internal/testkit"
)

const (
	hosted = bare + " host=e.com referrer=http://r/ agent=VLC/3"

	proxyManagerEnd = ` - GET https e.com "/a.mp4" [Client 1.2.3.4] [Length 5000] [Gzip -] `
	envoyStart      = `[2027-01-02T13:25:14.000Z] "GET /a.mp4 HTTP/2" 200 - `
	envoyEnd        = `0 5000 226 100 "10.0.0.9" "VLC/3" "cc21d9b0" "e.com" "10.0.2.1:80"`
	istioEnd        = ` outbound|80||web.default.svc.cluster.local 10.0.0.2:4 10.0.0.2:8443 1.2.3.4:0 e.com default`
	s3Start         = `79a59df900b949e5 films ` + stamp + ` 1.2.3.4 - 3E57427F REST.GET.OBJECT `
	s3End           = ` 200 - 5000 9000 70 10 "http://r/" "VLC/3" - aG9zdA== SigV4 ECDHE QueryString e.com TLSv1.2 - -`
	balancerMiddle  = ` 10.0.0.1:80 0.086 0.048 0.037 200 200 34 5000 "GET https://e.com:443/a.mp4 HTTP/1.1" "VLC/3" ECDHE TLSv1.2`
	balancerRead    = ` GET https://e.com:443/a.mp4 200 5000 agent=VLC/3`
	bunnyLine       = `HIT|200|1798896314000|5300|390|1.2.3.4|http://r/|https://e.com/a.mp4|WA|VLC/3|322b688b|DE`
)

var layoutSamples = []sample{
	{stamp + ` - 200 200` + proxyManagerEnd + `[Sent-to media.lan] "VLC/3" "http://r/"`, hosted},
	{stamp + ` MISS 502, 504 : 200 200` + proxyManagerEnd + `[Sent-to 10.0.0.2] "VLC/3" "http://r/"`, hosted},
	{stamp + ` 200` + proxyManagerEnd + `"VLC/3 \x22" "-"`, bare + ` host=e.com agent=VLC/3 "`},
	{stamp + ` - - 400 - - http localhost "-" [Client 1.2.3.4] [Length 0] [Gzip -] [Sent-to ] "-" "-"`, ErrJunk.Error()},

	{envoyStart + envoyEnd, ` GET /a.mp4 200 5000 host=e.com agent=VLC/3 forwarded=10.0.0.9 lasts=226`},
	{envoyStart + envoyEnd + ` a b c d e`, ` GET /a.mp4 200 5000 host=e.com agent=VLC/3 forwarded=10.0.0.9 lasts=226`},
	{
		envoyStart + `via_upstream - "-" ` + envoyEnd + istioEnd,
		`1.2.3.4:0 GET /a.mp4 200 5000 host=e.com agent=VLC/3 forwarded=10.0.0.9 lasts=226`,
	},
	{
		envoyStart + `"-" "-" ` + envoyEnd + istioEnd,
		`1.2.3.4:0 GET /a.mp4 200 5000 host=e.com agent=VLC/3 forwarded=10.0.0.9 lasts=226`,
	},
	{`[2027-01-02T13:25:14.000Z] "- - -" 0 - - - "-" 9 9 1 - "-" "-" "-" "-" "10.0.2.1:5432"` + istioEnd, ErrJunk.Error()},

	{s3Start + `a.mp4 "GET /a.mp4 HTTP/1.1"` + s3End, hosted + " lasts=70"},
	{s3Start + `a.mp4 "GET /films/a.mp4 HTTP/1.1"` + s3End, hosted + " lasts=70"},
	{s3Start + `films/a.mp4 "GET /films/a.mp4 HTTP/1.1"` + s3End, strings.Replace(hosted, "/a.", "/films/a.", 1) + " lasts=70"},
	{
		s3Start + `a.mp4 "GET /a.mp4 HTTP/1.1" 200 - - 9000 7 - - "VLC/3 "x"y" -`,
		`1.2.3.4 GET /a.mp4 200 0 agent=VLC/3 "x"y lasts=7`,
	},
	{`79a59df900b949e5 films ` + stamp + ` - AmazonS3 3E57 S3.EXPIRE.OBJECT a.mp4 "-" - - - 9000 - - "-" "-" -`, ErrJunk.Error()},
	{s3Start + `a.mp4 - 200 - - 9000 - - - - -`, ErrJunk.Error()},

	{
		`h2 2027-01-02T13:25:16.000000Z app/lb/50dc 1.2.3.4:2817` + balancerMiddle +
			` arn:aws:x "Root=1-5833" "e.com" "-" 1 2027-01-02T13:25:14.000000Z "forward" "-" "-" "10.0.0.1:80" "200" "-" "-" TID_1`,
		"1.2.3.4" + balancerRead + " lasts=2000",
	},
	{`https 2027-01-02T13:25:14.000000Z app/lb/50dc 2001:db8::7:2817` + balancerMiddle, "2001:db8::7" + balancerRead},
	{`2027-01-02T13:25:14.000000Z classic 1.2.3.4:2817` + balancerMiddle, "1.2.3.4" + balancerRead},

	{bunnyLine, `1.2.3.4 GET https://e.com/a.mp4 200 5300 referrer=http://r/ agent=VLC/3`},
	{bunnyLine + `|2|bytes=0-1|-`, `1.2.3.4 GET https://e.com/a.mp4 200 2 referrer=http://r/ agent=VLC/3`},
}

func TestFixedLayouts(t *testing.T) {
	checkAll(t, layoutSamples)
	check(t, "s3", []sample{{bunnyLine, errMismatch.Error()}})
}

const (
	caddyObject = `{"request": {"client_ip": "1.2.3.4", "method": "GET", "host": "e.com", "uri": "/a.mp4", "headers": ` +
		`{"User-Agent": ["VLC/3"], "Referer": ["http://r/"], "Content-Type": ["text/plain"], "User": ["eve"], "Duration": ["9.000"]}}, ` +
		`"bytes_read": 7, "user_id": "ada", "duration": 1.5, "size": 5000, "status": 200, ` +
		`"resp_headers": {"Etag": ["\"a\""], "Content-Type": ["video/mp4"], "Content-Length": ["9000"]}}`
	caddyRead = hosted + " user=ada type=video/mp4 lasted=1500"
	ownKeys   = `{"time":1798896314,"ip":"1.2.3.4","uri":"/a.mp4","status":200,`
)

func caddyJSON(time string) string {
	return `{"ts":` + time + `,"logger":"http.log.access",` + caddyObject[1:]
}

var keySamples = []sample{
	{caddyJSON(`"2027/01/02 13:25:14"`), caddyRead},
	{strings.Replace(caddyJSON(`1798896314`), "1.5", `"1.5s"`, 1), caddyRead},
	{strings.Replace(caddyJSON(`1798896314`), "1.5", `4.2e-05`, 1), hosted + " user=ada type=video/mp4 lasted=0"},
	{strings.Replace(caddyJSON(`1798896314`), "1.5", `157745`, 1), hosted + " user=ada type=video/mp4"},
	{"2027/01/02 13:25:14.000\t\x1b[34mINFO\x1b[0m\thttp.log.access.log0\thandled request\t" + caddyObject, caddyRead},
	{"2027-01-02T22:25:14.000+0900\tERROR\thttp.log.access\thandled request\t" + caddyObject, caddyRead},
	{"1.798896314e+09\tinfo\thttp.log.access\thandled request\t" + caddyObject, caddyRead},
	{"2027/01/02 13:25:14.000\tDEBUG\thttp.handlers.reverse_proxy\tupstream roundtrip\t" + caddyObject, ErrMessage.Error()},

	{ // Cloudflare
		`{"CacheResponseBytes":7,"ClientIP":"1.2.3.4","ClientRequestBytes":9,"EdgeRequestHost":"origin","ClientRequestHost":"e.com",` +
			`"ClientRequestMethod":"GET","ClientRequestPath":"/b.mp4","ClientRequestURI":"/a.mp4","ClientRequestReferer":"http://r/",` +
			`"ClientRequestUserAgent":"VLC/3","EdgeEndTimestamp":1798896374000000000,"EdgeStartTimestamp":1798896314000000000,` +
			`"EdgeResponseBytes":5300,"EdgeResponseBodyBytes":5000,"EdgeResponseContentType":"video/mp4","OriginResponseStatus":0,` +
			`"EdgeResponseStatus":200,"EdgeServerIP":"9.9.9.9","OriginIP":"9.9.9.9","EdgeTimeToFirstByteMs":3}`,
		hosted + " type=video/mp4 lasts=60000",
	},
	{ // Akamai
		`{"reqTimeSec":"1798896314.000","bytes":"5000","cliIP":"1.2.3.4","statusCode":"200","reqHost":"e.com","reqMethod":"GET",` +
			`"reqPath":"a.mp4","queryStr":"id=1","UA":"VLC%2F3+%28x%29","referer":"http%3A%2F%2Fr%2F","rspContentLen":"9000",` +
			`"rspContentType":"video/mp4","totalBytes":"5300","reqEndTimeMSec":"3","transferTimeMSec":"125","edgeIP":"9.9.9.9"}`,
		bare + " host=e.com query=id=1 referrer=http://r/ agent=VLC/3 (x) type=video/mp4 lasts=125",
	},
	{
		`{"reqTimeSec":1798896314,"cliIP":"1.2.3.4","statusCode":200,"reqPath":"/a.mp4","UA":"Bot/1%20(+http://b/)"}`,
		"1.2.3.4 GET /a.mp4 200 -1 agent=Bot/1 (+http://b/)",
	},
	{ // Fastly
		`<134>2027-01-02T13:25:15Z cache-fra1 logs[7]: {"timestamp":"2027-01-02T13:25:14","time_elapsed":2500000,"client_ip":"1.2.3.4",` +
			`"request":"HEAD","host":"e.com","url":"/a.mp4","request_referer":"http://r/","request_user_agent":"VLC/3",` +
			`"response_status":200,"req_body_size":7,"resp_header_size":300,"response_body_size":5000}`,
		strings.Replace(hosted, "GET", "HEAD", 1) + " lasts=2500",
	},
	{
		`{"time_start":"2027-01-02T13:25:14GMT","time_end":"2027-01-02T13:25:17GMT","client_ip":"1.2.3.4","url":"/a.mp4","status":"200"}`,
		"1.2.3.4 GET /a.mp4 200 -1 lasts=3000",
	},
	{ // Istio
		`{"authority":"e.com","bytes_received":7,"bytes_sent":5000,"downstream_local_address":"10.0.0.2:80","duration":226,` +
			`"downstream_remote_address":"1.2.3.4:0","method":"GET","path":"/a.mp4","request_id":"cc21","response_code":200,` +
			`"response_flags":"-","start_time":"2027-01-02T13:25:14.000Z","upstream_host":"10.0.2.1:80","user_agent":"VLC/3",` +
			`"x_forwarded_for":null}`,
		"1.2.3.4:0 GET /a.mp4 200 5000 host=e.com agent=VLC/3 lasts=226",
	},
	{ // Google Cloud
		`{"insertId":"x","httpRequest":{"requestMethod":"GET","requestUrl":"https://e.com/a.mp4","requestSize":"7","status":200,` +
			`"responseSize":"5000","userAgent":"VLC/3","remoteIp":"1.2.3.4","serverIp":"9.9.9.9","latency":"0.250s"},` +
			`"timestamp":"2027-01-02T13:25:14Z","receiveTimestamp":"2027-01-02T13:25:19Z"}`,
		"1.2.3.4 GET https://e.com/a.mp4 200 5000 agent=VLC/3 lasts=250",
	},
	{ // Azure Front Door
		`{"time":"2027-01-02T13:25:14.0000000Z","category":"FrontDoorAccessLog","properties":{"httpMethod":"GET",` +
			`"requestUri":"https://e.com:443/a.mp4","requestBytes":"7","responseBytes":"5000","userAgent":"VLC/3","clientIp":"1.2.3.4",` +
			`"socketIp":"9.9.9.9","timeTaken":"0.25","httpStatusCode":"200"}}`,
		"1.2.3.4" + balancerRead + " lasted=250",
	},
	{ // Traefik
		`{"ClientHost":"1.2.3.4","ClientUsername":"ada","DownstreamContentSize":5000,"DownstreamStatus":200,"Duration":1500000000,` +
			`"RequestContentSize":7,"RequestPath":"/a.mp4","StartUTC":"2027-01-02T13:25:14Z","downstream_Content-Type":"video/mp4",` +
			`"request_Content-Type":"text/plain","request_User":"eve","time":"2027-01-02T13:25:16Z"}`,
		bare + " user=ada type=video/mp4 lasts=1500",
	},
	{ // Elastic Common Schema
		`{"@timestamp":"2027-01-02T13:25:14Z","host":{"ip":["9.9.9.9"],"name":"web1"},"source":{"ip":"1.2.3.4","bytes":7},` +
			`"url":{"domain":"e.com","original":"/a.mp4"},"user":{"name":"ada"},"user_agent":{"name":"VLC","original":"VLC/3"},` +
			`"http":{"request":{"method":"GET","referrer":"http://r/","bytes":7},` +
			`"response":{"status_code":200,"mime_type":"video/mp4","body":{"bytes":5000}}}}`,
		hosted + " user=ada type=video/mp4",
	},
	{
		`{"remote_addr":"1.2.3.4","req_bytes":"69","req_host":"e.com","req_method":"GET","req_referrer":"http://r/","req_uri":"/a.mp4",` +
			`"req_user_agent":"VLC/3","res_bytes":"5300","res_bytes_body":"5000","res_status":"200","time":"2027-01-02T13:25:14+00:00"}`,
		hosted,
	},
	{
		`{"request_time":"2027-01-02T13:25:14Z","remote_ip":"1.2.3.4","request_uri":"/a.mp4","http_status":200}`,
		"1.2.3.4 GET /a.mp4 200 -1",
	},
	{`{"data":{"status":"ok"},"start":1073741824,` + ownKeys[1:] + `"size":5000}`, bare},
	{`{"date":"2027-01-02T13:25:14Z","time_ms":12,"ip":"1.2.3.4","uri":"/a.mp4","status":200,"size":5000}`, bare},
	{ownKeys + `"transferSize":5000}`, bare},
	{ownKeys + `"bytesOut":5000,"request_time":0.5,"remote_user":"-"}`, bare + " lasted=500"},
	{ownKeys + `"sent_bytes":5000,"duration":12,"response_time":12.345}`, bare},
	{ownKeys + `"resp.len":5000,"elapsed_us":12000,"content_type":"video/mp4"}`, bare + " type=video/mp4 lasted=12"},
	{ownKeys + `"content_type":"video/mp4","method":"PUT"}`, "1.2.3.4 PUT /a.mp4 200 -1"},
	{
		ownKeys + `"request_length":7,"upstream_response_length":7,"http_content_type":"video/mp4","body_size":"large"}`,
		"1.2.3.4 GET /a.mp4 200 -1",
	},

	{
		"#Fields: c-ip date time cs-uri c-starttime c-status c-bytes sc-bytes\n1.2.3.4 2027-01-02 13:25:14 /a.mp4 0 200 7 5000",
		bare,
	},
	{
		"#Fields: date time cs-ip cs-method cs-uri sc-status sc-bytes time-taken cs(Referer) cs(User-Agent) sc(Content-Type)\n" +
			"2027-01-02\t13:25:14\t1.2.3.4\tGET\t/a.mp4\t200\t5000\t12\t\"http://r/\"\t\"VLC/3\"\t\"video/mp4\"",
		usual + " type=video/mp4",
	},
	{
		"#Fields: date time cs-username c-ip cs-uri-stem sc-status sc-substatus sc-bytes time-taken\n" +
			`2027-01-02 13:25:14 CORP\ada 1.2.3.4 /a.mp4 200 0 5000 12`,
		bare + ` user=CORP\ada lasted=12`,
	},
	{
		"#Fields: date time x-edge-location c-ip cs-uri-stem sc-status sc-bytes time-taken a b c sc-content-type sc-content-len d\n" +
			"2027-01-02\t13:25:14\tFRA56\t1.2.3.4\t/a.mp4\t200\t5000\t0.250\t-\t\tx\tvideo/mp4\t9000\t-",
		bare + " type=video/mp4 lasted=250",
	},
	{"#Fields: date time tz x-status c-ip sc-bytes cs-uri-stem\n2027-01-02\t14:25:14\tCET\t200\t1.2.3.4\t5000\t/a.mp4", bare},
}

func TestNamedFields(t *testing.T) { checkAll(t, keySamples) }

func journalEntry(message string) string {
	return `{"__REALTIME_TIMESTAMP":"1798896399000000","_PID":"412","_EXE":"/usr/sbin/nginx","MESSAGE":` + message + `}`
}

func byteArray(text string) string {
	numbers := make([]int, len(text))
	for i := range len(text) {
		numbers[i] = int(text[i])
	}
	array, _ := json.Marshal(numbers) // numbers always have a JSON form
	return string(array)
}

var wrappedSamples = []sample{
	{journalEntry(strconv.Quote(combined)), usual},
	{journalEntry(strconv.Quote(caddyJSON("1798896314"))), caddyRead},
	{
		journalEntry(byteArray("2027/01/02 13:25:14\t\x1b[34mINFO\x1b[0m\thttp.log.access\thandled request\t" + caddyObject)),
		caddyRead,
	},
	{
		`{"level":"info","message":` + strconv.Quote(combined+"\n") + `,"label":"e.com:443","timestamp":"2027-01-02T13:25:19Z"}`,
		usual,
	},
	{`{"stream":"stdout","log":` + strconv.Quote(combined) + `}`, usual},
	{"caddy-1  | " + caddyJSON("1798896314"), caddyRead},
	{"\x1b[36mcaddy-1  |\x1b[0m 2027-01-02T13:25:19.123456789Z " + caddyJSON("1798896314"), caddyRead},
	{"\x1b[36mweb_1  | \x1b[0me.com " + combined, hosted},
	{"npm-1  | 2027-01-02T13:25:19.123456789Z " + layoutSamples[0].lines, hosted},
	{"[pod/web-7d9/caddy] " + caddyJSON("1798896314"), caddyRead},
}

func TestWrappedLines(t *testing.T) {
	checkAll(t, wrappedSamples)
	check(t, combinedTemplate, []sample{wrappedSamples[0], {"web-1  | " + combined, usual}})
}

func TestMessagesAreNotUnreadable(t *testing.T) {
	for _, line := range []string{
		`2027/01/02 13:25:14 [notice] 1#1: start worker process 212`,
		`2027/01/02 13:25:14 [warn] 7#7: *5 a response is buffered to a file, client: 1.2.3.4, request: "GET /a.mp4 HTTP/1.1"`,
		`2027/01/02 13:25:14 [info] 7#7: *205 client closed connection (104: reset), request: "GET /a.mp4 HTTP/1.1"`,
		`/docker-entrypoint.sh: Configuration complete; ready for start up`,
		`web-1  | 10-listen-on-ipv6-by-default.sh: Getting the checksum of /etc/nginx/conf.d/default.conf`,
		`[Sat Jan 02 13:25:14.123456 2027] [mpm_event:notice] [pid 1:tid 2] AH00489: Apache/2.4 configured`,
		`AH00558: httpd: Could not reliably determine the server's fully qualified domain name`,
		`2027-01-02 13:25:14: (server.c.1704) server started (lighttpd/1.4.69)`,
		`[NOTICE]   (11892) : Loading success.`,
		`Server be/s2 is DOWN, reason: Layer7 wrong status, code: 503`,
		`Jan  2 13:25:14 web1 haproxy[1]: Proxy www started.`,
		`Jan  2 13:25:14 web1 systemd[1]: Started nginx.service.`,
		`-- Boot 8f14e45fceea167a --`,
		`[2027-01-02 13:25:14.123][1][info][main] [source/server/server.cc:430] initializing epoch 0`,
		"2027-01-02T13:25:14.123456Z\tinfo\txdsproxy\tconnected to upstream XDS server: istiod:15012",
		"2027/01/02 13:25:14.123\t\x1b[34mINFO\x1b[0m\ttls\tcleaning storage unit\t{\"path\": \"/data\"}",
		`{"level":"info","ts":1798896314.9,"msg":"using config","file":"/etc/caddy/Caddyfile"}`,
		`time="2027-01-02T13:25:14Z" level=info msg="Configuration loaded from flags."`,
		`[e.com:443] 2027-01-02 13:25:14.250 error: Cannot transcode {`,
		`    at Server.emit (node:events:517:28)`,
		`}`,
		`[1/2/2027] [1:25:14 PM] [Nginx    ] › ℹ  info      Reloading Nginx`,
		journalEntry(`"Started nginx.service."`),
		`{"log":"ready for start up\n","stream":"stdout"}`,
	} {
		for _, format := range []string{"", combinedTemplate} {
			check(t, format, []sample{{line, ErrMessage.Error()}})
		}
	}
}

func TestUnknownFormatsAreNotMessages(t *testing.T) {
	const unknown = `1.2.3.4 200 /a.mp4 5000`
	p := Format{families: anyFamily}.NewParser()
	for _, line := range []string{
		"hello",
		unknown,
		"1.2.3.4 200 /error/a.mp4 error",
		"2027-01-02T13:25:14Z,1.2.3.4,/a.mp4,200",
		"2027-01-02T13:25:14Z who=1.2.3.4 what=a.mp4",
		"2027-01-02 13:25:14 INFO " + unknown,
		"Jan  2 13:25:14 web1 nginx: " + unknown,
		"web-1  | " + unknown,
		journalEntry(strconv.Quote(unknown)),
		`{"level":"info","msg":"request","who":"1.2.3.4","what":"/a.mp4","how":200}`,
	} {
		if err := p.Parse([]byte(line), new(Record)); err == nil || recordsNothing(err) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestViewerField(t *testing.T) {
	const jsonTemplate = `{"t":$msec,"a":"$remote_addr","r":"$request_uri","s":$status,"who":"$cookie_id"}`
	for _, tc := range []struct{ format, field, lines, want string }{
		{"", "$remote_user", opening("1.2.3.4 - ada"), "ada"},
		{"", "$remote_user", opening("1.2.3.4 - 8f14e45fceea167a5a36dedd4bea2543"), "8f14e45fceea167a5a36dedd4bea2543"},
		{"", "$remote_user", combined, ""},
		{"", "$arg_u", changed("a.mp4", "a.mp4?uu=1&U=ada%40e.com&u=2"), "ada@e.com"},
		{"", "${arg_u}", ownKeys + `"args":"u=ada+l"}`, "ada l"},
		{"", "member", ownKeys + `"x":{"member":"eve"},"Member":42}`, "42"},
		{"", "member", ownKeys + `"x":{"member":"eve"},"member":null}`, ""},
		{"", "auth.sub", ownKeys + `"sub":"eve","auth":{"sub":"a\u0064a"}}`, "ada"},
		{"", "request.headers.User", caddyJSON("1798896314"), "eve"},
		{"", "user_id", "caddy-1  | " + caddyJSON("1798896314"), "ada"},
		{"", "x-other", w3cHeader + "2027-01-02\t13:25:14\t1.2.3.4\tGET\t/a.mp4\t200\tVLC\tada", "ada"},
		{combinedTemplate, "$remote_user", changed("- -", "- ada"), "ada"},
		{combinedTemplate, "$arg_u", changed("a.mp4", "a.mp4?u=ada"), "ada"},
		{jsonTemplate, "$cookie_id", `{"t":1798896314,"a":"1.2.3.4","r":"/a.mp4","s":200,"who":"ada"}`, "ada"},
		{jsonTemplate, "who", `{"t":1798896314,"a":"1.2.3.4","r":"/a.mp4","s":200,"who":"ada"}`, "ada"},
	} {
		f, err := Compile(tc.format)
		testkit.Must(t, err)
		f, err = f.WithViewer(tc.field)
		testkit.Must(t, err)
		checkWith(t, f, func(r Record) string { return string(r.Viewer) }, []sample{{tc.lines, tc.want}})
	}
}

func TestViewerFieldThatNoLineCanHold(t *testing.T) {
	for _, tc := range []struct{ format, field, want string }{
		{"", "$cookie_id", "give the log_format"},
		{"combined", "user_id", "'$remote_user'"},
		{combinedTemplate, "$cookie_id", "one of $remote_addr $remote_user"},
		{"$remote_addr $msec $uri $status", "$arg_u", "$request_uri"},
	} {
		f, err := Compile(tc.format)
		testkit.Must(t, err)
		if _, err := f.WithViewer(tc.field); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s with %s: got %v, want %q", tc.field, tc.format, err, tc.want)
		}
	}
}

func TestTemplateNamesTheNewerFields(t *testing.T) {
	f, err := Compile(combinedTemplate + ` $upstream_response_time $request_time $content_type $sent_http_content_type`)
	testkit.Must(t, err)
	checkWith(t, f, describeAll, []sample{
		{changed("- -", "- ada") + " 9.000 1.250 text/plain video/mp4", usual + " user=ada type=video/mp4 lasted=1250"},
		{combined + " - 0.000 video/mp4 -", usual + " lasted=0"},
	})
}
