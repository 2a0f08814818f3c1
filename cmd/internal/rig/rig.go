// Package rig runs the real programs as processes on loopback, for tests,
// benchmarks and the fault campaign.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/jetstream"
)

// Build compiles viewtally and viewtally-agent into dir, as they are released.
func Build(dir string) error {
	build := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "github.com/viewtally/viewtally/cmd/viewtally", "github.com/viewtally/viewtally/cmd/viewtally-agent")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the programs: %w: %s", err, output)
	}
	return nil
}

// A Site is a folder with one hub and its agents.
type Site struct {
	Bin, Dir string
	Address  string // the hub's

	processes []*Process
}

// NewSite returns a site in dir that runs the programs in bin. The caller must Close it.
func NewSite(bin, dir string) (*Site, error) {
	address, err := freeport.Loopback()
	return &Site{Bin: bin, Dir: dir, Address: address}, err
}

// Close kills every process of the site.
func (s *Site) Close() {
	for _, p := range s.processes {
		p.Kill()
	}
}

// Path returns the path of a file in the site's folder.
func (s *Site) Path(parts ...string) string { return filepath.Join(s.Dir, filepath.Join(parts...)) }

// Start runs a program until the site is closed. Its output goes to name.out in the site's folder.
func (s *Site) Start(name, program string, args ...string) (*Process, error) {
	p := &Process{Program: program, Args: args, Output: s.Path(name + ".out")}
	s.processes = append(s.processes, p)
	return p, p.Start()
}

// StartHub runs the site's hub, and returns once it answers.
func (s *Site) StartHub(ctx context.Context, flags ...string) (*Process, error) {
	p, err := s.Start("hub", filepath.Join(s.Bin, "viewtally"), append([]string{"hub", "--data", s.Path("hub"), "--listen", s.Address}, flags...)...)
	if err != nil {
		return nil, err
	}
	return p, s.AwaitHub(ctx, p)
}

// AwaitHub returns once the hub answers, or with its output if it exits first.
func (s *Site) AwaitHub(ctx context.Context, hub *Process) error {
	return Await(ctx, func() (bool, error) {
		if hub.Exited() {
			return false, fmt.Errorf("the hub exited: %s", hub.Log())
		}
		client, err := s.Connect()
		if err == nil {
			client.Close()
		}
		return err == nil, nil
	})
}

// StartAgent runs an agent under an invite of its own, which it makes if need be.
func (s *Site) StartAgent(ctx context.Context, name string, args ...string) (*Process, error) {
	invite, err := s.Invite(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.Start(name, filepath.Join(s.Bin, "viewtally-agent"), append([]string{"--invite", invite, "--data", s.Path(name)}, args...)...)
}

// Invite returns the path of an agent's invite, which it makes if need be.
func (s *Site) Invite(ctx context.Context, name string) (path string, err error) {
	path = s.Path(name + ".invite")
	if _, err = os.Stat(path); err != nil {
		_, err = s.Run(ctx, "invite", name, "--out", path)
	}
	return path, err
}

// AdminInvite returns the path of the hub's own invite.
func (s *Site) AdminInvite() string { return s.Path("hub", "admin.invite") }

// Connect returns an admin's client of the hub.
func (s *Site) Connect() (*api.Client, error) {
	invite, err := jetstream.ReadInvite(s.AdminInvite())
	if err != nil {
		return nil, err
	}
	return api.Connect(invite)
}

// Command returns a viewtally command that talks to the site's hub as its admin.
func (s *Site) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(s.Bin, "viewtally"), args...)
	command.Dir, command.Env = s.Dir, append(os.Environ(), "VIEWTALLY_INVITE="+s.AdminInvite())
	return command
}

// Run runs a Command, and returns its standard output.
func (s *Site) Run(ctx context.Context, args ...string) ([]byte, error) {
	output, err := s.Command(ctx, args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("viewtally %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(failed.Stderr))
	}
	return output, err
}

// JSON runs a Command with --json, and decodes what it prints.
func JSON[Reply any](ctx context.Context, s *Site, args ...string) (reply Reply, err error) {
	output, err := s.Run(ctx, append(args, "--json")...)
	if err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(output, &reply)
}

// Await polls until done says so, or fails, or ctx ends.
func Await(ctx context.Context, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(pause+pause/4, 20*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// WriteLogs writes a simulated audience's logs, one for each edge, and returns their right figures.
func WriteLogs(options audience.Options, paths ...string) ([]audience.Figures, error) {
	var logs []io.Writer
	for _, path := range paths {
		file, err := os.Create(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		logs = append(logs, file)
	}
	return audience.Write(options, logs...)
}

// Compare returns the first way in which a whole ranking by views differs from the truth, or nil.
func Compare(top api.Top, truth []audience.Figures) error {
	for i, row := range top.Videos {
		got := audience.Figures{Video: row.Video, Views: row.Views, Viewers: row.Viewers, Requests: row.Requests, Bytes: row.Bytes}
		if i >= len(truth) {
			return fmt.Errorf("place %d has %+v, and should be empty", i+1, got)
		}
		if got != truth[i] {
			return fmt.Errorf("place %d has %+v, and should have %+v", i+1, got, truth[i])
		}
	}
	if len(top.Videos) < len(truth) {
		return fmt.Errorf("%d videos are listed, of %d", len(top.Videos), len(truth))
	}
	return nil
}

// Requests returns the counted requests of all videos together.
func Requests(truth []audience.Figures) (requests int64) {
	for _, figures := range truth {
		requests += figures.Requests
	}
	return requests
}
