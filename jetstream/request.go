package jetstream

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
)

const linkCheckInterval = 250 * time.Millisecond

// Request sends a request and waits for the reply. Unlike the library's own, it
// gives up with nats.ErrDisconnected when the connection is lost, because the
// reply is then lost too.
func Request(ctx context.Context, conn *nats.Conn, subject string, body []byte) (*nats.Msg, error) {
	if !conn.IsConnected() {
		return nil, nats.ErrDisconnected
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reconnects := conn.Stats().Reconnects
	watch := time.AfterFunc(linkCheckInterval, func() {
		for conn.IsConnected() && conn.Stats().Reconnects == reconnects {
			select {
			case <-ctx.Done():
				return
			case <-time.After(linkCheckInterval):
			}
		}
		cancel(nats.ErrDisconnected)
	})
	defer watch.Stop()

	message, err := conn.RequestWithContext(ctx, subject, body)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return message, err
}
