package hub

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	keepUpSubject = "keep-up"
	// keepUpTimeout bounds the wait for a slow hub. It gives no stale answer as exact meanwhile.
	keepUpTimeout = time.Minute
)

// sharedEndpoints returns those that all hubs answer, in a queue group, and those by which others reach this one.
func (h *hub) sharedEndpoints() (public, own []service.Endpoint) {
	team := h.shared.team
	forPeers := func(subject string, handle service.Handler) {
		own = append(own, service.Endpoint{Subject: cluster.Subject(team.ID, subject), Handle: func(ctx context.Context, _ string, body []byte) ([]byte, error) {
			return handle(ctx, subject, body)
		}})
	}
	for _, endpoint := range h.endpoints() {
		switch subject := endpoint.Subject; {
		case strings.HasPrefix(subject, jetstream.QueryPrefix) || subject == api.AdminQuerySubject:
			forPeers(subject, endpoint.Handle)
			endpoint = service.Endpoint{Subject: subject, Handle: h.upToDate(endpoint)}
		case strings.HasPrefix(subject, jetstream.AdminPrefix):
			lead := h.asLeader(endpoint.Handle)
			forPeers(subject, lead)
			endpoint.Handle = h.toLeader(lead)
		}
		public = append(public, endpoint)
	}
	forPeers(keepUpSubject, func(ctx context.Context, _ string, _ []byte) ([]byte, error) {
		return nil, cluster.Persist(ctx, func() error { return errors.Join(h.keepUp(ctx), h.fleet.DropForgotten(ctx)) })
	})
	forPeers(cluster.ResultSubject, h.shared.tasks.Receive)
	return append(public, service.Endpoint{Subject: api.HubsSubject, Handle: service.JSON(team.Hubs)}), own
}

// upToDate answers a question only after a look at the streams, and finds a later page at the hub that has it.
func (h *hub) upToDate(endpoint service.Endpoint) service.Handler {
	gone := func(err error) bool {
		refusal, ok := errors.AsType[*api.Error](err)
		return ok && refusal.Code == http.StatusGone
	}
	return func(ctx context.Context, subject string, body []byte) ([]byte, error) {
		h.shared.barrier.Wait()
		if endpoint.Ready != nil {
			if reply := endpoint.Ready(body); reply != nil {
				return reply, nil
			}
		}
		reply, err := endpoint.Handle(ctx, subject, body)
		if gone(err) {
			for _, peer := range h.shared.team.Peers() {
				if page, err := h.shared.team.Ask(ctx, peer, subject, body); err == nil {
					return page, nil
				}
			}
		}
		return reply, err
	}
}

func (h *hub) toLeader(lead service.Handler) service.Handler {
	return func(ctx context.Context, subject string, body []byte) ([]byte, error) {
		if reply, asked, err := h.shared.team.AskLeader(ctx, h.shared.lease, subject, body); asked {
			return reply, err
		}
		return lead(ctx, subject, body)
	}
}

// asLeader starts from all that other hubs have done, and replies once they have what it has changed.
func (h *hub) asLeader(handle service.Handler) service.Handler {
	published := func() [2]uint64 { return [2]uint64{h.settings.Current().Sequence, h.shared.head.Load().Sequence} }
	return func(ctx context.Context, subject string, body []byte) (reply []byte, err error) {
		err = cluster.Persist(ctx, func() error { return errors.Join(h.checkStreams(ctx), h.dataset.Adopt(ctx)) })
		before := published()
		if err == nil {
			reply, err = handle(ctx, subject, body)
		}
		if published() != before || subject == api.RevokeSubject {
			h.awaitPeers(ctx)
		}
		if cluster.Away(err) {
			err = api.Errorf(http.StatusServiceUnavailable, "NATS is away or electing a leader (%v)", err)
		}
		return reply, err
	}
}

func (h *hub) awaitPeers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, keepUpTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for _, peer := range h.shared.team.Peers() {
		asking.Go(func() {
			if _, err := h.shared.team.Ask(ctx, peer, keepUpSubject, nil); err != nil {
				h.Logger.Warn("a hub has yet to take in a change", "host", peer.Host, "error", err)
			}
		})
	}
	asking.Wait()
}

// addTeam completes a status with the other hubs, and with what only the leader knows.
func (h *hub) addTeam(ctx context.Context, status *api.Status) {
	if h.shared == nil {
		return
	}
	team, _ := h.shared.team.Hubs(ctx, api.Empty{}) // it never fails
	if status.Hubs = team.Hubs; h.leads() {
		return
	}
	leader, found := h.shared.team.Leader()
	status.Alerts = append([]api.Alert{}, leader.News.Alerts...)
	status.Batch.Running, status.Batch.LastError = leader.News.Running, leader.News.LastError
	if !found {
		status.Warnings = append(status.Warnings, "no hub holds the lease, so recounts and alerts wait; if that lasts, check the NATS servers")
	}
}
