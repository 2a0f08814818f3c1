package agentcmd_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/cmd/internal/agentcmd"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

type rig struct {
	t         *testing.T
	dir, data string
	admin     jetstream.Invite
	stopHub   func()
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), data: t.TempDir(), admin: jetstream.Invite{URL: "nats://127.0.0.1:0"}}
	r.startHub()
	t.Cleanup(func() { r.stopHub() })
	return r
}

func (r *rig) startHub() {
	ctx, cancel := context.WithCancel(context.Background())
	ready := make(chan jetstream.Invite, 1)
	config := hub.Config{Data: r.data, Listen: strings.TrimPrefix(r.admin.URL, "nats://"), Ready: func(admin jetstream.Invite) { ready <- admin }}
	var running sync.WaitGroup
	running.Go(func() {
		defer close(ready)
		if err := hub.Run(ctx, config); err != nil {
			r.t.Error(err)
		}
	})
	r.admin, r.stopHub = <-ready, func() { cancel(); running.Wait() }
}

func (r *rig) client() *api.Client {
	client, err := api.Connect(r.admin)
	testkit.Must(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) requests() int64 {
	top, err := r.client().Top(r.t.Context(), api.TopRequest{})
	testkit.Must(r.t, err)
	return top.Total.Requests
}

func lines(from, to int) string {
	var log strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&log, `203.0.113.1 - - [02/Nov/2026:10:00:00 +0000] "GET /v/a/%d.ts HTTP/1.1" 200 5000 "-" "Player"`+"\n", n)
	}
	return log.String()
}

func (r *rig) write(name, content string) string {
	path := filepath.Join(r.dir, name)
	testkit.Must(r.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// run returns all that a command says, its error included.
func (r *rig) run(command *cobra.Command, args ...string) string {
	var out bytes.Buffer
	command.SetOut(&out)
	command.SetErr(&out)
	command.SetArgs(append([]string{"--invite", filepath.Join(r.data, "admin.invite")}, args...))
	_ = command.ExecuteContext(r.t.Context()) // it prints its error
	return out.String()
}

func (r *rig) wantImport(requests int64, says string, args ...string) {
	r.t.Helper()
	if out := r.run(agentcmd.Import(), args...); !strings.Contains(out, says) || r.requests() != requests {
		r.t.Errorf("import %q: the hub has %d requests, want %d; want %q in: %s", args, r.requests(), requests, says, out)
	}
}

func TestImportCountsEachLineOnce(t *testing.T) {
	r := newRig(t)
	log := r.write("access.log", lines(0, 20_000))
	r.wantImport(20_000, "20,000 events from 20,000 lines of 1 file", "--as", "edge1", log)
	r.wantImport(20_000, "as agent edge1", "--as", "edge1", log)
	r.wantImport(20_001, "20,001 events", "--as", "edge1", r.write("access.log.1", lines(0, 20_001)))

	copied := r.write("copy.txt", lines(0, 20_002))
	r.wantImport(20_002, "The hub has", copied)
	r.wantImport(20_002, "The hub has", "--as", "edge1", "--path", log, copied)
	r.wantImport(40_004, "The hub has", "--again", copied)
	r.wantImport(60_006, "The hub has", "--again", copied)
}

func TestImportAddsWhatAnEditedLogHasGained(t *testing.T) {
	r := newRig(t)
	r.wantImport(40_000, "The hub has", r.write("access.log", lines(0, 40_000)))
	// The first line, and so the source, is the same, and the new lines take positions that the hub holds.
	r.wantImport(40_005, "The hub has", r.write("access.log", lines(0, 20_000)+lines(20_010, 40_005)))
	r.stopHub()
	r.startHub()
	r.wantImport(40_007, "The hub has", r.write("access.log", lines(0, 20_000)+lines(20_010, 40_007)))
	r.wantImport(40_008, "The hub has", r.write("access.log", lines(0, 5)+lines(6, 40_008)))
}

func TestImportSaysWhatIsWrong(t *testing.T) {
	r := newRig(t)
	log := r.write("access.log", lines(0, 3))
	invite, err := api.Call[jetstream.Invite](t.Context(), r.client(), api.InviteSubject, api.InviteRequest{Name: "edge1"})
	testkit.Must(t, err)
	good := r.write("good.invite", string(invite.Encode()))
	invite.Password += "x"

	r.wantImport(0, "check the path", log+".absent")
	r.wantImport(0, "refused the invite", "--invite", r.write("wrong.invite", string(invite.Encode())), log)
	r.wantImport(0, "only under its own name", "--invite", good, "--as", "edge2", log)
	r.wantImport(3, "--format", "--invite", good, log, r.write("notes.txt", "what a day\n"))
	r.stopHub()
	if out := r.run(agentcmd.Import(), "--invite", good, log); !strings.Contains(out, "no hub answers") {
		t.Errorf("with no hub: %s", out)
	}
}

func TestImportOutlastsARestartOfTheHub(t *testing.T) {
	r := newRig(t)
	pipe := filepath.Join(r.dir, "pipe")
	testkit.Must(t, syscall.Mkfifo(pipe, 0o600))
	out := make(chan string, 1)
	go func() { out <- r.run(agentcmd.Import(), pipe) }()
	w, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	testkit.Must(t, err)
	defer w.Close()
	_, err = io.WriteString(w, lines(0, 2*event.FullRows))
	testkit.Must(t, err)
	testkit.Eventually(t, func() error {
		if r.requests() == 0 {
			return io.ErrNoProgress
		}
		return nil
	})
	r.stopHub()
	_, err = io.WriteString(w, lines(2*event.FullRows, 4*event.FullRows))
	testkit.Must(t, err)
	w.Close()
	r.startHub()
	if said := <-out; !strings.Contains(said, "The hub has") || r.requests() != 4*event.FullRows {
		t.Errorf("the hub has %d requests, and import said: %s", r.requests(), said)
	}
}

func TestAgentRefusesWrongUsage(t *testing.T) {
	r := newRig(t)
	for args, want := range map[string]string{
		"":                       "name a log",
		"--spool-max 1k a.log":   "1.0 MiB or more",
		"--spool-max lots a.log": "such as 500MB",
		"--flush 5 a.log":        "with its unit",
		"-":                      "viewtally import",
	} {
		if out := r.run(agentcmd.Agent(), append(strings.Fields(args), "--data", t.TempDir())...); !strings.Contains(out, want) {
			t.Errorf("agent %s: want %q in: %s", args, want, out)
		}
	}
}
