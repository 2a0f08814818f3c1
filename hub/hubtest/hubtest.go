// Package hubtest runs a real hub inside a test.
package hubtest

import (
	"context"
	"testing"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// A Hub is a running hub and an admin's client of it.
type Hub struct {
	*api.Client
	Config hub.Config

	tb   testing.TB
	js   natsjs.JetStream
	stop func()
}

// Start runs a hub until the test ends. Unless the config says otherwise, it
// uses a new folder and a free port, and recounts only on request.
func Start(tb testing.TB, config hub.Config) *Hub {
	tb.Helper()
	if config.Data == "" {
		config.Data = tb.TempDir()
	}
	if config.Listen == "" {
		config.Listen = "127.0.0.1:0"
	}
	h := &Hub{Config: config, tb: tb}
	h.Resume()
	tb.Cleanup(h.Stop)
	return h
}

// Resume starts a stopped hub again, on the same folder.
func (h *Hub) Resume() {
	h.tb.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan jetstream.Invite, 1), make(chan error, 1)
	config := h.Config
	config.Ready = func(admin jetstream.Invite) { ready <- admin }
	go func() { ended <- hub.Run(ctx, config) }()

	var admin jetstream.Invite
	select {
	case admin = <-ready:
	case err := <-ended:
		cancel()
		h.tb.Fatalf("the hub did not start: %v", err)
	}
	conn, err := admin.Connect()
	testkit.Must(h.tb, err)
	h.js, err = natsjs.New(conn)
	testkit.Must(h.tb, err)
	h.Client, err = api.Connect(admin)
	testkit.Must(h.tb, err)
	h.stop = func() {
		conn.Close()
		h.Close()
		cancel()
		if err := <-ended; err != nil {
			h.tb.Errorf("the hub failed: %v", err)
		}
	}
}

// Stop ends the hub cleanly, if it is running.
func (h *Hub) Stop() {
	if h.stop != nil {
		h.stop()
		h.stop = nil
	}
}

// Publish stores a message in the intake stream, as from an agent.
func (h *Hub) Publish(agent string, data []byte) {
	h.tb.Helper()
	_, err := h.js.Publish(h.tb.Context(), jetstream.EventsPrefix+agent, data)
	testkit.Must(h.tb, err)
}

// Send publishes events as one batch, and returns once the hub has read it.
func (h *Hub) Send(agent string, events ...event.Event) {
	h.tb.Helper()
	h.Publish(agent, event.BatchOf(events...).Encode(nil))
	h.Settle()
}

// Settle waits until the hub has read the whole intake stream.
func (h *Hub) Settle() {
	h.tb.Helper()
	// Asking about a source is the cheapest request that waits for that.
	Ask[api.KnownSource](h, api.SourceSubject, api.SourceRequest{})
}

// Ask sends a request that must succeed.
func Ask[Reply, Request any](h *Hub, subject string, request Request) Reply {
	h.tb.Helper()
	reply, err := api.Call[Reply](h.tb.Context(), h.Client, subject, request)
	testkit.Must(h.tb, err)
	return reply
}

// RunBatch recounts.
func (h *Hub) RunBatch() api.Generation {
	h.tb.Helper()
	return Ask[api.Generation](h, api.BatchRunSubject, api.Empty{})
}

// All returns the ranking of every video over all time.
func (h *Hub) All() api.Top {
	h.tb.Helper()
	top, err := h.Top(h.tb.Context(), api.TopRequest{Limit: new(0)})
	testkit.Must(h.tb, err)
	return top
}
