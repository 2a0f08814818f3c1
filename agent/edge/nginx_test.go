package edge_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

const customDirective = `log_format custom '$time_local|$status|$body_bytes_sent|$remote_addr|'
	'"$http_x_forwarded_for"|"$http_user_agent"|"$request"';`

const nginxConfig = `daemon off; master_process off; pid nginx.pid; events {}
http {
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
		'"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
	log_format json escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr","method":"$request_method",'
		'"request_uri":"$request_uri","status":$status,"bytes":"$body_bytes_sent","user_agent":"$http_user_agent",'
		'"x_forwarded_for":"$http_x_forwarded_for"}';
	` + customDirective + `
	access_log main.log main; access_log json.log json; access_log custom.log custom;
	server { listen unix:%s; return 200 video; }
}`

func TestNginxFormatsAgreeOnOddRequests(t *testing.T) {
	dir := t.TempDir()
	socket := filepath.Join(dir, "s")
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, socket), 0o600))
	nginx := exec.CommandContext(t.Context(), testkit.Need(t, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "error.log")
	testkit.Must(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() }) // it is killed when the test ends

	const agent = "Télé \"x\" \\ \t|y"
	requests := []string{
		"GET /café.mp4?a=\"b\" HTTP/1.0\r\nUser-Agent: " + agent + "\r\nX-Forwarded-For: 1.2.3.4, 203.0.113.7",
		"GET /a%20b.ts HTTP/1.0\r\nAuthorization: Basic YSBbYl0gImM6cHc=", // the user `a [b] "c`
		"\x16\x03\x01\x02\x00\x01",
		"HEAD /a.m3u8 HTTP/1.0\r\nUser-Agent:",
	}
	for _, request := range requests {
		testkit.Eventually(t, func() error {
			conn, err := net.Dial("unix", socket)
			if err != nil {
				return err
			}
			_, err = io.WriteString(conn, request+"\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn) // nginx may reset the connection after junk
			return errors.Join(err, conn.Close())
		})
	}

	var first []string
	for name, format := range map[string]string{"main.log": "", "json.log": "", "custom.log": customDirective} {
		var log []byte
		testkit.Eventually(t, func() (err error) {
			if log, err = os.ReadFile(filepath.Join(dir, name)); strings.Count(string(log), "\n") < len(requests) {
				return errors.Join(err, errors.New("lines are missing"))
			}
			return nil
		})
		reader := newEdge(t, edge.Options{Format: format}).NewReader()
		var events []string
		for line := range strings.Lines(string(log)) {
			if e := new(event.Event); reader.Line([]byte(line), e) == edge.Kept {
				events = append(events, show(*e))
			}
		}
		if first == nil {
			first = events
		}
		if len(events) != 3 || reader.Tally().Unreadable > 0 || !slices.Equal(events, first) ||
			!strings.Contains(events[0], fmt.Sprintf(`"/café.mp4" "" %q`, agent)) {
			t.Errorf("%s:\n%s\ngot   %q\nother %q", name, log, events, first)
		}
	}
}
