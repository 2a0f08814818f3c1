package cluster_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
	"github.com/viewtally/viewtally/jetstream/streams"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startServer runs one server, and returns its URL.
func startServer(t *testing.T, options *server.Options) string {
	return runServer(t, options).ClientURL()
}

func runServer(t *testing.T, options *server.Options) *server.Server {
	options.Host, options.Port, options.JetStream, options.StoreDir, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true, cmp.Or(options.StoreDir, t.TempDir()), true
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	s.ReadyForConnections(time.Minute)
	return s
}

func withCreds(options *server.Options, s *cluster.Servers) {
	operator, resolver := must(nkeys.CreateOperator()), &server.MemAccResolver{}
	addAccount := func(disk int64) nkeys.KeyPair {
		account := must(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(must(account.PublicKey()))
		claims.Limits.DiskStorage = disk
		_ = resolver.Store(claims.Subject, must(claims.Encode(operator)))
		return account
	}
	options.TrustedOperators = []*jwt.OperatorClaims{jwt.NewOperatorClaims(must(operator.PublicKey()))}
	options.AccountResolver, options.SystemAccount = resolver, must(addAccount(0).PublicKey())
	user := must(nkeys.CreateUser())
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(addAccount(-1)))
	s.Login.Creds = string(must(jwt.FormatUserConfig(token, must(user.Seed()))))
}

func withCertificates(options *server.Options, s *cluster.Servers) {
	authority := must(certs.OpenAuthority(must(certs.NewAuthority(time.Now())), []string{"127.0.0.1"}))
	pair := must(authority.Certificate(time.Now()))
	options.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*pair}, ClientAuth: tls.RequireAnyClientCert}
	options.TLSTimeout, s.CA = 10, authority.PEM()
	s.Login.Cert = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	s.Login.Key = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}))
}

func TestEachKindOfLogin(t *testing.T) {
	for name, arrange := range map[string]func(*server.Options, *cluster.Servers){
		"creds": withCreds, "certificate": withCertificates,
		"token": func(o *server.Options, s *cluster.Servers) { o.Authorization, s.Login.Token = "secret", "secret" },
		"nkey": func(o *server.Options, s *cluster.Servers) {
			user := must(nkeys.CreateUser())
			o.Nkeys, s.Login.NKey = []*server.NkeyUser{{Nkey: must(user.PublicKey())}}, string(must(user.Seed()))
		},
		"password and domain": func(o *server.Options, s *cluster.Servers) {
			o.Username, o.Password, o.JetStreamDomain = "hub", "secret", "views"
			s.Login.User, s.Login.Password, s.Domain = "hub", "secret", "views"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var options server.Options
			var servers cluster.Servers
			arrange(&options, &servers)
			servers.URL = startServer(t, &options)
			h := hubtest.Start(t, hub.Config{NATS: &servers})
			h.Send("edge", event.Event{Position: 1, Status: 200, Bytes: 2000, Path: []byte("/a.mp4")})
			if made := h.RunBatch(); made.Views != 1 {
				t.Errorf("the recount found %d views", made.Views)
			}
			invite := hubtest.Ask[jetstream.Invite](h, api.InviteSubject, api.InviteRequest{Name: "laptop", Role: jetstream.Reader, Login: servers.Login})
			reader := must(api.Connect(invite))
			defer reader.Close()
			if top := must(reader.Top(t.Context(), api.TopRequest{})); top.Total.Views != 1 {
				t.Errorf("the reader sees %d views", top.Total.Views)
			}

			// Waiting would not mend a refusal.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := hub.Run(ctx, hub.Config{Data: t.TempDir(), NATS: &cluster.Servers{URL: servers.URL}}); err == nil {
				t.Error("a hub with no credentials did not fail")
			}
		})
	}
}

func TestAFolderFromAnotherHubIsRefused(t *testing.T) {
	t.Parallel()
	servers := &cluster.Servers{URL: startServer(t, &server.Options{})}
	own := hubtest.Start(t, hub.Config{NATS: servers})
	other := hubtest.Start(t, hub.Config{})
	hubtest.Ask[api.Catalogue](other, api.TrackSubject, api.TrackRequest{Videos: []api.Tracked{{Video: "/theirs"}}})
	other.Stop()
	if err := hub.Run(t.Context(), hub.Config{Data: other.Config.Data, NATS: servers}); !strings.Contains(fmt.Sprint(err), "from another hub") {
		t.Errorf("got %v", err)
	}
	if videos := own.All().Videos; len(videos) > 0 {
		t.Errorf("its settings got into the streams: %+v", videos)
	}
}

func TestAHubThatWasOvertakenPublishesNothing(t *testing.T) {
	conn := must(nats.Connect(startServer(t, &server.Options{})))
	defer conn.Close()
	shelf := must(cluster.OpenShelf(t.Context(), must(streams.Open(t.Context(), conn, 1)), must(generation.OpenStore(t.TempDir()))))
	first := must(shelf.Publish(t.Context(), cluster.Head{Served: 1}))
	must(shelf.Publish(t.Context(), cluster.Head{Sequence: first.Sequence, Served: 2}))
	_, err := shelf.Publish(t.Context(), cluster.Head{Sequence: first.Sequence, Served: 3})
	if served := must(shelf.Head(t.Context())).Served; !errors.Is(err, cluster.ErrOvertaken) || served != 2 {
		t.Errorf("got %v, and generation %d is served", err, served)
	}
}

func TestAnAlertIsAnnouncedOnceThroughAChangeOfLeader(t *testing.T) {
	t.Parallel()
	servers := &cluster.Servers{URL: startServer(t, &server.Options{})}
	first := hubtest.Start(t, hub.Config{NATS: servers})
	first.RunBatch() // which waits for it to lead
	second := hubtest.Start(t, hub.Config{NATS: servers})
	conn := must(nats.Connect(servers.URL))
	defer conn.Close()
	alerts := must(conn.SubscribeSync(jetstream.AlertsSubject))
	report := func(used int64) {
		beat := jetstream.Heartbeat{Report: &jetstream.AgentReport{Clock: time.Now(), Backlog: 1, SpoolBytes: used, SpoolMax: 100}}
		must(conn.Request(jetstream.HeartbeatPrefix+"edge", must(json.Marshal(beat)), time.Minute))
	}
	expect := func(cleared bool) {
		var alert api.Alert
		testkit.Must(t, json.Unmarshal(must(alerts.NextMsg(time.Minute)).Data, &alert))
		if alert.Kind != api.SpoolFilling || alert.Cleared != cleared {
			t.Fatalf("got %+v", alert)
		}
	}
	report(90)
	expect(false)
	testkit.Eventually(t, func() (err error) {
		for range 16 {
			if status := must(second.Status(t.Context())); len(status.Alerts) != 1 || len(status.Agents) != 1 {
				err = cmp.Or(err, fmt.Errorf("a hub lists %d alerts and %d agents", len(status.Alerts), len(status.Agents)))
			}
		}
		return err
	})
	first.Stop()
	second.RunBatch()
	report(10)
	expect(true)
}
