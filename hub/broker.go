package hub

import (
	"crypto/tls"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/embedded"
)

// A broker is the NATS server that a hub works through, and the judge of who else may use it.
type broker interface {
	// Connect returns a connection to the account that has the streams.
	Connect() (*nats.Conn, error)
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

func (h *hub) startBroker() (broker, error) {
	return embedded.Start(embedded.Options{
		Dir: h.Data, Listen: h.Listen, Advertise: h.Advertise, TLSCert: h.TLSCert, TLSKey: h.TLSKey,
		Logger: h.Logger, FindUser: h.findUser,
	})
}
