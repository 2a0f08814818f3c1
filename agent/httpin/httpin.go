// Package httpin takes views from applications, readings from devices and beacons from pages.
//
// A body is stored whole or not at all, and is answered with 202 only once it
// is on disk.
package httpin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/viewtally/viewtally/internal/event"
)

const (
	maxConnections = 4096
	stopTimeout    = 5 * time.Second
)

// A store returns nil only once the events are on disk.
type store interface {
	Store(n int, fill func(i int, e *event.Event)) error
}

// Listen opens the address that a flag gave, unless check objects to it.
func Listen(flag, address string, check func(*net.TCPAddr) error) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s %s is not an address (%w); give a host and port, such as 127.0.0.1:8480", flag, address, err)
	}
	if err := check(resolved); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what uses that port, or choose another address with %s", err, flag)
	}
	return listener, nil
}

// Serve answers requests until ctx ends, and finishes those under way before it returns.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    32 << 10,
		// Its messages hold clients' addresses.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve HTTP on %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		server.Close()
	}
	return nil
}

// A refusal is an answer other than 202.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

// An intake stores a request's records, and returns how many there were. An
// error that is no refusal is the store's.
type intake func(w http.ResponseWriter, r *http.Request) (int, error)

func (take intake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, err := take(w, r)
	if err != nil {
		answerError(w, err)
		return
	}
	answerAccepted(w, n, 0)
}

func answerAccepted(w http.ResponseWriter, accepted, skipped int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusAccepted)
	if skipped > 0 {
		fmt.Fprintf(w, "{\"accepted\":%d,\"skipped\":%d}\n", accepted, skipped)
	} else {
		fmt.Fprintf(w, "{\"accepted\":%d}\n", accepted)
	}
}

func answerError(w http.ResponseWriter, err error) {
	r, refused := errors.AsType[refusal](err)
	if !refused {
		r = refusal{http.StatusServiceUnavailable, "the agent's spool is full or cannot be written; nothing was stored, so send it again later"}
	}
	if r.status == http.StatusServiceUnavailable || r.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "5")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": r.message}) // the client may have gone
}
