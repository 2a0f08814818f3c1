package hub

import (
	"context"
	"crypto/tls"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
	"github.com/viewtally/viewtally/jetstream/embedded"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// A broker is the NATS server that a hub works through, and the judge of who else may use it.
type broker interface {
	// Connect returns a connection to the account that has the streams.
	Connect() (*nats.Conn, error)
	Streams(ctx context.Context, conn *nats.Conn) (*streams.Streams, error)
	// UseAuthority comes once the settings are read, and before all that follows.
	UseAuthority(stored string) error
	// Listen lets clients in.
	Listen() error
	// URL returns the address that clients on other machines use.
	URL() string
	// Address writes into an invite where the server is, and how to recognise it.
	Address(invite *jetstream.Invite, local bool)
	// TLS returns the settings of a listener that speaks for the hub.
	TLS() *tls.Config
	// Disconnect cuts off the holder of an invite that has ended.
	Disconnect(user embedded.User) error
	// Stalled returns why a stream takes no writes until Reopen, or nil.
	Stalled() error
	Reopen() error
	Close()
}

func (h *hub) startBroker() (_ broker, err error) {
	if h.NATS != nil {
		outside := &cluster.Broker{Servers: *h.NATS, Advertise: h.Advertise, Logger: h.Logger}
		outside.Files, err = certs.OpenFiles(h.TLSCert, h.TLSKey, h.Logger)
		return outside, err
	}
	return embedded.Start(embedded.Options{
		Dir: h.Data, Listen: h.Listen, WebSocket: h.WebSocket, Advertise: h.Advertise, TLSCert: h.TLSCert, TLSKey: h.TLSKey,
		Logger: h.Logger, FindUser: h.findUser,
	})
}
