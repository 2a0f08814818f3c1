package hub_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub/alert"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/embedded"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// bareServer returns a connection to the hub's account of a server that has no hub.
func bareServer(t *testing.T) *nats.Conn {
	server, err := embedded.Start(embedded.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	testkit.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func agentsBucket(t *testing.T, conn *nats.Conn) *streams.Bucket {
	opened, err := streams.Open(t.Context(), conn, 1)
	testkit.Must(t, err)
	return opened.Bucket
}

func openBoard(t *testing.T, bucket *streams.Bucket) (*alert.Board, error) {
	return alert.Open(t.Context(), alert.Options{Bucket: bucket, Logger: slog.New(slog.DiscardHandler), Publish: func([]byte) error { return nil }})
}

func TestAlertsThatAreOverDoNotPileUp(t *testing.T) {
	bucket := agentsBucket(t, bareServer(t))
	board, err := openBoard(t, bucket)
	testkit.Must(t, err)
	for i := range 20 {
		board.Update(t.Context(), alert.Set{{Kind: api.StoreFilling}, {Kind: api.VideoTrending, Subject: fmt.Sprint(i)}}, time.Now())
	}
	entries, err := bucket.All(t.Context(), ">")
	testkit.Must(t, errors.Join(err, board.Reload(t.Context())))
	if raised := board.Raised(); len(entries) > 3 || len(raised) != 2 || raised[1].Subject != "19" {
		t.Errorf("the bucket has %d entries, for %v", len(entries), raised)
	}
}

func TestNewerEntriesOfTheBucketAreRefusedAndLeftAlone(t *testing.T) {
	bucket := agentsBucket(t, bareServer(t))
	running, err := fleet.Open(t.Context(), bucket)
	testkit.Must(t, err)
	for key, magic := range map[string]string{"edge": "VTa", "alert.1": "VTl"} {
		testkit.Must(t, bucket.Put(t.Context(), key, envelope.Format{Magic: magic, Version: 200}.Wrap(nil)))
	}
	refused := func(key string, err error) {
		t.Helper()
		if !errors.Is(err, envelope.ErrNewer) || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
	refused("edge", running.Hear(t.Context(), "edge", jetstream.AgentReport{}, time.Now()))
	_, err = fleet.Open(t.Context(), bucket)
	refused("edge", err)
	_, err = openBoard(t, bucket)
	refused("alert.1", err)
}

func TestOnlyARevokedAgentIsDroppedByOtherHubs(t *testing.T) {
	bucket := agentsBucket(t, bareServer(t))
	leader, err := fleet.Open(t.Context(), bucket)
	testkit.Must(t, err)
	for _, name := range []string{"lost", "revoked"} {
		testkit.Must(t, leader.Hear(t.Context(), name, jetstream.AgentReport{}, time.Now().Add(-time.Hour)))
	}
	other, err := fleet.Open(t.Context(), bucket)
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(bucket.Delete(t.Context(), "lost"), leader.Forget(t.Context(), "revoked"), other.DropForgotten(t.Context())))
	if agents := other.Agents(time.Now()); len(agents) != 1 || agents[0].Name != "lost" {
		t.Errorf("the agents are %+v", agents)
	}
}

func TestAnotherHubsWritesAreNotTakenForDamage(t *testing.T) {
	conn := bareServer(t)
	bucket, written := agentsBucket(t, conn), make(chan error, 1)
	const agents = 300
	go func() {
		var err error
		for i := 0; i < agents && err == nil; i++ {
			err = bucket.Put(t.Context(), fmt.Sprint("edge", i), []byte("state"))
		}
		written <- err
	}()
	for len(written) == 0 {
		agentsBucket(t, conn)
	}
	keys, err := bucket.All(t.Context(), ">")
	if err = errors.Join(<-written, err); err != nil || len(keys) != agents {
		t.Errorf("%d of %d agents are left: %v", len(keys), agents, err)
	}
}
