package jetstream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"
)

func isDistrust(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

func isRefusal(err error) bool {
	return errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthRevoked)
}

// ErrRefused means that a hub answered, and does not accept the invite.
var ErrRefused = errors.New("refused the invite")

// notUpgraded is the library's only sign of an HTTP server that did not switch to WebSocket.
const notUpgraded = "invalid websocket connection"

// Explain adds the likely cause and remedy to an error from a connection.
func (i Invite) Explain(err error) error {
	_, inInvite := errors.AsType[inviteError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case inInvite:
		return err
	case errors.Is(err, errProxy):
		return fmt.Errorf("cannot reach %s: %w", i.URL, err)
	case err != nil && err.Error() == notUpgraded:
		return fmt.Errorf("no hub answers behind the web server at %s (%w); check the path, that the hub is running "+
			"with --websocket, and that the web server passes on the Upgrade and Connection headers", i.URL, err)
	case notTLS && i.isWebSocket():
		return fmt.Errorf("the server at %s does not speak HTTPS, so the password was not sent; "+
			"give the address of the hub's wss:// listener, or of the web server in front of it", i.URL)
	case i.Cluster:
		return i.explainCluster(err)
	case isRefusal(err):
		return fmt.Errorf(`the hub at %s %w %q: it was revoked, replaced or made by another hub; `+
			`get a new one with "viewtally invite %[3]s --replace"`, i.URL, ErrRefused, i.Name)
	case isDistrust(err) && i.isWebSocket() && i.ReverseProxy:
		return fmt.Errorf("the server at %s is neither the hub that made this invite nor a site that this machine trusts (%w); "+
			"check the address, or name the site's authority in SSL_CERT_FILE", i.URL, err)
	case isDistrust(err) && i.isWebSocket():
		return fmt.Errorf("the server at %s is not the hub that made this invite (%w); "+
			"if it is your web server in front of the hub, give that address with --hub", i.URL, err)
	case isDistrust(err):
		return fmt.Errorf("the server at %s is not the hub that made this invite (%w); check the address, or get a new invite", i.URL, err)
	case errors.Is(err, os.ErrDeadlineExceeded) && !i.isWebSocket() && i.servers()[0].Port() == "443":
		return fmt.Errorf("no hub answers at %s (%w); if that is a WebSocket, start the address with wss://", i.URL, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("the server at %s has no TLS, so the password was not sent; "+
			"check the address, and start the hub with --listen or --advertise on it", i.URL)
	}
	return fmt.Errorf(`no hub answers at %s (%w); start one with "viewtally hub", or give its address with --hub`, i.URL, err)
}
