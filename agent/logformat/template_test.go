package logformat

import (
	"strings"
	"testing"
)

const combinedTemplate = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`

func TestTemplateAsPeoplePasteIt(t *testing.T) {
	const parts = `'$remote_addr - $remote_user [$time_local] "$request" '  # it's $nothing` + "\r\n\t\t" +
		`'$status $body_bytes_sent "$http_referer" ' "\"${http_user_agent}\""`
	for _, format := range []string{
		combinedTemplate,
		" " + combinedTemplate + "\n",
		"'" + combinedTemplate + "';",
		parts,
		"main " + parts,
		"    log_format  main  " + parts + ";",
		"log_format my-format escape=json " + parts + ";",
	} {
		check(t, format, []sample{
			{combined, usual},
			{combined + " more", usual},
			{changed("- -", "- john doe"), usual},
			{changed("VLC/3", `VLC/3\" \x22\\`), usual + `" "\`},
			{"Jan  2 13:25:14 web1 nginx: " + combined, usual},
			{changed("GET /a.mp4 HTTP/1.1", ""), ErrJunk.Error()},
			{"hello", errMismatch.Error()},
		})
	}
}

var templateSamples = map[string]sample{
	`$time_iso8601 $remote_addr:$remote_port $request $status $http_x_forwarded_for $upstream_status $bytes_sent`: {
		"2027-01-02T13:25:14+00:00 2001:db8::1:443 GET /a.mp4 HTTP/1.1 200 5.6.7.8, 10.0.0.1 502, 200 5000",
		"2001:db8::1 GET /a.mp4 200 5000 forwarded=5.6.7.8, 10.0.0.1",
	},
	`$msec\t$remote_addr\t$request_method\t$scheme://$host$uri$is_args$args\t$status\t$http_cmcd_object`: {
		"1798896314.123\t1.2.3.4\tGET\thttps://e.com/a.mp4?id=1\t206\tot=v",
		"1.2.3.4 GET /a.mp4?id=1 206 -1 host=e.com cmcd=ot=v,",
	},
	`log_format j escape=json '{"a":"$time_local","b":"$remote_addr",' '"c":"$request_uri","d":$status,"e":"$http_user_agent"}';`: {
		`{"a":"02/Jan/2027:13:25:14 +0000","b":"1.2.3.4","c":"/a.mp4","d":200,"e":"x\"}"}`,
		`1.2.3.4 GET /a.mp4 200 -1 agent=x"}`,
	},
	`$time_local $remote_addr $request_uri $status`: {"02/Jan/2027:13:25:14 +0000 1.2.3.4 /a.mp4 200", "1.2.3.4 GET /a.mp4 200 -1"},
}

func TestTemplates(t *testing.T) {
	for format, s := range templateSamples {
		check(t, format, []sample{s})
	}
}

func TestBadTemplateSaysWhatIsWrong(t *testing.T) {
	for format, want := range map[string]string{
		`$time_local "$request" $status`:             "lacks $remote_addr",
		`$remote_addr "$request" $status`:            "lacks a time",
		`$remote_addr $msec $status`:                 "lacks $request",
		`$remote_addr $msec $uri`:                    "lacks $status",
		`$remote_addr $msec $uri $status$bytes_sent`: "nothing parts $status",
		`%h %l %u %t "%r" %>s %b`:                    "nginx's variables",
		` -  [] ""`:                                  "single quotes",
	} {
		if _, err := Compile(format); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", format, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for format, s := range templateSamples {
		f.Add(format, s.lines)
	}
	f.Fuzz(func(t *testing.T, format, line string) {
		compiled, err := Compile(format)
		if err != nil {
			return
		}
		var r Record
		if compiled.NewParser().Parse([]byte(line), &r) == nil && (len(r.Method) == 0 || r.Status > 999 || r.Bytes < -1) {
			t.Errorf("%q gives %s", line, describe(r))
		}
	})
}
