package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/jetstream"
)

// HubsSubject is where hubs that share a cluster say how it fares. The reply is Hubs.
const HubsSubject = jetstream.QueryPrefix + "hubs"

// Hubs are those that share a cluster, as one of them sees it.
type Hubs struct {
	Hubs []Hub `json:"hubs"`
	// CalmSeconds is the time since a hub last died or lost its connection. A
	// request that is older may never be answered.
	CalmSeconds float64 `json:"calm_seconds"`
}

// A Hub is one of several.
type Hub struct {
	ID    string `json:"id"` // new at each start
	Host  string `json:"host"`
	PID   int    `json:"pid"`
	Leads bool   `json:"leads"` // whether it holds the lease
}

const (
	// failoverTime is how long a client looks for another server, or for any hub.
	failoverTime = 3 * time.Second
	// electionTime is how long it goes on asking hubs that cannot serve it yet.
	electionTime = 30 * time.Second
	askPause     = 100 * time.Millisecond
	calmCheck    = time.Second
)

var errDisturbed = errors.New("a hub went away meanwhile")

// repeatable reports whether to ask twice does no more than to ask once.
func repeatable(subject string) bool {
	return strings.HasPrefix(subject, jetstream.QueryPrefix) || slices.Contains([]string{
		AdminQuerySubject, BatchRunSubject, BatchResumeSubject, TrackSubject, UntrackSubject, InviteListSubject,
		RulesShowSubject, RetractListSubject, SourceSubject, SealSubject, ReadSubject,
	}, subject)
}

// askCluster asks again, where that is harmless, if a server or a hub fails.
func (c *Client) askCluster(ctx context.Context, subject string, body []byte) (reply []byte, err error) {
	var failing time.Time
	for try := 0; ; try++ {
		unsent := !c.conn.IsConnected()
		reply, err = c.tryCluster(ctx, subject, body, try)
		if try == 0 {
			failing = time.Now()
		}
		patience := electionTime
		switch refusal, refused := errors.AsType[*Error](err); {
		case err == nil || ctx.Err() != nil:
			return reply, err
		case unsent || errors.Is(err, nats.ErrNoResponders):
			patience = failoverTime
		case refused && refusal.Code != http.StatusServiceUnavailable, !refused && !errors.Is(err, ErrNoHub):
			return nil, err
		case !repeatable(subject):
			return nil, fmt.Errorf("%w; the change may have been made, so look before you repeat it", err)
		}
		if time.Since(failing) > patience {
			return nil, err
		}
		time.Sleep(askPause)
	}
}

func (c *Client) tryCluster(ctx context.Context, subject string, body []byte, try int) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	sent := time.Now()
	watch := time.AfterFunc(calmCheck, func() {
		// A hub that hangs keeps its share of requests, so a quick one does not wait long.
		quick := slices.Contains([]string{TopSubject, VideoSubject, StatusSubject, HubsSubject}, subject)
		for c.calmSince(ctx, sent) && (!quick || time.Since(sent) < 2*calmCheck<<min(try, 4)) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(calmCheck):
			}
		}
		cancel(errDisturbed)
	})
	defer watch.Stop()
	message, err := c.request(ctx, subject, body)
	if err != nil {
		return nil, err
	}
	return ReplyOf(message)
}

// calmSince reports false once it is known that a request sent at some time may be lost.
func (c *Client) calmSince(ctx context.Context, sent time.Time) bool {
	ctx, cancel := context.WithTimeout(ctx, calmCheck)
	defer cancel()
	age := time.Since(sent)
	message, err := c.conn.RequestWithContext(ctx, HubsSubject, nil)
	var hubs Hubs
	if err != nil || json.Unmarshal(message.Data, &hubs) != nil {
		return !errors.Is(err, nats.ErrNoResponders)
	}
	return hubs.CalmSeconds > age.Seconds()
}
