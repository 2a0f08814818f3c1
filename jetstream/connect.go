package jetstream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	dialTimeout   = 3 * time.Second
	reconnectWait = 250 * time.Millisecond
	// With these, a half-open link is given up within 15 seconds.
	pingInterval = 5 * time.Second
	pingsMissed  = 2
)

// Connect reaches the invite's hub, or says in one line why it cannot. Once
// made, the connection comes back after any outage. Options given here win.
func (i Invite) Connect(options ...nats.Option) (*nats.Conn, error) {
	all := []nats.Option{
		nats.Name("viewtally " + i.Name),
		nats.UserInfo(i.User, i.Password),
		nats.CustomInboxPrefix(i.InboxPrefix),
		nats.Timeout(dialTimeout),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(pingsMissed),
		nats.FlusherTimeout(pingInterval * (pingsMissed + 1)),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectWait),
		nats.IgnoreAuthErrorAbort(),
		// A request made during an outage should fail now, not run later.
		nats.ReconnectBufSize(-1),
		// The library's own handler writes to standard error.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if i.CA != "" {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(i.CA)) {
			return nil, fmt.Errorf(`the "ca" of invite %q is not a PEM certificate; get a new invite`, i.Name)
		}
		all = append(all, nats.Secure(&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}))
	}
	conn, err := nats.Connect(i.URL, append(all, options...)...)
	if err != nil {
		return nil, i.Explain(err)
	}
	return conn, nil
}

// ErrRefused means that a hub answered, and does not accept the invite.
var ErrRefused = errors.New("refused the invite")

// Explain adds the likely cause and remedy to an error from a connection.
func (i Invite) Explain(err error) error {
	if errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthRevoked) {
		return fmt.Errorf(`the hub at %s %w %q: it was revoked, replaced or made by another hub; get a new one with "viewtally invite %[3]s --replace"`, i.URL, ErrRefused, i.Name)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the server at %s is not the hub that made this invite (%w); check the address, or get a new invite", i.URL, err)
	}
	return fmt.Errorf(`no hub answers at %s (%w); start one with "viewtally hub", or give its address with --hub`, i.URL, err)
}
