package jetstream

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// dialTimeout covers a name lookup and a TCP handshake over a satellite, with a packet lost in each.
	dialTimeout = 15 * time.Second
	// firstSilence is how long a server may say nothing before the link's speed
	// is known. At a round trip of 3 seconds, TCP can take 36 to mend a packet that is lost twice.
	firstSilence = 45 * time.Second
	// usualSilence is how long it may say nothing on a quick link. Pings go every pingInterval.
	usualSilence = 15 * time.Second
	pingInterval = 5 * time.Second

	// A handshake takes two to five round trips, so this many of them outlast several losses in a row.
	handshakesOfPatience = 8
	longestPatience      = 3 * time.Minute
)

// HandshakeTime returns how long it took to make a connection, which is the
// measure of its link. It is zero for one that did not come from an Invite.
func HandshakeTime(conn *nats.Conn) time.Duration {
	if l, ok := conn.Opts.CustomDialer.(*link); ok {
		return time.Duration(l.handshake.Load())
	}
	return 0
}

// Patience stretches a timeout that suits a quick link to suit one with this HandshakeTime.
func Patience(usual, handshake time.Duration) time.Duration {
	return max(usual, min(handshakesOfPatience*handshake, longestPatience))
}

// Close closes a connection. Unlike the library's own, it does not wait for the
// end of an attempt to reconnect.
func Close(conn *nats.Conn) {
	if l, ok := conn.Opts.CustomDialer.(*link); ok {
		defer time.AfterFunc(time.Second, l.abort).Stop()
	}
	conn.Close()
}

// A link makes the sockets of one NATS connection, and closes each that falls
// silent. The library counts unanswered pings instead, but their limit must be
// set before the link's speed is known, and they queue behind an upload.
type link struct {
	direct      bool // whether to ignore any proxy in the environment
	dialTimeout time.Duration
	handshake   atomic.Int64 // a time.Duration; zero until the first has ended

	proxied atomic.Bool // whether any dial has been meant for a proxy

	ctx   context.Context
	abort context.CancelFunc

	mu      sync.Mutex
	socket  *socket // the latest
	failure error   // of the latest dial
}

func newLink(direct bool) *link {
	l := &link{direct: direct, dialTimeout: dialTimeout}
	l.ctx, l.abort = context.WithCancel(context.Background())
	return l
}

// Dial implements nats.CustomDialer.
func (l *link) Dial(_, address string) (net.Conn, error) {
	conn, err := l.dial(address)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = err
	if err != nil {
		return nil, err
	}
	if l.socket != nil {
		l.socket.Close() // the library leaves it open after a failed WebSocket handshake
	}
	l.socket = watch(conn, l)
	return l.socket, nil
}

func (l *link) dial(address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: l.dialTimeout}
	if l.direct {
		return dialer.DialContext(l.ctx, "tcp", address)
	}
	proxy, err := proxyFor(address)
	if proxy == nil && err == nil {
		return dialer.DialContext(l.ctx, "tcp", address)
	}
	l.proxied.Store(true)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(l.ctx, dialTimeout+firstSilence)
	defer cancel()
	return tunnel(ctx, dialer, proxy, address)
}

// established notes how long the first handshake took.
func (l *link) established(handshake time.Duration) {
	l.handshake.Store(int64(handshake))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket != nil {
		l.socket.watchdog.Reset(l.silence())
	}
}

// lastFailure returns why the latest dial failed, or nil.
func (l *link) lastFailure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// silence returns how long the server may say nothing.
func (l *link) silence() time.Duration {
	if handshake := time.Duration(l.handshake.Load()); handshake > 0 {
		return Patience(usualSilence, handshake)
	}
	return firstSilence
}

// A socket is a network connection that closes itself when nothing arrives on it for too long.
type socket struct {
	net.Conn
	link     *link
	watchdog *time.Timer
	detach   func() bool // from the link's context
	silent   atomic.Bool
}

func watch(conn net.Conn, l *link) *socket {
	s := &socket{Conn: conn, link: l}
	s.watchdog = time.AfterFunc(l.silence(), func() {
		s.silent.Store(true)
		conn.Close()
	})
	s.detach = context.AfterFunc(l.ctx, func() { conn.Close() })
	return s
}

func (s *socket) Read(into []byte) (int, error) {
	n, err := s.Conn.Read(into)
	if err == nil {
		s.watchdog.Reset(s.link.silence())
	} else if s.silent.Load() {
		err = &net.OpError{Op: "read", Net: "tcp", Addr: s.RemoteAddr(), Err: os.ErrDeadlineExceeded}
	}
	return n, err
}

// Write leaves it to Read to report a server that has hung up during the first
// handshake. A refusal can overtake the client's last write, and would go unread.
func (s *socket) Write(data []byte) (int, error) {
	n, err := s.Conn.Write(data)
	if s.link.handshake.Load() == 0 && (errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)) {
		return len(data), nil
	}
	return n, err
}

func (s *socket) Close() error {
	s.watchdog.Stop()
	s.detach()
	return s.Conn.Close()
}
