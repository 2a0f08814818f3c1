package agent_test

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/viewtally/viewtally/internal/testkit"
)

func TestNginxUnderLoadWithLogrotate(t *testing.T) {
	t.Parallel()
	nginx, logrotate := testkit.Need(t, "nginx"), testkit.Need(t, "logrotate")
	s, address := newSite(t), testkit.FreeAddress(t)
	at := func(name string) string { return filepath.Join(s.dir, name) }
	s.Append(at("nginx.conf"), fmt.Sprintf(`daemon off; master_process off; pid %[1]s/nginx.pid; events {}
		http {
			client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
			server { listen %[2]s; access_log %[3]s; location / { return 200 %[4]s; } }
		}`, s.dir, address, s.log, strings.Repeat("x", 2000)))
	s.Append(at("logrotate.conf"), fmt.Sprintf("%s {\nrotate 100\ncreate\ncompress\ndelaycompress\npostrotate\nkill -USR1 $(cat %s)\nendscript\n}\n", s.log, at("nginx.pid")))
	server := exec.Command(nginx, "-p", s.dir, "-c", at("nginx.conf"), "-e", at("error.log"))
	s.must(server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()

	var served, asked atomic.Int64
	fetch := func() error {
		response, err := client.Get(fmt.Sprintf("http://%s/v/clip/seg%d.ts", address, asked.Add(1)))
		if err == nil {
			defer response.Body.Close()
			_, err = io.Copy(io.Discard, response.Body)
			served.Add(1)
		}
		return err
	}
	testkit.Eventually(t, fetch)
	s.spawnAgent()
	stopLoad := s.background(func(ctx context.Context) (err error) {
		for err == nil && ctx.Err() == nil && asked.Load() < 1e6 {
			err = fetch()
		}
		return err
	})
	defer stopLoad()
	for rotation := range 20 {
		goal := served.Load() + 200
		testkit.Eventually(t, func() error { return want(served.Load() >= goal, "the load has stopped") })
		if out, err := exec.Command(logrotate, "--force", "--state", at("state"), at("logrotate.conf")).CombinedOutput(); err != nil {
			t.Fatalf("logrotate: %v: %s", err, out)
		}
		if rotation%7 == 6 {
			s.stopAgent()
			s.spawnAgent()
		}
	}
	stopLoad()
	s.Read(s.log + ".20.gz")
	testkit.Eventually(t, func() error {
		got := s.total().Requests
		return want(got == served.Load(), "the hub has %d requests of %d", got, served.Load())
	})
}
