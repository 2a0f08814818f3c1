package hub_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go/micro"

	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestAPanicFailsOnlyItsRequest(t *testing.T) {
	conn := bareServer(t)
	answers, err := service.Start(conn, []service.Endpoint{{
		Subject: "viewtally.query.second",
		Ready:   func(body []byte) []byte { _ = body[0]; return nil },
		Handle:  func(_ context.Context, _ string, body []byte) ([]byte, error) { return []byte{body[1]}, nil },
	}}, slog.New(slog.DiscardHandler))
	testkit.Must(t, err)
	defer answers.Stop()
	for length, want := range []string{"500", "500", ""} {
		reply, err := conn.Request("viewtally.query.second", make([]byte, length), time.Minute)
		testkit.Must(t, err)
		if code := reply.Header.Get(micro.ErrorCodeHeader); code != want {
			t.Errorf("a body of %d bytes got code %q, want %q", length, code, want)
		}
	}
}
