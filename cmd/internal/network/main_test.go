package network

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

// nearby reaches this machine, but is no loopback address, and so goes through a proxy.
const nearby = "0.0.0.0"

var bin string

func TestMain(m *testing.M) { rig.Main(m, &bin) }

// A site is a hub, and a log with known figures for it to be sent.
type site struct {
	*rig.Site
	tb    testing.TB
	log   string
	truth []audience.Figures
}

func newSite(tb testing.TB, lines int) *site {
	s := &site{Site: rig.TestSite(tb, bin), tb: tb}
	s.log = s.Path("access.log")
	var err error
	s.truth, err = rig.WriteLogs(audience.Options{Lines: lines}, s.log)
	testkit.Must(tb, err)
	return s
}

func (s *site) hub(flags ...string) *rig.Process {
	s.tb.Helper()
	hub, err := s.StartHub(s.tb.Context(), flags...)
	testkit.Must(s.tb, err)
	return hub
}

// start runs a program with no proxy or authority but those in env.
func (s *site) start(name string, env []string, program string, args ...string) *rig.Process {
	s.tb.Helper()
	p := &rig.Process{Program: program, Args: args, Env: environment(env), Output: s.Path(name + ".out")}
	testkit.Must(s.tb, p.Start())
	s.tb.Cleanup(p.Kill)
	return p
}

func environment(env []string) []string {
	return append([]string{"HTTPS_PROXY=", "https_proxy=", "NO_PROXY=", "no_proxy=", "SSL_CERT_FILE="}, env...)
}

func (s *site) agent(env []string, flags ...string) *rig.Process {
	s.tb.Helper()
	invite, err := s.Invite(s.tb.Context(), "edge")
	testkit.Must(s.tb, err)
	args := append([]string{"--invite", invite, "--data", s.Path("edge"), s.log}, flags...)
	return s.start("edge", env, filepath.Join(bin, "viewtally-agent"), args...)
}

// ask runs a command as the hub's admin, and returns all that it prints.
func (s *site) ask(env []string, args ...string) (string, error) {
	command := s.Command(s.tb.Context(), args...)
	command.Env = append(command.Env, environment(env)...)
	output, err := command.CombinedOutput()
	return string(output), err
}

// wantAnswer checks that a question at an address is answered.
func (s *site) wantAnswer(address string, env ...string) {
	s.tb.Helper()
	if output, err := s.ask(env, "top", "--hub", address); err != nil {
		s.tb.Errorf("%s with %q: %v: %s", address, env, err, output)
	}
}

// wantFailure checks that a question at an address fails, for the reason given, and shows no proxy's password.
func (s *site) wantFailure(reason, address string, env ...string) {
	s.tb.Helper()
	output, err := s.ask(env, "top", "--hub", address)
	if err == nil || !strings.Contains(output, reason) || strings.Contains(output, "secret") {
		s.tb.Errorf("%s with %q: got %v: %s\nwant %q", address, env, err, output, reason)
	}
}

// wantTruth waits for the agent to deliver the whole log, and checks every figure.
func (s *site) wantTruth(agent *rig.Process, patience time.Duration) {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(s.tb.Context(), patience)
	defer cancel()
	for requests := int64(0); requests < rig.Requests(s.truth); time.Sleep(patience / 500) {
		top, err := rig.JSON[api.Top](ctx, s.Site, "top")
		if err != nil || agent.Exited() {
			s.tb.Fatalf("with %d requests of %d: %v; the agent said: %s", requests, rig.Requests(s.truth), err, agent.Log())
		}
		requests = top.Total.Requests
	}
	_, err := s.Run(ctx, "batch", "run")
	testkit.Must(s.tb, err)
	top, err := rig.JSON[api.Top](ctx, s.Site, "top", "--limit", "0")
	testkit.Must(s.tb, err)
	testkit.Must(s.tb, rig.Compare(top, s.truth))
	if !top.Exact {
		s.tb.Errorf("the answer is not exact: %+v", top.Basis)
	}
}

func awaitListener(tb testing.TB, server *rig.Process, address string) {
	tb.Helper()
	testkit.Eventually(tb, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return fmt.Errorf("%w: %s", err, server.Log())
		}
		return conn.Close()
	})
}

func awaitSaid(tb testing.TB, p *rig.Process, words string) {
	tb.Helper()
	testkit.Eventually(tb, func() error {
		if !strings.Contains(p.Log(), words) {
			return fmt.Errorf("no %q in: %s", words, p.Log())
		}
		return nil
	})
}

// serve handles each connection to a new address, until the test ends.
func serve(tb testing.TB, handle func(net.Conn)) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(tb, err)
	tb.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func viaNearby(address string) string { return strings.Replace(address, "127.0.0.1", nearby, 1) }
