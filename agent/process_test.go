package agent_test

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

var (
	seed = flag.Uint64("seed", 0, "the seed of the random test; drawn if 0")
	full = flag.Bool("full", false, "run the outage test with 5M lines and 100,000 messages")
)

// childVariable makes the test program an agent, with the settings that it holds.
const childVariable = "AGENT_TEST_CHILD"

type child struct {
	Invite     jetstream.Invite
	Data, HTTP string
	Logs       []string
	Flush      time.Duration
}

func TestMain(m *testing.M) {
	settings := os.Getenv(childVariable)
	if settings == "" {
		os.Exit(m.Run())
	}
	var c child
	err := json.Unmarshal([]byte(settings), &c)
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		err = agent.Run(ctx, agent.Config{
			Invite: c.Invite, Data: c.Data, HTTP: c.HTTP, Logs: c.Logs, Flush: c.Flush, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		})
	}
	if err != nil {
		panic(err)
	}
}

// spawnAgent runs the agent as a process of its own, which stopAgent kills with SIGKILL.
func (s *site) spawnAgent(wrapper ...string) *exec.Cmd {
	settings, err := json.Marshal(child{s.config.Invite, s.config.Data, s.config.HTTP, s.config.Logs, s.config.Flush})
	s.must(err)
	words := append(wrapper, os.Args[0])
	command := exec.Command(words[0], words[1:]...)
	command.Env, command.Stderr = append(os.Environ(), childVariable+"="+string(settings)), &s.said
	s.must(command.Start())
	s.stopAgent = sync.OnceFunc(func() {
		_ = command.Process.Kill() // Wait tells whether it had died already
		if err := command.Wait(); err == nil || err.Error() != "signal: killed" {
			s.TB.Errorf("the agent ended with %v: %s", err, &s.said)
		}
	})
	return command
}

func TestAnOutageAKillAndTheLossOfTheLogs(t *testing.T) {
	t.Parallel()
	lines, messages := 50_000, 1000
	if *full {
		lines, messages = 5_000_000, 100_000
	}
	s := newSite(t)
	s.stopHub()
	s.config.HTTP = freeAddress(t)
	s.spawnAgent()
	s.awaitMetric("backlog_events", 0)
	for s.Written < lines {
		s.Log(s.log, 10_000)
	}
	s.postViews(messages)
	s.awaitMetric("backlog_events", lines+messages)
	s.stopAgent()
	s.must(os.Remove(s.log))
	s.spawnAgent()
	s.awaitMetric("backlog_events", lines+messages)
	s.startHub()
	s.awaitAll(messages)
}

// The model is a count: every line that is written survives in some file, so the hub must have each once.
func TestRandomWritesRotationsKillsAndOutages(t *testing.T) {
	t.Parallel()
	for range 2 {
		seed := cmp.Or(*seed, rand.Uint64())
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 0))
			s.Log(s.log, 1)
			s.spawnAgent()
			hubUp := true
			for step := range 120 {
				switch choice := random.IntN(20); {
				case choice < 3:
					s.stopAgent()
					s.disturb(random, step)
					s.spawnAgent()
				case choice == 3 && hubUp:
					s.stopHub()
					hubUp = false
				case choice < 6 && !hubUp:
					s.startHub()
					hubUp = true
				default:
					s.disturb(random, step)
				}
				time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond) // a random moment, not a wait
			}
			if !hubUp {
				s.startHub()
			}
			s.awaitAll(0)
			s.Log(s.log, 1)
			s.awaitAll(0)
		})
	}
}

// disturb writes to the log, and may rotate it.
func (s *site) disturb(random *rand.Rand, step int) {
	lines := s.Lines(1 + random.IntN(1<<random.IntN(13)))
	cut := random.IntN(len(lines))
	s.Append(s.log, lines[:cut])
	time.Sleep(time.Duration(random.IntN(5)) * time.Millisecond)
	rotated := fmt.Sprint(s.log, ".", step)
	switch random.IntN(10) {
	case 0: // the server finishes its write in the renamed file
		s.must(os.Rename(s.log, rotated))
		s.Append(rotated, lines[cut:])
	case 1:
		s.Append(s.log, lines[cut:])
		s.CopyTruncate(s.log, rotated)
	case 2: // the last line has no newline
		s.Append(s.log, lines[cut:len(lines)-1])
		s.must(os.Rename(s.log, rotated))
	default:
		s.Append(s.log, lines[cut:])
		return
	}
	if random.IntN(2) == 0 {
		s.Compress(rotated)
	}
}

func TestNginxUnderLoadWithLogrotate(t *testing.T) {
	t.Parallel()
	nginx, logrotate := testkit.Need(t, "nginx"), testkit.Need(t, "logrotate")
	s, address := newSite(t), freeAddress(t)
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

func want(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
