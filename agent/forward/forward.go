// Package forward carries a spool's batches to the hub, and asks what became of them.
//
// A batch counts as sent only when the stream has acknowledged it, and is let
// go only when a heartbeat's reply says that it is sealed. Whenever there is
// doubt it is sent again, since the hub removes repeats. What the hub loses
// after that is found by an audit, and read again from the logs.
package forward

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second
	// replyTimeout is a last resort: pings find a dead link sooner.
	replyTimeout = 20 * time.Second
	// On a cluster, a server or hub that dies takes requests with it while the link stays up.
	clusterTimeout = 4 * time.Second
)

var (
	errLinkLost  = errors.New("the connection was lost")
	errDelivered = errors.New("all is delivered")
)

// A Forwarder is the one sender of a spool. Set its fields, then call Run.
type Forwarder struct {
	Spool *spool.Spool
	Name  string
	Board *notice.Board
	// Invite is called before each try to connect. An error ends Run.
	Invite func() (jetstream.Invite, error)
	// Contact is called with nil after each reply to a heartbeat, and with the
	// cause after each failure to reach the hub. An error ends Run.
	Contact func(error) error
	// Report returns what a heartbeat says about the agent. It is nil in an import.
	Report func() *jetstream.AgentReport
	// Logs is asked for what the hub has lost. It is nil if there are none.
	Logs Rereader
	// Finished, once closed, makes Run return as soon as the hub has all that is in the spool.
	Finished <-chan struct{}

	drained chan struct{} // wakes the heartbeat
	awaited atomic.Bool   // whether the heartbeat wants to know when the backlog is gone
	resends map[uint64]resend
	timeout time.Duration // of a reply

	auditor    *auditor
	nextClaims time.Time // before which the spool's claims are not asked about
}

// Run forwards until ctx ends, and then returns nil. It outlasts any outage
// unless Invite or Contact say otherwise; its other error is spool.ErrDamaged.
func (f *Forwarder) Run(ctx context.Context) error {
	f.drained, f.resends = make(chan struct{}, 1), map[uint64]resend{}
	f.auditor = newAuditor(f.Spool, f.Logs, f.Board)
	for retry := firstRetry; ; retry = min(2*retry, lastRetry) {
		invite, err := f.Invite()
		if err != nil {
			return err
		}
		conn, err := invite.ConnectContext(ctx, nats.NoReconnect())
		if err != nil && ctx.Err() != nil {
			return nil //nolint:nilerr // the end of ctx is no failure
		}
		if err == nil {
			began := time.Now()
			if err = f.serve(ctx, conn, invite); time.Since(began) > lastRetry {
				retry = firstRetry
			}
			if ctx.Err() != nil || !errors.Is(err, errLinkLost) {
				return unlessDone(ctx, err)
			}
			err = invite.Explain(err)
		}
		if err := f.Contact(err); err != nil {
			return err
		}
		// A fleet should not come back to a restarted hub in step.
		if !wait.For(ctx, retry/2+rand.N(retry/2)) {
			return nil
		}
	}
}

func unlessDone(ctx context.Context, err error) error {
	if ctx.Err() == nil && !errors.Is(err, errDelivered) {
		return err
	}
	return nil
}

// serve uses one connection until it is lost or the work ends.
func (f *Forwarder) serve(ctx context.Context, conn *nats.Conn, invite jetstream.Invite) error {
	defer conn.Close()
	if f.timeout = replyTimeout; invite.Cluster {
		f.timeout = clusterTimeout
	}
	f.timeout = jetstream.Patience(f.timeout, jetstream.HandshakeTime(conn))
	closed := conn.StatusChanged(nats.CLOSED)
	group, ctx := errgroup.WithContext(ctx)
	// A write that is stuck on a slow link heeds no context.
	defer context.AfterFunc(ctx, func() { jetstream.Close(conn) })()
	group.Go(func() error {
		if !conn.IsClosed() {
			select {
			case <-closed:
			case <-ctx.Done():
				return nil
			}
		}
		if cause := conn.LastError(); cause != nil {
			return fmt.Errorf("%w: %w", errLinkLost, cause)
		}
		return errLinkLost
	})
	group.Go(func() error { return f.send(ctx, conn) })
	group.Go(func() error { return f.beat(ctx, conn, invite) })
	return group.Wait()
}
