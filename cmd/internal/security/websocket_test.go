package security

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/crypto/bcrypt"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
	"github.com/viewtally/viewtally/jetstream/embedded"
)

// withWebSocket configures a hub whose invites name its own wss:// listener.
func withWebSocket(t *testing.T) hub.Config {
	address := testkit.FreeAddress(t)
	return hub.Config{WebSocket: address, Advertise: "wss://" + address}
}

func TestAWebSocketInvitePinsItsHub(t *testing.T) {
	h, other := hubtest.Start(t, withWebSocket(t)), hubtest.Start(t, withWebSocket(t))
	reader := invite(h, "me", jetstream.Reader)
	if reader.URL != h.Config.Advertise || reader.ReverseProxy || !strings.HasPrefix(h.Invite().URL, "nats://") {
		t.Errorf("the invite is for %s (reverse proxy: %v), and the admin's for %s", reader.URL, reader.ReverseProxy, h.Invite().URL)
	}
	for _, known := range []jetstream.Invite{reader, h.Invite().At(reader.URL)} {
		if got := issuerSeen(t, known); got != "viewtally hub authority" {
			t.Errorf("%s saw a certificate from %q", known.Name, got)
		}
		if _, err := known.At(other.Config.Advertise).Connect(); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("%s at another hub: got %v, want a certificate error", known.Name, err)
		}
	}
}

func TestNoPasswordCrossesAPlainWebSocketOffLoopback(t *testing.T) {
	address := testkit.FreeAddress(t)
	h := hubtest.Start(t, hub.Config{WebSocket: "ws://" + address})
	for _, url := range []string{"ws://" + elsewhere, "wss://" + elsewhere, "wss://" + address} {
		_, err := h.Invite().At(url).Connect(nats.SetCustomDialer(dialing(address)))
		if err == nil || !strings.Contains(err.Error(), "the password was not sent") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestMistakesWithTheWebSocketStopTheHub(t *testing.T) {
	address := testkit.FreeAddress(t)
	for want, config := range map[string]hub.Config{
		"in the clear":      {WebSocket: "ws://0.0.0.0:0"},
		"needs a listener":  {Advertise: "wss://hub.invalid"},
		"not an address":    {WebSocket: "wss://127.0.0.1:0/viewtally"},
		"give HOST:PORT":    {WebSocket: "443"},
		"give each its own": {WebSocket: address, Listen: address},
	} {
		config.Data = t.TempDir()
		config.Listen = cmp.Or(config.Listen, "127.0.0.1:0")
		config.Ready = func(jetstream.Invite) { panic("the hub started, where it should say: " + want) }
		if err := hub.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// NATS opens the listener before the hub has read its invites and its authority.
func TestAStartingHubKeepsWebSocketClientsWaiting(t *testing.T) {
	authority, err := certs.NewAuthority(time.Now())
	testkit.Must(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	testkit.Must(t, err)
	for _, scheme := range []string{"ws://", "wss://"} {
		for _, starts := range []bool{true, false} {
			var ready atomic.Bool
			url := scheme + testkit.FreeAddress(t)
			server, err := embedded.Start(embedded.Options{
				Dir: t.TempDir(), Listen: "127.0.0.1:0", WebSocket: url, Logger: slog.New(slog.DiscardHandler),
				FindUser: func(name string) (embedded.User, bool) {
					return embedded.User{Name: name, Role: jetstream.Reader, PasswordHash: string(hash)}, ready.Load()
				},
			})
			testkit.Must(t, err)
			me := jetstream.Invite{Name: "me", User: "me", Password: "secret", InboxPrefix: "_INBOX", URL: url}
			if scheme == "wss://" {
				me.CA = authority
			}
			outcome := make(chan error, 1)
			go func() {
				conn, err := me.Connect()
				if err == nil {
					conn.Close()
				}
				outcome <- err
			}()
			select {
			case err := <-outcome:
				t.Fatalf("%s: a hub that is not ready answered with %v", scheme, err)
			case <-time.After(200 * time.Millisecond):
			}
			if starts {
				ready.Store(true)
				testkit.Must(t, errors.Join(server.UseAuthority(authority), server.Listen()))
				testkit.Must(t, <-outcome)
			}
			server.Close()
			if !starts {
				if err := <-outcome; err == nil || errors.Is(err, jetstream.ErrRefused) {
					t.Errorf("%s: a hub that stopped answered with %v", scheme, err)
				}
			}
		}
	}
}

func TestStrayRequestsDoNotFloodTheLog(t *testing.T) {
	const requests = 100
	logger, logPath := logFile(t, t.TempDir())
	for _, scheme := range []string{"ws://", "wss://"} {
		address := testkit.FreeAddress(t)
		h := hubtest.Start(t, hub.Config{WebSocket: scheme + address, Logger: logger})
		for range requests {
			reply, err := http.Get("http://" + address)
			testkit.Must(t, err)
			reply.Body.Close()
		}
		h.Stop()
	}
	log, err := os.ReadFile(logPath)
	testkit.Must(t, err)
	if lines := strings.Count(string(log), "nats: "); lines == 0 || lines >= requests {
		t.Errorf("the log has %d lines from NATS:\n%s", lines, log)
	}
}
