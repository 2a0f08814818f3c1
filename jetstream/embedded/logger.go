package embedded

import (
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

var (
	// aboutClient matches how the server names a connection: "192.0.2.1:50000 - cid:7". Before
	// a WebSocket has its number, the message only says what it is.
	aboutClient = regexp.MustCompile(`\b[cw]id:\d+|^websocket|websocket handshake error`)
	// password matches what hubs make, or the start of it. The server quotes a
	// user name that it refuses and a line that it cannot parse, and either may be one.
	password = regexp.MustCompile(`[A-Z2-7]{12,}`)
)

// plainWebSocket starts a warning that does not apply on loopback, the only place for such a listener.
const plainWebSocket = "Websocket not configured with TLS"

// A logger passes the server's complaints to the hub's log. It keeps a fatal
// one for the caller, where the server's own logger would exit.
type logger struct {
	to    *slog.Logger
	fatal atomic.Pointer[error]
	// clients keeps port scanners and revoked agents from flooding the log.
	clients *rate.Limiter
}

func newLogger(to *slog.Logger) *logger {
	return &logger{to: to, clients: rate.NewLimiter(rate.Every(10*time.Second), 30)}
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if strings.HasPrefix(message, plainWebSocket) {
		return
	}
	if !aboutClient.MatchString(message) || l.clients.Allow() {
		l.to.Warn("nats: " + password.ReplaceAllString(message, "[hidden]"))
	}
}

func (l *logger) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *logger) Fatalf(format string, args ...any) { l.fatal.Store(new(fmt.Errorf(format, args...))) }

func (l *logger) failure() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}
