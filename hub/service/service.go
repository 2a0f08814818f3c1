// Package service carries requests and replies between NATS and a hub's handlers.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
)

// MaxInFlight is the most requests that one endpoint has in hand at once.
const MaxInFlight = 1024

// ErrBusy refuses a request beyond MaxInFlight.
var ErrBusy = api.Errorf(http.StatusServiceUnavailable, "the hub has %d such requests in hand; ask again shortly", MaxInFlight)

// A Handler answers the body of one request. An *api.Error is the asker's to mend.
type Handler func(ctx context.Context, subject string, body []byte) ([]byte, error)

// An Endpoint is a subject and its handler.
type Endpoint struct {
	Subject string
	Handle  Handler
	// Ready, if set, returns a reply that takes no work, or nil. It is tried
	// first, without the cost of a goroutine.
	Ready func(body []byte) []byte
}

// A Service is a set of endpoints being served. Each request runs on its own, so
// a slow one holds up no other.
type Service struct {
	conn   *nats.Conn
	micro  micro.Service
	cancel context.CancelFunc
	log    *slog.Logger

	mu       sync.Mutex
	stopped  bool
	inFlight sync.WaitGroup
}

// Start serves endpoints until Stop is called.
func Start(conn *nats.Conn, endpoints []Endpoint, log *slog.Logger) (*Service, error) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Service{conn: conn, cancel: cancel, log: log}
	var err error
	// The version is that of the subjects and their JSON.
	if s.micro, err = micro.AddService(conn, micro.Config{Name: "viewtally", Version: "1.0.0", QueueGroup: "viewtally"}); err != nil {
		cancel()
		return nil, err
	}
	for _, endpoint := range endpoints {
		name := strings.NewReplacer("viewtally.", "", ".*", "", ".", "-").Replace(endpoint.Subject)
		err = errors.Join(err, s.micro.AddEndpoint(name, s.handler(ctx, endpoint), micro.WithEndpointSubject(endpoint.Subject)))
	}
	if err = errors.Join(err, conn.Flush()); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends the requests in hand, and returns when none is left.
func (s *Service) Stop() {
	s.mu.Lock()
	s.stopped = true
	s.mu.Unlock()
	_ = s.micro.Stop() // fails only if the connection is closed, which stops it too
	s.cancel()
	s.inFlight.Wait()
}

func (s *Service) handler(ctx context.Context, endpoint Endpoint) micro.HandlerFunc {
	places := make(chan struct{}, MaxInFlight)
	return func(request micro.Request) {
		subject, to, body := request.Subject(), request.Reply(), request.Data()
		if !IsInbox(to) || !s.enter() {
			return
		}
		defer s.inFlight.Done()
		defer s.survive(subject, to)
		if endpoint.Ready != nil {
			if reply := endpoint.Ready(body); reply != nil {
				s.reply(to, reply, nil)
				return
			}
		}
		select {
		case places <- struct{}{}:
			s.inFlight.Go(func() {
				defer func() { <-places }()
				defer s.survive(subject, to)
				reply, err := endpoint.Handle(ctx, subject, body)
				if errors.Is(err, context.Canceled) {
					err = api.Errorf(http.StatusServiceUnavailable, "the hub is stopping; ask again once it is back")
				}
				s.reply(to, reply, err)
			})
		default:
			s.reply(to, nil, ErrBusy)
		}
	}
}

// survive, when deferred, makes a handler's panic the failure of that one request.
func (s *Service) survive(subject, to string) {
	if fault := recover(); fault != nil {
		s.log.Error("a request met a bug in viewtally; please report it", "subject", subject, "panic", fault, "stack", string(debug.Stack()))
		s.reply(to, nil, errors.New("the request met a bug in viewtally; please report it, with the hub's log"))
	}
}

// IsInbox reports whether a reply may go to a subject. NATS does not apply
// permissions to reply subjects, so a client in the hub's own account could
// otherwise have the hub write into a stream.
func IsInbox(subject string) bool { return strings.HasPrefix(subject, "_") }

func (s *Service) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.inFlight.Add(1)
	}
	return !s.stopped
}

// reply publishes an answer itself, because micro's requests must not be used
// once their handler has returned.
func (s *Service) reply(to string, body []byte, err error) {
	if err == nil && len(body) > jetstream.MaxPayload {
		err = api.Errorf(http.StatusRequestEntityTooLarge, "the reply would be %s, and one message holds 1 MiB; ask for less", text.Bytes(int64(len(body))))
	}
	message := &nats.Msg{Subject: to, Data: body}
	if err != nil {
		refusal := Refusal(err)
		message.Data, _ = json.Marshal(refusal) // one string always encodes
		message.Header = nats.Header{micro.ErrorHeader: {refusal.Message}, micro.ErrorCodeHeader: {strconv.Itoa(refusal.Code)}}
	}
	_ = s.conn.PublishMsg(message) // an asker who gets nothing asks again
}

// Refusal returns a handler's error as it goes to the asker: short, and fit for a header.
func Refusal(err error) api.Error {
	const longest = 1000
	refusal := api.Error{Code: http.StatusInternalServerError, Message: err.Error()}
	if known, ok := errors.AsType[*api.Error](err); ok {
		refusal.Code = known.Code
	}
	if m := refusal.Message; len(m) > longest {
		refusal.Message = m[:longest/2] + " … " + m[len(m)-longest/2:]
	}
	refusal.Message = text.Printable(refusal.Message)
	return refusal
}
