package security

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// logFile returns a logger, and the file that it writes.
func logFile(t *testing.T, dir string) (*slog.Logger, string) {
	t.Helper()
	file, err := os.Create(filepath.Join(dir, "log"))
	testkit.Must(t, err)
	t.Cleanup(func() { file.Close() })
	return slog.New(slog.NewTextHandler(file, nil)), file.Name()
}

func awaitText(t *testing.T, path, want string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if content, _ := os.ReadFile(path); !bytes.Contains(content, []byte(want)) {
			return fmt.Errorf("no %q in %s", want, content)
		}
		return nil
	})
}

func TestARevokedAgentBuffersUntilItsNewInvite(t *testing.T) {
	h, dir := hubtest.Start(t, hub.Config{Advertise: elsewhere}), t.TempDir()
	invitePath := filepath.Join(dir, "edge.invite")
	reinvite := func() jetstream.Invite {
		edge := here(h, invite(h, "edge", jetstream.Agent))
		testkit.Must(t, edge.Write(invitePath))
		return edge
	}
	access, err := os.Create(filepath.Join(dir, "access.log"))
	testkit.Must(t, err)
	defer access.Close()
	play := func(video string) {
		fmt.Fprintf(access, `192.0.2.1 - - [02/Nov/2026:10:00:00 +0000] "GET /%s.mp4 HTTP/1.1" 200 90000 "-" "VLC/3.0"`+"\n", video)
	}
	awaitViews := func(want int64) {
		testkit.Eventually(t, func() error {
			if got := h.All().Total.Views; got != want {
				return fmt.Errorf("%d views, want %d", got, want)
			}
			return nil
		})
	}

	logger, logPath := logFile(t, dir)
	first, ended := reinvite(), make(chan error, 1)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		ended <- agent.Run(ctx, agent.Config{
			Invite: first, Data: filepath.Join(dir, "agent"), Logs: []string{access.Name()}, Logger: logger,
			Reinvite: func() (jetstream.Invite, string, error) {
				invite, err := jetstream.ReadInvite(invitePath)
				return invite, invite.Name, err
			},
		})
	}()
	defer func() { stop(); testkit.Must(t, <-ended) }()
	play("before")
	awaitViews(1)
	awaitText(t, logPath, "connected to the hub")

	hubtest.Ask[api.Member](h, api.RevokeSubject, api.InviteRequest{Name: "edge"})
	play("meanwhile")
	awaitText(t, logPath, "until the invite's file is replaced")
	testkit.Eventually(t, func() error { return spooled(filepath.Join(dir, "agent"), "meanwhile") })
	testkit.Must(t, os.Remove(access.Name())) // so only the spool has that view
	if got := h.All().Total.Views; got != 1 {
		t.Fatalf("a revoked agent brought the views to %d", got)
	}
	second := reinvite()
	awaitViews(2)
	for _, password := range []string{first.Password, second.Password} {
		if found := filesWith(t, dir, password); len(found) > 0 {
			t.Errorf("a password is in %v", found)
		}
	}
}

func spooled(dir, word string) error {
	files, _ := filepath.Glob(filepath.Join(dir, "spool", "*", "*"))
	for _, file := range files {
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte(word)) {
			return nil
		}
	}
	return fmt.Errorf("%q is in none of %v", word, files)
}

// filesWith returns the files under dir, other than invites, that hold even the start of a secret.
func filesWith(t *testing.T, dir, secret string) (paths []string) {
	t.Helper()
	testkit.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".invite" {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(secret[:12])) {
				paths = append(paths, path)
			}
		}
		return err
	}))
	return paths
}

func TestNoPasswordIsLoggedOrStored(t *testing.T) {
	dir := t.TempDir()
	logger, logPath := logFile(t, dir)
	h := hubtest.Start(t, hub.Config{Data: dir, Logger: logger})
	passwords := []string{h.Invite().Password}
	for _, role := range roles {
		me := invite(h, "me", role)
		passwords = append(passwords, me.Password)
		conn := connect(t, me)
		testkit.Must(t, conn.Publish("viewtally.settings", nil))
		refused(t, conn, "viewtally.settings")

		// The mistakes that people make with stock clients.
		for _, login := range []nats.Option{nats.UserInfo(me.Password, me.User), nats.UserInfo("typo", me.Password), nats.Token(me.Password)} {
			if _, err := nats.Connect(me.URL, login); err == nil {
				t.Fatal("a wrong login was accepted")
			}
		}
		raw, err := net.Dial("tcp", strings.TrimPrefix(me.URL, "nats://"))
		testkit.Must(t, err)
		fmt.Fprintf(raw, "CONNECT {\"user\":\"me\",\"pass\":%q}\r\nPASS %[1]s\r\n", me.Password)
		_, _ = io.Copy(io.Discard, raw) // until the hub hangs up
		raw.Close()
	}
	awaitText(t, logPath, "authentication error")
	h.Stop()

	for _, password := range passwords {
		if found := filesWith(t, dir, password); len(found) > 0 || len(password) < 26 {
			t.Errorf("a password of %d characters is in %v", len(password), found)
		}
	}
	if len(filesWith(t, dir, `password_hash`)) == 0 {
		t.Error("the search cannot see into the settings")
	}
	for path, want := range map[string]fs.FileMode{"admin.invite": 0o600, "jetstream": 0o700, "settings": 0o700} {
		if info, err := os.Stat(filepath.Join(dir, path)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v, want mode %v", path, info.Mode(), err, want)
		}
	}
}
