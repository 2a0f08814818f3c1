// Package embedded runs a nats-server inside the hub.
//
// It syncs every write before acknowledging it, and accepts no client without
// credentials. The streams are in the hub's account. Each invite has an account
// of its own, which imports only the subjects that its role may ask on; so no
// client can reach the JetStream API or another client's subjects, not even by
// naming one as its reply subject. Unless both the address that it listens on and
// the one in invites are loopback, it takes no client without TLS. A WebSocket
// listener goes without TLS only on loopback, for a web server in front.
package embedded

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// Options say where a server keeps its data and listens.
type Options struct {
	Dir    string
	Listen string // host:port; port 0 picks a free one
	// WebSocket is the address of a second listener, if any: host:port, or ws://host:port for one without TLS.
	WebSocket string
	// Advertise is the address in invites, if not the one listened on.
	Advertise string
	// TLSCert and TLSKey are the files of the operator's own certificate, if any.
	TLSCert, TLSKey string
	Logger          *slog.Logger
	// FindUser returns the holder of the invite with a name, if it is in force.
	FindUser func(name string) (User, bool)
}

// A Server is a running nats-server.
type Server struct {
	nats *server.Server
	log  *logger
	gate *gate
	dir  string

	address   address // of the NATS listener
	public    address // in invites
	authority *certs.Authority
	files     *certs.Files // nil without an operator's certificate
}

// Start runs a server that only Connect can reach, until Listen is called.
func Start(options Options) (*Server, error) {
	s := &Server{dir: options.Dir, log: newLogger(options.Logger), gate: newGate(options.FindUser)}
	listen, err := claim("--listen", options.Listen)
	if err != nil {
		return nil, err
	}
	ws, err := claimWebSocket(options.WebSocket)
	if err != nil {
		return nil, err
	}
	if ws != nil && ws.listen.Port() == listen.Port() && overlap(ws.listen.Addr(), listen.Addr()) {
		return nil, fmt.Errorf("--listen and --websocket both have port %d; give each its own", listen.Port())
	}
	if s.address, s.public, err = addressesOf(listen, ws, options.Advertise, machineAddresses()); err != nil {
		return nil, err
	}
	if err := s.useFiles(options); err != nil {
		return nil, err
	}
	config := &server.Options{
		ServerName: "viewtally", Host: listen.Addr().String(), Port: int(listen.Port()), DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: options.Dir, SyncAlways: true, JetStreamMaxStore: maxStore, CustomClientAuthentication: s.gate,
		TLSTimeout: jetstream.HandshakeTimeout.Seconds(), AuthTimeout: jetstream.HandshakeTimeout.Seconds(),
		// An early ping would break the handshake of a client whose own first ping is held up by a lost packet.
		DisableShortFirstPing: true,
	}
	if s.address.secure {
		config.TLSConfig = s.TLS()
	}
	if ws != nil {
		config.Websocket = s.webSocketOptions(ws)
	}
	err = config.ProcessConfigString(hubAccountConfig)
	if err == nil {
		s.nats, err = server.NewServer(config)
	}
	if err != nil {
		return nil, fmt.Errorf("set up NATS: %w", err)
	}
	s.gate.server = s.nats
	s.nats.SetLoggerV2(s.log, false, false, false)
	distrustIndexes(options.Dir, options.Logger)
	s.nats.Start()
	if err := s.log.failure(); err != nil {
		s.Close()
		return nil, fmt.Errorf("start NATS in %s: %w", options.Dir, err)
	}
	return s, nil
}

// Connect returns an in-process connection to the hub's account.
func (s *Server) Connect() (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.nats), nats.UserInfo(hubUser, s.gate.hubPassword), nats.MaxReconnects(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.log.Warnf("%v", err) }))
}

// Streams opens the hub's streams, each with one copy.
func (*Server) Streams(ctx context.Context, conn *nats.Conn) (*streams.Streams, error) {
	return streams.Open(ctx, conn, 1)
}

// Listen lets clients in. Until then the port is closed, and WebSocket clients wait,
// so that none is refused, or left unanswered, by a hub that is still starting.
func (s *Server) Listen() error {
	s.gate.open()
	s.nats.AcceptLoop(make(chan struct{}))
	if err := s.log.failure(); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	return nil
}

// Close stops the server.
func (s *Server) Close() {
	s.gate.shut()
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}
