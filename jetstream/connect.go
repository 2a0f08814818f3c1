package jetstream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/jetstream/certs"
)

const (
	// HandshakeTimeout is the longest that either end allows for TLS and the password.
	HandshakeTimeout = time.Minute
	// briefTimeout is each server's first chance, where there are others to try.
	briefTimeout  = 3 * time.Second
	reconnectWait = 250 * time.Millisecond
)

// Connect reaches the invite's hub, or says in one line why it cannot. Once
// made, the connection comes back after any outage. Options given here win.
func (i Invite) Connect(options ...nats.Option) (*nats.Conn, error) {
	return i.ConnectContext(context.Background(), options...)
}

// ConnectContext is Connect that gives up when ctx ends. The connection outlives ctx.
func (i Invite) ConnectContext(ctx context.Context, options ...nats.Option) (*nats.Conn, error) {
	// A proxy is never shown a password in the clear.
	conn, proxied, err := i.reach(ctx, !i.needsTLS() || proxySetting() == "", options)
	// Many proxies tunnel only HTTPS, and are not named with NATS's own protocol in mind.
	if err != nil && proxied && !i.isWebSocket() && !isRefusal(err) {
		proxyErr := err
		conn, _, err = i.reach(ctx, true, options)
		if err != nil && !isRefusal(err) && !isDistrust(err) {
			err = fmt.Errorf("%w (without the proxy: %s)", proxyErr, err.Error())
		}
	}
	// The library cannot be given an authority without requiring TLS, so a
	// loopback hub that has gained it since the invite takes a second try.
	if isDistrust(err) && !i.needsTLS() && i.CAFingerprint != "" {
		i.TLS = true
		return i.ConnectContext(ctx, options...)
	}
	if err != nil {
		return nil, i.Explain(err)
	}
	return conn, nil
}

// reach goes quickly past a dead server in a list, and is patient only if none
// answers in time. It also reports whether it tried a proxy.
func (i Invite) reach(ctx context.Context, direct bool, options []nats.Option) (conn *nats.Conn, proxied bool, err error) {
	if len(i.servers()) > 1 {
		l := newLink(direct)
		conn, err = i.attempt(ctx, l, append([]nats.Option{nats.Timeout(briefTimeout)}, options...))
		if failed, ok := errors.AsType[net.Error](err); !ok || !failed.Timeout() {
			return conn, l.proxied.Load(), err
		}
	}
	l := newLink(direct)
	conn, err = i.attempt(ctx, l, options)
	return conn, l.proxied.Load(), err
}

func (i Invite) attempt(ctx context.Context, l *link, options []nats.Option) (*nats.Conn, error) {
	all, err := i.natsOptions()
	if err != nil {
		return nil, err
	}
	all = append(all, nats.SetCustomDialer(l))
	all = append(all, options...)
	all = append(all, func(final *nats.Options) error {
		l.dialTimeout = min(dialTimeout, final.Timeout)
		// The library's own lookup spreads clients over the addresses of a cluster's name.
		final.SkipHostLookup = final.SkipHostLookup || !l.direct || !i.Cluster
		return nil
	})

	began := time.Now()
	stop := context.AfterFunc(ctx, l.abort)
	conn, err := nats.Connect(i.URL, all...)
	if stop() && err == nil {
		if conn.IsConnected() { // not yet, with nats.RetryOnFailedConnect
			l.established(time.Since(began))
		}
		return conn, nil
	}
	l.abort()
	if err == nil {
		conn.Close()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// The library turns any refused connection into "no servers available".
	if failure := l.lastFailure(); errors.Is(failure, errProxy) {
		return nil, failure
	}
	return nil, err
}

// Direct is an option that keeps a connection away from any proxy in the environment.
func Direct(options *nats.Options) error {
	if l, ok := options.CustomDialer.(*link); ok {
		l.direct = true
	}
	return nil
}

// An inviteError is a fault in an invite's own content.
type inviteError struct{ error }

func (e inviteError) Unwrap() error { return e.error }

func (i Invite) natsOptions() ([]nats.Option, error) {
	if i.servers()[0].Scheme == "https" {
		return nil, inviteError{fmt.Errorf("%s is not a hub's address; write wss:// in the place of https://", i.URL)}
	}
	trust, err := certs.Trusting(i.CA, i.CAFingerprint)
	if err != nil {
		return nil, inviteError{fmt.Errorf(`the "ca" of invite %q is %w; get a new invite`, i.Name, err)}
	}
	if i.isWebSocket() {
		trust.NextProtos = append(trust.NextProtos, "http/1.1") // nginx refuses a client that offers only others
		// With no host to check, any site's certificate would do.
		if host := i.servers()[0].Hostname(); i.ReverseProxy && host != "" {
			certs.AlsoTrustSystem(trust, host)
		}
	}
	options, err := i.options(trust)
	if err != nil {
		return nil, inviteError{fmt.Errorf("invite %q: %w", i.Name, err)}
	}
	if i.needsTLS() {
		options = append(options, nats.Secure(trust))
	}
	return append(options,
		nats.Name("viewtally "+i.Name),
		nats.UserInfo(i.User, i.Password),
		nats.CustomInboxPrefix(i.InboxPrefix),
		nats.Timeout(HandshakeTimeout),
		// Pings give the server something to say. The link notices its silence before these limits do.
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(int(longestPatience/pingInterval)),
		nats.FlusherTimeout(longestPatience),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectWait),
		nats.IgnoreAuthErrorAbort(),
		// A request made during an outage should fail now, not run later.
		nats.ReconnectBufSize(-1),
		// The library's own handler writes to standard error.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	), nil
}

// servers returns at least one URL. One that cannot be parsed is empty, and left for the library to report.
func (i Invite) servers() (servers []*url.URL) {
	for server := range strings.SplitSeq(i.URL, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		parsed, err := url.Parse(server)
		if err != nil {
			parsed = new(url.URL)
		}
		servers = append(servers, parsed)
	}
	return servers
}

// isWebSocket looks at the first server only, because the library refuses a mixed list.
func (i Invite) isWebSocket() bool {
	scheme := i.servers()[0].Scheme
	return scheme == "wss" || scheme == "ws"
}

// needsTLS keeps the password of a loopback hub's invite off the network, should it be given another address.
func (i Invite) needsTLS() bool {
	demands := func(server *url.URL) bool {
		return server.Scheme == "wss" || server.Scheme == "tls" || i.CAFingerprint != "" && !IsLoopback(server.Hostname())
	}
	return i.TLS || i.CA != "" || i.Cert != "" || slices.ContainsFunc(i.servers(), demands)
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
