package hub_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/micro"
	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// viewsAt returns the events at some positions of one source. Each is a view of its own.
func viewsAt(from, to, videos int) (events []event.Event) {
	for position := from; position < to; position++ {
		events = append(events, event.Event{
			Source: event.Source{1}, Position: uint64(position), Viewer: uint64(position) * 0x9e3779b97f4a7c15,
			Time: 1_793_577_600_000, Path: fmt.Appendf(nil, "/v/clip%d.mp4", position%videos), Status: 200, Bytes: 2000,
		})
	}
	return events
}

func wantTotal(t *testing.T, h *hubtest.Hub, views int64, exact bool) {
	t.Helper()
	if top := h.All(); top.Total.Views != views || top.Total.Requests != views || top.Exact != exact {
		t.Fatalf("got %+v and %+v, want %d views, exact: %v", top.Total, top.Basis, views, exact)
	}
}

func TestAnEventCountsOnceForEachAgent(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	wantTotal(t, h, 0, true)
	h.Send("a", viewsAt(0, 100, 3)...)
	wantTotal(t, h, 100, false)
	h.RunBatch()
	h.Send("a", viewsAt(0, 100, 3)...)
	h.Publish("a", []byte("junk"))
	h.Settle()
	wantTotal(t, h, 100, true)

	h.Stop()
	h.Resume()
	h.Send("a", slices.Concat(viewsAt(50, 150, 3), viewsAt(149, 150, 3), viewsAt(1<<40, 1<<40+1, 3), viewsAt(1<<40, 1<<40+1, 3))...)
	wantTotal(t, h, 151, false)
	h.Send("b", viewsAt(0, 10, 3)...)
	h.RunBatch()
	if total := h.All().Total; total.Views != 151 || total.Requests != 161 {
		t.Errorf("another agent's events at the same positions gave %+v", total)
	}
}

func TestASwapIsInvisible(t *testing.T) {
	const batches, size = 300, 500
	h := hubtest.Start(t, hub.Config{BatchEvery: time.Millisecond})
	var sending atomic.Int64
	var done atomic.Bool
	var group errgroup.Group
	for range 2 {
		group.Go(func() error {
			for seen := int64(0); !done.Load(); {
				top, err := h.Top(t.Context(), api.TopRequest{})
				if got := top.Total.Requests; err != nil || got < seen || got > sending.Load() || got%size != 0 || top.Total.Views != got {
					return fmt.Errorf("got %+v and %w after %d requests", top.Total, err, seen)
				}
				seen = top.Total.Requests
			}
			return nil
		})
	}
	for n := range batches {
		sending.Add(size)
		if h.Publish("a", event.BatchOf(viewsAt(n*size, (n+1)*size, 50)...).Encode(nil)); n%15 == 0 {
			h.RunBatch()
		}
	}
	last := h.RunBatch()
	done.Store(true)
	testkit.Must(t, group.Wait())
	wantTotal(t, h, batches*size, true)
	status, err := h.Status(t.Context())
	if err != nil || last.Number < 20 || len(status.Batch.Generations) != 5 || status.Stream.Segments < 2 {
		t.Errorf("got %+v and %v", status, err)
	}
}

func TestLargeResultsComeInPagesFromOneSnapshot(t *testing.T) {
	const videos = 30_000
	h := hubtest.Start(t, hub.Config{})
	h.Send("a", viewsAt(0, videos, videos)...)
	h.RunBatch()
	first := hubtest.Ask[api.Top](h, api.TopSubject, api.TopRequest{Limit: new(0)})
	h.Send("a", viewsAt(videos, 2*videos, videos)...)
	h.RunBatch()
	second := hubtest.Ask[api.Top](h, api.TopSubject, api.TopRequest{Page: first.Next})
	if last := first.Videos[len(first.Videos)-1]; second.Generation != first.Generation || second.Videos[0].Views != 1 || second.Videos[0].Video <= last.Video {
		t.Errorf("after %+v came %+v, of generation %d", last, second.Videos[0], second.Generation)
	}
	query, err := h.Query(t.Context(), api.QueryRequest{By: api.List{"video", "viewer"}})
	if all := h.All(); err != nil || len(all.Videos) != videos || len(query.Rows) != 2*videos {
		t.Errorf("got %d videos, %d groups and %v", len(all.Videos), len(query.Rows), err)
	}
}

func TestATailTooLargeForOneMessageIsSealedInParts(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	random := rand.NewChaCha8([32]byte{})
	events := viewsAt(0, 3000, 3)
	for part := range slices.Chunk(events, 100) {
		for i := range part {
			part[i].Referrer = make([]byte, 1000)
			_, _ = random.Read(part[i].Referrer)
		}
		h.Send("a", part...)
	}
	if holdings := hubtest.Ask[api.Holdings](h, api.SealSubject, api.Empty{}); holdings.Segments < 3 || holdings.Events != 3000 {
		t.Errorf("got %+v", holdings)
	}
	h.RunBatch()
	wantTotal(t, h, 3000, true)
}

func TestAHeartbeatLearnsWhatBecameOfItsEvents(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	h.Send("a", viewsAt(0, 10, 1)...)
	hubtest.Ask[api.Holdings](h, api.SealSubject, api.Empty{})
	h.Send("a", viewsAt(10, 20, 1)...)
	var beat jetstream.Heartbeat
	for from := 0; from < 30; from += 10 {
		beat.Sent = append(beat.Sent, event.BatchOf(viewsAt(from, from+10, 1)...).Extents()...)
	}
	got := hubtest.Ask[jetstream.Receipt](h, jetstream.HeartbeatPrefix+"a", beat).Fates
	if want := []jetstream.Fate{jetstream.Sealed, jetstream.Received, jetstream.Missing}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestABadRequestGetsHeadersAndABody(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	conn, err := h.Invite().Connect()
	testkit.Must(t, err)
	defer conn.Close()
	for body, want := range map[string]string{
		`{"limt":10}`:           `unknown field "limt"; did you mean "limit"?`,
		`{"limit":"10"}`:        `"limit" must be of type int, not string`,
		`limit=10`:              "not one JSON object",
		`{} {}`:                 "not one JSON object",
		`{"by":"a\r\nX: y"}`:    "cannot rank by",
		`{"page":"gone.10000"}`: "no longer kept",
	} {
		reply, err := conn.RequestWithContext(t.Context(), api.TopSubject, []byte(body))
		testkit.Must(t, err)
		var refusal api.Error
		testkit.Must(t, json.Unmarshal(reply.Data, &refusal))
		if !strings.Contains(refusal.Message, want) || reply.Header.Get(micro.ErrorHeader) != refusal.Message || len(reply.Header) != 2 {
			t.Errorf("%s: got %v and %s", body, reply.Header, reply.Data)
		}
	}
}
