package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// hubsPrefix begins the subjects that only hubs use. No role may publish there.
	hubsPrefix      = "viewtally.hubs."
	presenceSubject = hubsPrefix + "presence"
	presenceEvery   = 250 * time.Millisecond
	// goneAfter is how long a hub may be quiet before the others stop waiting for it.
	goneAfter = 2500 * time.Millisecond
)

// ErrGone means that a hub died, or lost its connection, with a request in hand.
var ErrGone = api.Errorf(http.StatusServiceUnavailable, "the hub that had the request went away")

// News is what only the leading hub knows.
type News struct {
	Alerts    []api.Alert  `json:"alerts,omitempty"`
	Running   *api.Recount `json:"running,omitempty"`
	LastError string       `json:"last_error,omitempty"`
}

// A Peer is what a hub last said of itself.
type Peer struct {
	api.Hub
	News       News   `json:"news,omitzero"`
	Reconnects uint64 `json:"reconnects"`
	Leaving    bool   `json:"leaving,omitempty"`

	heard time.Time
}

// A Team is one hub's view of the others. It is safe for concurrent use.
type Team struct {
	// ID is this hub's, and new at each start.
	ID      string
	conn    *nats.Conn
	started time.Time

	mu        sync.Mutex
	hubs      map[string]Peer // this one too
	disturbed time.Time
}

// NewTeam returns a team that has yet to Run.
func NewTeam(conn *nats.Conn) *Team {
	return &Team{ID: rand.Text()[:10], conn: conn, started: time.Now(), hubs: map[string]Peer{}}
}

// Subject returns the one on which a hub takes requests meant for it alone.
func Subject(id, subject string) string { return hubsPrefix + id + "." + subject }

// Run tells the others of this hub until ctx ends, and hears of them. Own says
// whether it leads, and with what news.
func (t *Team) Run(ctx context.Context, own func() (bool, News)) error {
	listening, err := t.conn.Subscribe(presenceSubject, func(message *nats.Msg) {
		var peer Peer
		if json.Unmarshal(message.Data, &peer) == nil && peer.ID != "" && peer.ID != t.ID {
			t.hear(peer)
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = listening.Unsubscribe() }() // fails only on a closed connection
	self := Peer{Hub: api.Hub{ID: t.ID, PID: os.Getpid()}}
	self.Host, _ = os.Hostname()
	for !self.Leaving {
		self.Leads, self.News = own()
		self.Reconnects, self.Leaving = t.conn.Stats().Reconnects, ctx.Err() != nil
		t.hear(self)
		data, _ := json.Marshal(self)             // strings and recent times always encode
		_ = t.conn.Publish(presenceSubject, data) // the next may get through
		wait.For(ctx, presenceEvery)
	}
	return nil
}

func (t *Team) hear(peer Peer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	peer.heard = time.Now()
	if old, known := t.hubs[peer.ID]; known && (old.Reconnects != peer.Reconnects || peer.Leaving) {
		t.disturbed = peer.heard
	}
	if t.hubs[peer.ID] = peer; peer.Leaving {
		delete(t.hubs, peer.ID)
	}
	for id, other := range t.hubs {
		if time.Since(other.heard) > goneAfter {
			if delete(t.hubs, id); t.disturbed.Before(other.heard.Add(presenceEvery)) {
				t.disturbed = other.heard.Add(presenceEvery)
			}
		}
	}
}

// Peers returns the other hubs that are alive.
func (t *Team) Peers() (peers []Peer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, peer := range t.hubs {
		if id != t.ID {
			peers = append(peers, peer)
		}
	}
	return peers
}

// Leader returns the other hub that last said that it leads, if any.
func (t *Team) Leader() (leader Peer, found bool) {
	for _, peer := range t.Peers() {
		if peer.Leads && peer.heard.After(leader.heard) {
			leader, found = peer, true
		}
	}
	return leader, found
}

// Hubs describes the team to a client.
func (t *Team) Hubs(context.Context, api.Empty) (all api.Hubs, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, peer := range t.hubs {
		all.Hubs = append(all.Hubs, peer.Hub)
	}
	slices.SortFunc(all.Hubs, func(a, b api.Hub) int { return cmp.Or(cmp.Compare(a.Host, b.Host), a.PID-b.PID) })
	since := t.disturbed
	if len(t.hubs) <= 1 && since.IsZero() {
		since = t.started // it may have taken the place of one that it never knew
	}
	all.CalmSeconds = time.Since(since).Round(time.Millisecond).Seconds()
	return all, nil
}

// Ask sends a request to one hub, and waits for as long as that hub stays in touch.
func (t *Team) Ask(ctx context.Context, peer Peer, subject string, body []byte) ([]byte, error) {
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for wait.For(watched, presenceEvery) {
			if !slices.ContainsFunc(t.Peers(), func(p Peer) bool { return p.ID == peer.ID && p.Reconnects == peer.Reconnects }) {
				cancel()
			}
		}
	}()
	reply, err := jetstream.Request(watched, t.conn, Subject(peer.ID, subject), body)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), errors.Join(ErrGone, err))
	}
	return api.ReplyOf(reply)
}

// AskLeader has the leading hub answer a request. It waits for there to be
// one, and reports false if that turns out to be this hub.
func (t *Team) AskLeader(ctx context.Context, lease *Lease, subject string, body []byte) (reply []byte, asked bool, err error) {
	for started := time.Now(); !lease.Held(); {
		if leader, found := t.Leader(); found {
			if reply, err = t.Ask(ctx, leader, subject, body); !errors.Is(err, nats.ErrNoResponders) {
				return reply, true, err
			}
		}
		if !wait.For(ctx, presenceEvery/5) || time.Since(started) > electionTime/2 {
			return nil, true, cmp.Or(ctx.Err(), api.Errorf(http.StatusServiceUnavailable, "no hub holds the lease; check that most of the NATS servers are running"))
		}
	}
	return nil, false, nil
}
