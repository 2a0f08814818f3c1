// Package embedded runs a nats-server inside the hub.
//
// It syncs every write before acknowledging it, and accepts no client without
// credentials. The streams are in the hub's account. Each invite has an account
// of its own, which imports only the subjects that its role may ask on; so no
// client can reach the JetStream API or another client's subjects, not even by
// naming one as its reply subject.
package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Options say where a server keeps its data and listens.
type Options struct {
	Dir    string
	Listen string // host:port; port 0 picks a free one
	Logger *slog.Logger
	// FindUser returns the holder of the invite with a name, if it is in force.
	FindUser func(name string) (User, bool)
}

// A Server is a running nats-server.
type Server struct {
	nats *server.Server
	log  *logger
	gate *gate
	host string
	port int
}

// Start runs a server that only Connect can reach, until Listen is called.
func Start(options Options) (*Server, error) {
	s := &Server{log: &logger{to: options.Logger}, gate: &gate{hubPassword: rand.Text(), find: options.FindUser}}
	if err := s.claim(options.Listen); err != nil {
		return nil, err
	}
	config := &server.Options{
		ServerName: "viewtally", Host: s.host, Port: s.port, DontListen: true, NoSigs: true,
		JetStream: true, StoreDir: options.Dir, SyncAlways: true, CustomClientAuthentication: s.gate,
	}
	err := config.ProcessConfigString(hubAccountConfig)
	if err == nil {
		s.nats, err = server.NewServer(config)
	}
	if err != nil {
		return nil, fmt.Errorf("set up NATS: %w", err)
	}
	s.gate.server = s.nats
	s.nats.SetLoggerV2(s.log, false, false, false)
	s.nats.Start()
	if err := s.log.failure(); err != nil {
		s.Close()
		return nil, fmt.Errorf("start NATS in %s: %w", options.Dir, err)
	}
	return s, nil
}

// claim checks the address and settles its port, so that a mistake shows before
// any data is read.
func (s *Server) claim(listen string) error {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return fmt.Errorf("--listen %s: %w; give HOST:PORT, such as 127.0.0.1:4222", listen, err)
	}
	if !address.IP.IsLoopback() {
		return fmt.Errorf("--listen %s is not a loopback address, and the hub has no TLS to protect it; use 127.0.0.1:%d", listen, address.Port)
	}
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is in use; stop the program that has it, or choose another port with --listen", listen)
	}
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.host, s.port = address.IP.String(), listener.Addr().(*net.TCPAddr).Port
	return listener.Close()
}

// URL returns the address that clients use.
func (s *Server) URL() string { return "nats://" + net.JoinHostPort(s.host, strconv.Itoa(s.port)) }

// Connect returns an in-process connection to the hub's account.
func (s *Server) Connect() (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.nats), nats.UserInfo(hubUser, s.gate.hubPassword), nats.MaxReconnects(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.log.Warnf("%v", err) }))
}

// Listen lets clients in. Until then the port is closed, so that no client is
// refused, or left unanswered, by a hub that is still starting.
func (s *Server) Listen() error {
	s.nats.AcceptLoop(make(chan struct{}))
	if err := s.log.failure(); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	return nil
}

// Close stops the server.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}
