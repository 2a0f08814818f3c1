package jetstream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/jetstream/certs"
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
	trust, err := certs.Trusting(i.CA, i.CAFingerprint)
	if err != nil {
		return nil, fmt.Errorf(`the "ca" of invite %q is %w; get a new invite`, i.Name, err)
	}
	secrets, err := i.options(trust)
	if err != nil {
		return nil, fmt.Errorf("invite %q: %w", i.Name, err)
	}
	if all = append(all, secrets...); i.needsTLS() {
		all = append(all, nats.Secure(trust))
	}
	conn, err := nats.Connect(i.URL, append(all, options...)...)
	// The library cannot be given an authority without requiring TLS, so a
	// loopback hub that has gained it since the invite takes a second try.
	if isDistrust(err) && !i.needsTLS() && i.CAFingerprint != "" {
		i.TLS = true
		return i.Connect(options...)
	}
	if err != nil {
		return nil, i.Explain(err)
	}
	return conn, nil
}

// needsTLS keeps the password of a loopback hub's invite off the network, should it be given another address.
func (i Invite) needsTLS() bool {
	remote := func(server string) bool {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		parsed, err := url.Parse(server)
		return err != nil || !IsLoopback(parsed.Hostname())
	}
	return i.TLS || i.CA != "" || i.Cert != "" || i.CAFingerprint != "" && slices.ContainsFunc(strings.Split(i.URL, ","), remote)
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func isDistrust(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

// ErrRefused means that a hub answered, and does not accept the invite.
var ErrRefused = errors.New("refused the invite")

// Explain adds the likely cause and remedy to an error from a connection.
func (i Invite) Explain(err error) error {
	if i.Cluster {
		return i.explainCluster(err)
	}
	if errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthRevoked) {
		return fmt.Errorf(`the hub at %s %w %q: it was revoked, replaced or made by another hub; get a new one with "viewtally invite %[3]s --replace"`, i.URL, ErrRefused, i.Name)
	}
	if isDistrust(err) {
		return fmt.Errorf("the server at %s is not the hub that made this invite (%w); check the address, or get a new invite", i.URL, err)
	}
	if errors.Is(err, nats.ErrSecureConnWanted) {
		return fmt.Errorf("the server at %s has no TLS, so the password was not sent; check the address, and start the hub with --listen or --advertise on it", i.URL)
	}
	return fmt.Errorf(`no hub answers at %s (%w); start one with "viewtally hub", or give its address with --hub`, i.URL, err)
}
