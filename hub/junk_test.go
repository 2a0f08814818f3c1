package hub_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func connectAsAdmin(t *testing.T, h *hubtest.Hub) *nats.Conn {
	invite, err := jetstream.ReadInvite(filepath.Join(h.Config.Data, "admin.invite"))
	testkit.Must(t, err)
	conn, err := invite.Connect()
	testkit.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// encodedMessages returns a batch of n views, each with a user agent of its own that has the given padding.
func encodedMessages(first, n, padding int) []byte {
	events := make([]event.Event, n)
	for i := range events {
		events[i] = event.Event{
			Position: uint64(first + i), Viewer: uint64(first + i), Time: 1793613600000, Kind: event.Message, Status: 200,
			Path: []byte("intro"), UserAgent: fmt.Append([]byte(strings.Repeat("x", padding)), first+i),
		}
	}
	return event.BatchOf(events...).Encode(nil)
}

func awaitReceived(t *testing.T, h *hubtest.Hub, events int64) {
	t.Helper()
	testkit.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		top, err := h.Top(ctx, api.TopRequest{})
		if err == nil && top.Total.Requests != events {
			err = fmt.Errorf("the hub has %d events, want %d", top.Total.Requests, events)
		}
		return err
	})
}

// The client library takes an empty message with this header for the server's own word.
func TestAMessageThatLooksLikeAStatusStopsNothing(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	conn := connectAsAdmin(t, h)
	for i, status := range []string{"100", "400"} {
		_, err := conn.RequestMsg(&nats.Msg{Subject: jetstream.EventsPrefix + "edge", Header: nats.Header{"Status": {status}}}, time.Minute)
		testkit.Must(t, err)
		h.Publish("edge", encodedMessages(i+1, 1, 0))
		awaitReceived(t, h, int64(i+1))
	}
}

func TestBatchesThatAreTooLargeTogetherMakeReadableSegments(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	h.Publish("edge", encodedMessages(1, 900, 4000))
	h.Publish("edge", encodedMessages(901, 8000, 4000))
	h.Settle()
	h.Stop()
	h.Resume()
	h.RunBatch()
	awaitReceived(t, h, 8900)
}
