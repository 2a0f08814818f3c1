package cluster_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestEveryHubLeavesOutTheSameCopies(t *testing.T) {
	t.Parallel()
	log := func(source byte, from, to int) (events []event.Event) {
		for n := from; n < to; n++ {
			events = append(events, event.Event{
				Source: event.Source{source}, Log: 1, Position: uint64(n - from + 1), Time: int64(n) * 1000,
				Viewer: uint64(n % 7), Status: 200, Bytes: 5000, Path: fmt.Appendf(nil, "/v/seg%d.ts", n),
			})
		}
		return events
	}
	servers := &cluster.Servers{URL: startServer(t, &server.Options{})}
	first := hubtest.Start(t, hub.Config{NATS: servers})
	first.RunBatch() // which waits for it to lead
	second := hubtest.Start(t, hub.Config{NATS: servers})
	want := func(requests int64) {
		t.Helper()
		testkit.Eventually(t, func() error {
			for range 16 { // either hub may answer
				top, events := second.All(), must(second.Status(t.Context())).Stream.Events
				if top.Total.Requests > requests {
					t.Fatalf("a hub counts %d requests, of %d", top.Total.Requests, requests)
				}
				if top.Total.Requests != requests || events != requests {
					return fmt.Errorf("a hub counts %d requests and %d events, want %d", top.Total.Requests, events, requests)
				}
			}
			return nil
		})
	}
	first.Send("edge1", log(1, 0, 100)...)
	first.Send("edge2", log(2, 20, 110)...)
	want(110)
	must(first.Seal(t.Context()))
	first.Send("edge1", log(1, 5, 120)...)
	want(120)

	first.Stop()
	second.RunBatch()
	first.Resume()
	second.Send("edge3", log(3, 0, 130)...)
	want(130)
	second.RunBatch()
	want(130)
}
