package web

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 4096
	headerTimeout  = 10 * time.Second
	// tlsHandshake is the first byte from a TLS client.
	tlsHandshake = 0x16
)

// Listen opens the address of --http.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--http %s: %w; give a free HOST:PORT, such as 127.0.0.1:8280", address, err)
	}
	return listener, nil
}

// Serve answers both HTTP and HTTPS on one port until ctx ends: probes and
// proxies want the first, and passwords need the second.
func Serve(ctx context.Context, listener net.Listener, secure *tls.Config, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: headerTimeout, WriteTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		// Its messages hold the addresses of a page's visitors.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	sorted := &sorter{Listener: netutil.LimitListener(listener, maxConnections), secure: secure, ready: make(chan accepted), done: ctx.Done()}
	go sorted.run()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(sorted) }()
	select {
	case err := <-failed:
		if ctx.Err() == nil {
			return fmt.Errorf("serve HTTP on %s: %w", listener.Addr(), err)
		}
	case <-ctx.Done():
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(stopping) != nil {
		server.Close()
	}
	return nil
}

// A sorter hands out connections once their first byte shows whether they are TLS.
type sorter struct {
	net.Listener
	secure *tls.Config
	ready  chan accepted
	done   <-chan struct{}
}

type accepted struct {
	conn net.Conn
	err  error
}

func (s *sorter) Accept() (net.Conn, error) {
	select {
	case next := <-s.ready:
		return next.conn, next.err
	case <-s.done:
		return nil, net.ErrClosed
	}
}

func (s *sorter) run() {
	for {
		conn, err := s.Listener.Accept()
		if err == nil {
			go s.sort(conn)
		} else if errors.Is(err, net.ErrClosed) || !s.offer(accepted{err: err}) {
			return
		}
	}
}

func (s *sorter) sort(raw net.Conn) {
	_ = raw.SetReadDeadline(time.Now().Add(headerTimeout)) // the server sets its own later
	reader := bufio.NewReaderSize(raw, 16)
	var conn net.Conn = peeked{raw, reader}
	first, err := reader.Peek(1)
	if err == nil && first[0] == tlsHandshake {
		conn = tls.Server(conn, s.secure)
	}
	if err != nil || !s.offer(accepted{conn: conn}) {
		raw.Close()
	}
}

func (s *sorter) offer(next accepted) bool {
	select {
	case s.ready <- next:
		return true
	case <-s.done:
		return false
	}
}

type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(into []byte) (int, error) { return p.reader.Read(into) }
