package forward_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/agent/forward"
	"github.com/viewtally/viewtally/agent/internal/agenttest"
	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// A rig is a forwarder and a real stream. The test decides what heartbeats are told.
type rig struct {
	forward.Forwarder
	t      *testing.T
	url    string
	js     natsjs.JetStream
	config natsjs.StreamConfig
	stream natsjs.Stream
	fate   atomic.Value
	asked  atomic.Int64 // heartbeats that held an extent
	stored uint64
}

func newRig(t *testing.T) *rig {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	testkit.Must(t, err)
	broker.Start()
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	broker.ReadyForConnections(time.Minute)
	r := &rig{t: t, url: broker.ClientURL(), config: natsjs.StreamConfig{Name: "intake", Subjects: []string{jetstream.EventsPrefix + "*"}}}
	conn, err := nats.Connect(r.url)
	testkit.Must(t, err)
	t.Cleanup(conn.Close)
	r.js, err = natsjs.New(conn)
	testkit.Must(t, err)
	r.fate.Store(jetstream.Received)
	_, err = conn.Subscribe(jetstream.HeartbeatPrefix+"edge", r.answer)
	testkit.Must(t, err)
	r.configure()

	r.Name, r.Board = "edge", notice.NewBoard(slog.New(slog.DiscardHandler))
	r.Invite = func() (jetstream.Invite, error) { return jetstream.Invite{URL: r.url, InboxPrefix: "_INBOX"}, nil }
	r.Contact = func(error) error { return nil }
	r.Spool, err = spool.Open(spool.Options{Dir: t.TempDir(), Max: 1 << 30, Board: r.Board})
	testkit.Must(t, err)
	t.Cleanup(r.Spool.Close)
	return r
}

func (r *rig) configure() {
	var err error
	r.stream, err = r.js.CreateOrUpdateStream(r.t.Context(), r.config)
	testkit.Must(r.t, err)
}

func (r *rig) answer(request *nats.Msg) {
	var beat jetstream.Heartbeat
	if err := json.Unmarshal(request.Data, &beat); err != nil {
		r.t.Error(err)
	}
	reply, _ := json.Marshal(jetstream.Receipt{Fates: slices.Repeat([]jetstream.Fate{r.fate.Load().(jetstream.Fate)}, len(beat.Sent))})
	r.asked.Add(int64(min(len(beat.Sent), 1)))
	_ = request.Respond(reply) // the forwarder asks again
}

func (r *rig) start() <-chan error {
	ended := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { ended <- r.Run(r.t.Context()) })
	r.t.Cleanup(running.Wait)
	return ended
}

func (r *rig) spoolOne() {
	var packer spool.Packer
	r.stored++
	packer.Add(&event.Event{Source: event.Source{1}, Position: r.stored, Path: []byte("/a.mp4")})
	testkit.Must(r.t, r.Spool.Commit(packer.Take(), nil))
}

func (r *rig) messages() uint64 {
	info, err := r.stream.Info(context.Background())
	testkit.Must(r.t, err)
	return info.State.Msgs
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if !done() {
			return fmt.Errorf("not %s; the stream has %d messages, and the warnings are %q", what, r.messages(), r.Board.Warnings())
		}
		return nil
	})
}

func (r *rig) finishAtOnce() {
	finished := make(chan struct{})
	close(finished)
	r.Finished = finished
}

func TestForwarding(t *testing.T) {
	agenttest.Together(t, map[string]func(*testing.T){
		"a half-open link is given up":           halfOpenLink,
		"a stream that refuses is tried again":   refusingStream,
		"an import ends only on a good receipt":  importAwaitsReceipt,
		"what stays missing is sent ever slower": staysMissing,
	})
}

func refusingStream(t *testing.T) {
	r := newRig(t)
	r.config.MaxBytes, r.config.Discard = 1, natsjs.DiscardNew
	r.configure()
	r.spoolOne()
	r.start()
	r.await("warned", func() bool { return strings.Contains(fmt.Sprint(r.Board.Warnings()), "maximum bytes") })
	if backlog := r.Spool.Usage().Backlog; backlog != 1 {
		t.Errorf("the backlog is %d", backlog)
	}
	r.config.MaxBytes = -1
	r.configure()
	r.await("sent", func() bool { return r.messages() == 1 && len(r.Board.Warnings()) == 0 })
}

func importAwaitsReceipt(t *testing.T) {
	r := newRig(t)
	r.fate.Store(jetstream.Pending)
	r.spoolOne()
	r.finishAtOnce()
	ended := r.start()
	r.await("asked", func() bool { return r.asked.Load() > 3 })
	r.fate.Store(jetstream.Missing)
	r.await("sent again", func() bool { return r.messages() >= 2 })
	if len(ended) > 0 {
		t.Fatalf("it ended early, with %v", <-ended)
	}
	r.fate.Store(jetstream.Received)
	testkit.Must(t, <-ended)
}

func staysMissing(t *testing.T) {
	r := newRig(t)
	r.fate.Store(jetstream.Missing)
	r.spoolOne()
	r.finishAtOnce()
	err := <-r.start()
	if sent := r.messages(); err == nil || sent > 6 || r.asked.Load() < 20 {
		t.Errorf("it ended with %v after sending %d times and asking %d", err, sent, r.asked.Load())
	}
}

// halfOpenLink has the first connection swallow all that it is sent, without closing.
func halfOpenLink(t *testing.T) {
	r := newRig(t)
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer proxy.Close()
	broker := strings.TrimPrefix(r.url, "nats://")
	r.url = "nats://" + proxy.Addr().String()
	upstreams := make(chan net.Conn, 1)
	go func() {
		for client, err := proxy.Accept(); err == nil; client, err = proxy.Accept() {
			upstream, err := net.Dial("tcp", broker)
			if err != nil {
				return
			}
			select {
			case upstreams <- upstream:
			default:
			}
			go func() { _, _ = io.Copy(client, upstream) }()
			go func() { _, _ = io.Copy(upstream, client); _, _ = io.Copy(io.Discard, client); client.Close() }()
		}
	}()
	r.spoolOne()
	r.start()
	r.await("sent", func() bool { return r.Spool.Usage().Backlog == 0 })
	(<-upstreams).Close()
	cut := time.Now()
	r.spoolOne()
	r.await("sent on a new link", func() bool { return r.messages() == 2 })
	if took := time.Since(cut); took > 30*time.Second {
		t.Errorf("it took %v", took)
	}
}
