// Package web is a hub's HTTP side: the readers' questions, public counts, health and metrics.
//
// It changes nothing, and takes a password only over TLS or from this machine.
package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/embedded"
)

// Options are what a hub gives its HTTP side.
type Options struct {
	// Endpoints are all the hub's. Those that a reader may ask become /v1/NAME.
	Endpoints []service.Endpoint
	FindUser  func(name string) (embedded.User, bool)
	Status    func(context.Context) (api.Status, error)
	// Health returns nil while the hub can store events.
	Health func(context.Context) error
	// Counts returns the views of every tracked video. It is nil unless they are public.
	Counts func() (Counts, error)
}

type site struct {
	Options
	// checked spares a client that asks often a millisecond of bcrypt each time.
	checked *lru.Cache[login, bool]
}

type login struct {
	user     embedded.User
	password [sha256.Size]byte
}

// Handler returns the routes.
func Handler(options Options) http.Handler {
	s, mux := &site{Options: options}, http.NewServeMux()
	s.checked, _ = lru.New[login, bool](1024) // fails only for a size of zero
	paths := []string{"/healthz", "/metrics", "/v1/counts"}
	mux.Handle("GET /healthz", route(s.health))
	mux.Handle("GET /metrics", route(s.metrics))
	mux.Handle("GET /v1/counts", route(s.counts))
	for _, endpoint := range options.Endpoints {
		name, isQuestion := strings.CutPrefix(endpoint.Subject, jetstream.QueryPrefix)
		if !isQuestion {
			continue
		}
		question := s.question(endpoint)
		mux.Handle("GET /v1/"+name, question)
		if paths = append(paths, "/v1/"+name); endpoint.Subject == api.QuerySubject {
			mux.Handle("GET /v1/query", question) // as the command is named
		}
	}
	slices.Sort(paths)
	mux.Handle("GET /", route(func(_ http.ResponseWriter, r *http.Request) error {
		return api.Errorf(http.StatusNotFound, "nothing is at %q%s", r.URL.Path, text.Suggest(r.URL.Path, paths))
	}))
	return mux
}

// A route answers a request, or returns why not.
type route func(http.ResponseWriter, *http.Request) error

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err := answer(w, r); err != nil {
		refusal := service.Refusal(err)
		if refusal.Code == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="viewtally"`)
		}
		w.WriteHeader(refusal.Code)
		_ = json.NewEncoder(w).Encode(refusal) // the client may have gone
	}
}

func (s *site) question(endpoint service.Endpoint) route {
	places := make(chan struct{}, service.MaxInFlight)
	return func(w http.ResponseWriter, r *http.Request) (err error) {
		if err := s.admit(r); err != nil {
			return err
		}
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
		default:
			return service.ErrBusy
		}
		var reply []byte
		body := service.Params(r.URL.RawQuery)
		if endpoint.Ready != nil {
			reply = endpoint.Ready(body)
		}
		if reply == nil {
			if reply, err = endpoint.Handle(r.Context(), endpoint.Subject, body); err != nil {
				return err
			}
		}
		_, _ = w.Write(reply) // the client may have gone
		fmt.Fprintln(w)
		return nil
	}
}

// admit lets in readers and admins.
func (s *site) admit(r *http.Request) error {
	// No challenge goes out in the clear, or a browser would answer it.
	if r.TLS == nil && !isLocal(r) {
		return api.Errorf(http.StatusForbidden, "a password must not cross a network in the clear; use https:// on this same port")
	}
	name, password, _ := r.BasicAuth()
	user, known := s.FindUser(name)
	attempt := login{user, sha256.Sum256([]byte(password))}
	if !known || !s.checked.Contains(attempt) && !user.HasPassword(password) {
		return api.Errorf(http.StatusUnauthorized, `give the user and password of a reader's invite, by basic authentication; "viewtally invite NAME --role reader" makes one`)
	}
	s.checked.Add(attempt, true)
	if user.Role == jetstream.Agent {
		return api.Errorf(http.StatusForbidden, `%q is an agent's invite; get a reader's with "viewtally invite NAME --role reader"`, name)
	}
	return nil
}

func isLocal(r *http.Request) bool {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return jetstream.IsLoopback(host)
}

func (s *site) health(w http.ResponseWriter, r *http.Request) error {
	if s.Health(r.Context()) != nil {
		return api.Errorf(http.StatusServiceUnavailable, `the hub cannot store events; "viewtally status" says why`)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, "ok")
	return nil
}
