package deploy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/conf"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const password = "p0123"

// startCluster runs three servers on the shipped configuration, and returns their URLs.
func startCluster(t *testing.T) (urls []string) {
	for _, name := range []string{"SYSTEM", "ROUTE", "HUB", "ADMIN", "READER", "EDGE1"} {
		t.Setenv(name+"_PASSWORD", password)
	}
	var addresses, routes []string
	for range 3 {
		free := testkit.FreeAddress(t)
		addresses, routes = append(addresses, free), append(routes, fmt.Sprintf(`"nats://route:%s@%s"`, password, free))
	}
	t.Setenv("NATS_ROUTES", "["+strings.Join(routes, ", ")+"]")
	t.Setenv("NATS_LISTEN", `"127.0.0.1:-1"`)
	for i, address := range addresses {
		t.Setenv("NATS_NAME", fmt.Sprint("nats", i))
		t.Setenv("NATS_CLUSTER_LISTEN", `"`+address+`"`)
		t.Setenv("NATS_STORE", t.TempDir())
		options, err := server.ProcessConfigFile("nats/cluster.conf")
		testkit.Must(t, err)
		if !options.SyncAlways {
			t.Error("the servers acknowledge before they sync")
		}
		options.NoSigs = true
		node, err := server.NewServer(options)
		testkit.Must(t, err)
		node.Start()
		t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
		if !node.ReadyForConnections(time.Minute) {
			t.Fatal("a server did not start")
		}
		urls = append(urls, node.ClientURL())
	}
	return urls
}

func TestTheClusterTakesEventsAndKeepsRolesApart(t *testing.T) {
	urls := startCluster(t)
	connect := func(user string, node int) *nats.Conn {
		conn, err := jetstream.Invite{URL: urls[node], User: user, Password: password, InboxPrefix: "_INBOX_" + user}.Connect()
		testkit.Must(t, err)
		t.Cleanup(conn.Close)
		return conn
	}
	hub, agent := connect("hub", 0), connect("edge1", 1)
	var stored *streams.Streams
	testkit.Eventually(t, func() (err error) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second) // a cluster with no leader yet says nothing
		defer cancel()
		stored, err = streams.Open(ctx, hub, 3)
		return err
	})
	_, err := settings.Open(t.Context(), stored, t.TempDir(), slog.New(slog.DiscardHandler))
	testkit.Must(t, err)
	send := func() error {
		_, err := agent.Request(jetstream.EventsPrefix+"edge1", nil, time.Second)
		return err
	}
	testkit.Eventually(t, send)

	others := []string{jetstream.EventsPrefix + "edge2", "viewtally.settings.1", "viewtally.state.edge2"}
	for _, target := range others {
		testkit.Must(t, agent.PublishRequest(jetstream.EventsPrefix+"edge1", target, nil))
	}
	testkit.Eventually(t, send)
	for _, subject := range others {
		name, err := stored.StreamNameBySubject(t.Context(), subject)
		testkit.Must(t, err)
		stream, err := stored.Stream(t.Context(), name)
		testkit.Must(t, err)
		if _, err := stream.GetLastMsgForSubject(t.Context(), subject); !errors.Is(err, natsjs.ErrMsgNotFound) {
			t.Errorf("a reply aimed at %s: got %v, want nothing stored", subject, err)
		}
	}

	for user, role := range map[string]jetstream.Role{"edge1": jetstream.Agent, "dashboard": jetstream.Reader, "admin": jetstream.Admin} {
		for _, subject := range []string{
			"viewtally.events.edge1", "viewtally.events.edge2", "viewtally.heartbeat.edge1", "viewtally.heartbeat.edge2",
			"viewtally.query.top", "viewtally.admin.invite.list", "viewtally.settings.1", "$JS.API.STREAM.DELETE.VIEWTALLY_MASTER",
		} {
			conn := connect(user, 2)
			testkit.Must(t, errors.Join(conn.Publish(subject, nil), conn.Flush()))
			want := slices.ContainsFunc(role.Subjects(user), func(allowed string) bool { return server.SubjectsCollide(allowed, subject) })
			if got := conn.LastError() == nil; got != want {
				t.Errorf("%s may send on %s: %v, and on an embedded server: %v", user, subject, got, want)
			}
		}
	}

	for _, name := range []string{"NATS_CERT", "NATS_KEY", "NATS_CA"} {
		t.Setenv(name, "file.pem")
	}
	if _, err := conf.ParseFile("nats/cluster-tls.conf"); err != nil {
		t.Error(err)
	}
}
