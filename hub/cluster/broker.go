// Package cluster lets any number of hubs share an operator's NATS servers.
//
// Each hub has all the data and answers for itself. One holds a lease, and
// seals, schedules and takes changes. The lease only saves work: all that hubs
// publish goes by compare-and-set, so two that both believe they lead do no harm.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
	"github.com/viewtally/viewtally/jetstream/embedded"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const (
	// requestTimeout is short, because a request to a leader that has died is never answered.
	requestTimeout = 2 * time.Second
	// connectTimeout is short too, because a hub is near its servers.
	connectTimeout = 3 * time.Second
	// electionTime is more than servers need to elect leaders after losing one of them.
	electionTime = 30 * time.Second
	retryPause   = 200 * time.Millisecond
	// leastPayload is a stock server's max_payload, which jetstream.MaxPayload is made to fit.
	leastPayload = 1 << 20
)

// The codes of JetStream's errors that the library has no name for.
const (
	codeNoPeers       natsjs.ErrorCode = 10005
	codeNotClustered  natsjs.ErrorCode = 10074
	codeStreamOffline natsjs.ErrorCode = 10118
)

// Servers say how to reach an operator's NATS.
type Servers struct {
	URL    string // several are separated by commas
	Login  jetstream.Login
	CA     string // PEM; the system's authorities if empty
	Domain string // of JetStream
}

// A Broker stands where a single hub has its embedded server. Who may connect is up to the operator.
type Broker struct {
	Servers
	// Advertise is the URL in invites, if not the hub's own.
	Advertise string
	// Files are the operator's certificate for the hub's HTTP side, if any.
	Files  *certs.Files
	Logger *slog.Logger

	secure    bool
	authority *certs.Authority
}

// Connect returns a connection that moves to another server whenever it must.
func (b *Broker) Connect() (*nats.Conn, error) {
	own := jetstream.Invite{Name: "hub", InboxPrefix: "_INBOX"}
	b.Address(&own, true)
	own.Use(b.Login)
	conn, err := own.Connect(jetstream.Direct, nats.Timeout(connectTimeout),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.Logger.Warn("trouble with NATS", "error", err) }),
		nats.ReconnectHandler(func(c *nats.Conn) { b.Logger.Info("connected to NATS again", "url", c.ConnectedUrlRedacted()) }))
	if err != nil {
		return nil, err
	}
	_, plain := conn.TLSConnectionState()
	b.secure = plain == nil
	// An account's own limit comes only after the handshake.
	if err = conn.Flush(); err == nil && conn.MaxPayload() < leastPayload {
		err = fmt.Errorf("NATS at %s takes messages of up to %d bytes, and viewtally needs %d; set max_payload to 1MB or more, on every server and account", conn.ConnectedUrlRedacted(), conn.MaxPayload(), leastPayload)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Streams opens the hub's streams with three replicas, or with one on a server that is alone.
func (b *Broker) Streams(ctx context.Context, conn *nats.Conn) (*streams.Streams, error) {
	js, err := natsjs.New(conn, natsjs.WithDefaultTimeout(requestTimeout))
	if b.Domain != "" {
		js, err = natsjs.NewWithDomain(conn, b.Domain, natsjs.WithDefaultTimeout(requestTimeout))
	}
	if err != nil {
		return nil, err
	}
	s, err := streams.OpenIn(ctx, js, 3)
	if refusal, ok := errors.AsType[*natsjs.APIError](err); ok && refusal.ErrorCode == codeNotClustered || err == nil && s.Intake.CachedInfo().Config.Replicas == 1 {
		return streams.OpenIn(ctx, js, 1)
	}
	return s, err
}

// UseAuthority gives the HTTP side a certificate, should the operator have given none.
func (b *Broker) UseAuthority(stored string) (err error) {
	host, _ := os.Hostname()
	b.authority, err = certs.OpenAuthority(stored, []string{cmp.Or(host, "localhost"), "localhost", "127.0.0.1", "::1"})
	return err
}

// TLS returns the settings of the hub's HTTP side.
func (b *Broker) TLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if b.Files != nil {
			return b.Files.Certificate(), nil
		}
		return b.authority.Certificate(time.Now())
	}}
}

// URL returns the servers that clients use.
func (b *Broker) URL() string { return cmp.Or(b.Advertise, b.Servers.URL) }

// Address writes the servers into an invite. If the hub has TLS with them, the invite insists on it.
func (b *Broker) Address(invite *jetstream.Invite, local bool) {
	if invite.URL, invite.CA, invite.TLS, invite.Cluster = b.URL(), b.CA, b.secure, true; local {
		invite.URL = b.Servers.URL
	}
}

// Listen has nothing to do: the servers let clients in.
func (*Broker) Listen() error { return nil }

// Disconnect cannot be done from here; the operator removes the user.
func (*Broker) Disconnect(embedded.User) error { return nil }

// Stalled is for the servers to report.
func (*Broker) Stalled() error { return nil }

// Reopen is never needed.
func (*Broker) Reopen() error { return nil }

// Close leaves the servers running.
func (*Broker) Close() {}

var errTryAgain = errors.New("the servers changed under a request")

// Away reports whether an error will pass once the servers are up and have their leaders.
func Away(err error) bool {
	if refusal, ok := errors.AsType[*nats.APIError](err); ok { // the Object Store reads through the library's older half
		err = &natsjs.APIError{Code: refusal.Code, ErrorCode: natsjs.ErrorCode(refusal.ErrorCode)}
	}
	if refusal, ok := errors.AsType[*natsjs.APIError](err); ok {
		return refusal.Code == http.StatusServiceUnavailable && refusal.ErrorCode != natsjs.JSErrCodeJetStreamNotEnabledForAccount ||
			slices.Contains([]natsjs.ErrorCode{codeNoPeers, codeStreamOffline, natsjs.JSErrCodeStreamNotFound}, refusal.ErrorCode)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op != "remote error" && failed.Op != "listen" // the first is a refusal by TLS
	}
	return slices.ContainsFunc([]error{
		errTryAgain, context.DeadlineExceeded, io.EOF, streams.ErrNoLeader, natsjs.ErrNoStreamResponse, natsjs.ErrAsyncPublishTimeout, nats.ErrTimeout,
		nats.ErrNoResponders, nats.ErrNoServers, nats.ErrDisconnected, nats.ErrReconnectBufExceeded, nats.ErrConnectionReconnecting,
	}, func(passing error) bool { return errors.Is(err, passing) })
}

// Persist calls try until the servers are no longer Away, for as long as an election can take.
func Persist(ctx context.Context, try func() error) error {
	return persist(ctx, Away, try)
}

func persist(ctx context.Context, passing func(error) bool, try func() error) error {
	for started := time.Now(); ; {
		if err := try(); !passing(err) || time.Since(started) > electionTime {
			return err
		}
		if !wait.For(ctx, retryPause) {
			return ctx.Err()
		}
	}
}
