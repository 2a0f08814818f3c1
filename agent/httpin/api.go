package httpin

import (
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/telemetry"
)

// An API is what the operator's own applications and monitors call.
type API struct {
	Edge      *edge.Edge
	Telemetry *telemetry.Reader
	Store     store
	Token     string       // if set, all but /healthz needs it
	Health    func() error // nil while events can be stored
	Metrics   func(io.Writer)
}

// Check refuses to open the API to other machines without a token.
func (a *API) Check(address *net.TCPAddr) error {
	if a.Token == "" && !address.IP.IsLoopback() {
		return fmt.Errorf("--http %s can be reached from other machines, so it needs a token: "+
			"set VIEWTALLY_HTTP_TOKEN or --http-token, or listen on 127.0.0.1", address)
	}
	return nil
}

// Handler returns the API's routes.
func (a *API) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/views", a.guard(intake(a.takeViews)))
	mux.Handle("POST /v1/readings", a.guard(http.HandlerFunc(a.takeReadings)))
	mux.Handle("GET /metrics", a.guard(http.HandlerFunc(a.metrics)))
	mux.HandleFunc("GET /healthz", a.health)
	return mux
}

// Monitor returns the routes that change nothing, and asks for no token.
func (a *API) Monitor() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", a.metrics)
	mux.HandleFunc("GET /healthz", a.health)
	return mux
}

func (a *API) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case a.Token == "" && r.Header.Get("Origin") != "":
			// Any page open in a browser on this machine could post to loopback.
			answerError(w, refuse(http.StatusForbidden, "pages may not call this; send their plays to the agent's --beacon address"))
		case a.Token != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(a.Token)) != 1):
			w.Header().Set("WWW-Authenticate", "Bearer")
			answerError(w, refuse(http.StatusUnauthorized, `send the agent's --http-token in the header "Authorization: Bearer TOKEN"`))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (a *API) metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	a.Metrics(w)
}

func (a *API) health(w http.ResponseWriter, _ *http.Request) {
	if err := a.Health(); err != nil {
		answerError(w, err)
		return
	}
	fmt.Fprintln(w, "ok")
}
