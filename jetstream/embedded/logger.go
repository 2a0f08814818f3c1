package embedded

import (
	"fmt"
	"log/slog"
	"sync/atomic"
)

// A logger passes the server's complaints to the hub's log. It keeps a fatal
// one for the caller, where the server's own logger would exit.
type logger struct {
	to    *slog.Logger
	fatal atomic.Pointer[error]
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}

func (l *logger) Warnf(format string, args ...any) {
	l.to.Warn("nats: " + fmt.Sprintf(format, args...))
}

func (l *logger) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *logger) Fatalf(format string, args ...any) { l.fatal.Store(new(fmt.Errorf(format, args...))) }

func (l *logger) failure() error {
	if err := l.fatal.Load(); err != nil {
		return *err
	}
	return nil
}
