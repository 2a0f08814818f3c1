package httpin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
)

// One client may send beaconBurst beacons at once, and then one each beaconEvery.
const (
	beaconBurst = 100
	beaconEvery = 100 * time.Millisecond
)

// Beacons takes pages' word of what they played. It is open to the world.
type Beacons struct {
	edge    *edge.Edge
	store   store
	origins []string
	readers sync.Pool
	limiter limiter
}

// NewBeacons returns the input for pages of some origins, such as
// "https://example.com", or "*" for any.
func NewBeacons(e *edge.Edge, s store, origins []string) (*Beacons, error) {
	b := &Beacons{edge: e, store: s, limiter: limiter{seed: maphash.MakeSeed(), began: time.Now()}}
	b.readers.New = func() any { return e.NewReader() }
	for _, origin := range origins {
		if origin = strings.ToLower(strings.TrimSpace(origin)); origin != "*" {
			u, err := url.Parse(origin)
			if err != nil || u.Scheme == "" || u.Host == "" || strings.Trim(u.Path, "/") != "" || strings.Contains(u.Host, "*") {
				return nil, fmt.Errorf(`--allow-origin %q is not an origin; give a scheme and host, such as https://example.com, or "*"`, origin)
			}
			// A browser leaves out the usual port.
			origin = u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
		}
		b.origins = append(b.origins, origin)
	}
	return b, nil
}

// Handler returns the one route.
func (b *Beacons) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/beacon", intake(b.take))
	mux.HandleFunc("OPTIONS /v1/beacon", b.preflight)
	return mux
}

// admit lets in the allowed origins, the beacon's own, and what is no page at all.
func (b *Beacons) admit(w http.ResponseWriter, r *http.Request) error {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	_, host, _ := strings.Cut(origin, "://")
	if host != r.Host && !slices.Contains(b.origins, origin) && !slices.Contains(b.origins, "*") {
		return refuse(http.StatusForbidden, "this page's origin may not send beacons; add it to the agent's --allow-origin")
	}
	// sendBeacon always sends credentials, and then a browser does not accept "*".
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
	w.Header().Set("Vary", "Origin")
	return nil
}

func (b *Beacons) preflight(w http.ResponseWriter, r *http.Request) {
	if err := b.admit(w, r); err != nil {
		answerError(w, err)
		return
	}
	w.Header().Set("Access-Control-Allow-Methods", "POST")
	w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
	w.Header().Set("Access-Control-Max-Age", "86400")
	w.WriteHeader(http.StatusNoContent)
}

type beacon struct {
	URL scalar `json:"url"`
}

func (b *Beacons) take(w http.ResponseWriter, r *http.Request) (int, error) {
	if err := b.admit(w, r); err != nil {
		return 0, err
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // the server's own, of a TCP connection
	client := b.edge.Client(peer.Addr().Unmap(), []byte(strings.Join(r.Header.Values("X-Forwarded-For"), ",")))
	tooMany := refuse(http.StatusTooManyRequests, "too many beacons from this client")
	if !b.limiter.allow(client, 1) {
		return 0, tooMany
	}
	count := 0
	events, err := readRecords(w, r, maxBeaconBody, func(raw *beacon) (event.Event, error) {
		if count++; count > beaconBurst {
			return event.Event{}, fmt.Errorf("a body may hold %d beacons", beaconBurst)
		}
		return b.event(raw, client, r)
	})
	if err != nil || len(events) == 0 {
		return 0, err
	}
	if !b.limiter.allow(client, len(events)-1) {
		return 0, tooMany
	}
	return len(events), b.store.Store(len(events), func(i int, e *event.Event) {
		events[i].Source, events[i].Position = e.Source, e.Position
		*e = events[i]
	})
}

func (b *Beacons) event(raw *beacon, client netip.Addr, r *http.Request) (e event.Event, err error) {
	if err := raw.URL.check("url", true, edge.MaxLine); err != nil {
		return e, err
	}
	target, _, _ := bytes.Cut(raw.URL.text, []byte("#")) // which a browser never sends to a server
	if !bytes.HasPrefix(target, []byte("/")) && !bytes.HasPrefix(target, []byte("http://")) && !bytes.HasPrefix(target, []byte("https://")) {
		return e, errors.New(`"url" must start with /, http:// or https://`)
	}
	reader := b.readers.Get().(*edge.Reader)
	defer b.readers.Put(reader)
	if !reader.Beacon(client, target, []byte(r.UserAgent()), []byte(cmp.Or(r.Referer(), r.Header.Get("Origin"))), &e) {
		return e, fmt.Errorf(`"url" is not counted: %s`, reader.Why())
	}
	for _, text := range []*[]byte{&e.Host, &e.Path, &e.Params, &e.UserAgent, &e.Referrer, &e.Country, &e.CMCD} {
		*text = bytes.Clone(*text) // they point into the reader
	}
	e.Time = time.Now().UnixMilli()
	return e, nil
}

// A limiter holds clients to a rate in fixed memory, and keeps no addresses.
// Clients that share a slot share an allowance.
type limiter struct {
	seed  maphash.Seed
	began time.Time

	mu       sync.Mutex
	paidUpTo [1 << 15]time.Duration // since began
}

func (l *limiter) allow(client netip.Addr, n int) bool {
	address := client.As16()
	if client.Is6() {
		clear(address[8:])
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	slot, now := &l.paidUpTo[maphash.Bytes(l.seed, address[:])%uint64(len(l.paidUpTo))], time.Since(l.began)
	next := max(*slot, now) + time.Duration(n)*beaconEvery
	if next > now+beaconBurst*beaconEvery {
		return false
	}
	*slot = next
	return true
}
