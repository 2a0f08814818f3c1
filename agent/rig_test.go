package agent_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/internal/agenttest"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// A site is a real hub, and the log and settings of one agent.
type site struct {
	agenttest.Server
	dir, log string
	config   agent.Config
	said     journal

	hubData, hubAddress string
	admin               jetstream.Invite
	stopHub, stopAgent  func()
}

// A journal is a log that a test can read while it is written.
type journal struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func runSites(t *testing.T, cases map[string]func(*site)) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for name, run := range cases {
		tests[name] = func(t *testing.T) { run(newSite(t)) }
	}
	agenttest.Together(t, tests)
}

func newSite(tb testing.TB) *site {
	s := &site{dir: tb.TempDir(), hubData: tb.TempDir(), hubAddress: testkit.FreeAddress(tb), stopAgent: func() {}}
	s.TB, s.log = tb, filepath.Join(s.dir, "access.log")
	s.startHub()
	s.config = agent.Config{
		Invite: s.invite(), Data: tb.TempDir(), Logs: []string{s.log}, Flush: 5 * time.Millisecond,
		Logger: slog.New(slog.NewTextHandler(&s.said, nil)),
	}
	tb.Cleanup(func() { s.stopAgent(); s.stopHub() })
	return s
}

func (s *site) must(err error) { s.TB.Helper(); testkit.Must(s.TB, err) }

// background calls run until the result is called, which also waits for it.
func (s *site) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil {
			s.TB.Error(err)
		}
	})
	return func() { cancel(); running.Wait() }
}

func (s *site) startHub() {
	ready := make(chan jetstream.Invite, 1)
	s.stopHub = s.background(func(ctx context.Context) error {
		defer close(ready)
		return hub.Run(ctx, hub.Config{Data: s.hubData, Listen: s.hubAddress, Ready: func(admin jetstream.Invite) { ready <- admin }})
	})
	if s.admin = <-ready; s.admin.URL == "" {
		s.TB.FailNow()
	}
}

// copyOf returns a copy of a folder that is not being written.
func (s *site) copyOf(dir string) string {
	copied := s.TB.TempDir()
	s.must(os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func (s *site) startAgent() {
	config := s.config
	s.stopAgent = s.background(func(ctx context.Context) error { return agent.Run(ctx, config) })
}

func ask[Reply, Request any](s *site, subject string, request Request) Reply {
	s.TB.Helper()
	client, err := api.Connect(s.admin)
	s.must(err)
	defer client.Close()
	reply, err := api.Call[Reply](s.TB.Context(), client, subject, request)
	s.must(err)
	return reply
}

// invite makes the agent's invite, and ends any that it had.
func (s *site) invite() jetstream.Invite {
	return ask[jetstream.Invite](s, api.InviteSubject, api.InviteRequest{Name: "edge", Replace: true})
}

func (s *site) total() api.Total { return ask[api.Top](s, api.TopSubject, api.TopRequest{}).Total }

func (s *site) status() api.Status { return ask[api.Status](s, api.StatusSubject, api.Empty{}) }

// awaitAll waits until the hub counts each line once, and so many messages. Every line has a size of its own.
func (s *site) awaitAll(messages int) {
	s.TB.Helper()
	testkit.Eventually(s.TB, func() error {
		if got := s.total(); got.Requests != int64(s.Written+messages) || got.Bytes != s.Bytes() {
			return fmt.Errorf("the hub has %+v; want %d requests of %d bytes; the agent said:\n%s", got, s.Written+messages, s.Bytes(), &s.said)
		}
		return nil
	})
}

func (s *site) awaitSaid(words string) {
	s.TB.Helper()
	testkit.Eventually(s.TB, func() error { return contains(s.said.String(), words) })
}

func (s *site) awaitWarning(words string) {
	s.TB.Helper()
	testkit.Eventually(s.TB, func() error { return contains(fmt.Sprintf("%+v", s.status().Agents), words) })
}

func contains(text, words string) error {
	if !strings.Contains(text, words) {
		return fmt.Errorf("%q is not in: %s", words, text)
	}
	return nil
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// call makes a request of the agent's --http address; with a body, a POST.
func (s *site) call(path, body string) (status int, reply string, err error) {
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
	request, err := http.NewRequest(method, "http://"+s.config.HTTP+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func (s *site) awaitMetric(name string, value int) {
	s.TB.Helper()
	testkit.Eventually(s.TB, func() error {
		_, metrics, err := s.call("/metrics", "")
		return errors.Join(err, contains(metrics, fmt.Sprintf("\nviewtally_agent_%s %d\n", name, value)))
	})
}

// postViews sends n messages one by one, over 64 connections.
func (s *site) postViews(n int) {
	var senders sync.WaitGroup
	for first := range 64 {
		senders.Go(func() {
			for i := first; i < n; i += 64 {
				if status, reply, err := s.call("/v1/views", fmt.Sprintf(`{"video":"intro%d","viewer":"u%d"}`, i%50, i)); status != http.StatusAccepted {
					s.TB.Errorf("message %d: %d %s %v", i, status, reply, err)
					return
				}
			}
		})
	}
	senders.Wait()
}
