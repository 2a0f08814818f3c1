package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

// followEvery is how soon a hub that nobody asks learns what the others have done.
const followEvery = 500 * time.Millisecond

// sharing is what a hub with --nats has, and an embedded one does not.
type sharing struct {
	team    *cluster.Team
	lease   *cluster.Lease
	shelf   *cluster.Shelf
	tasks   *cluster.Tasks
	barrier cluster.Barrier
	// head is the last that the hub has acted on. Only the holder of the turn replaces it.
	head atomic.Pointer[cluster.Head]
}

// runPatiently starts the hub again for as long as it fails for want of the cluster.
func runPatiently(ctx context.Context, config Config) error {
	for complained := (time.Time{}); ; {
		err := run(ctx, config)
		if !cluster.Away(err) {
			return err
		}
		if time.Since(complained) > time.Minute {
			complained = time.Now()
			config.Logger.Warn("waiting for NATS; it needs JetStream, most of its servers, and any --nats-domain to be right", "error", err)
		}
		if !wait.For(ctx, followEvery) {
			return nil
		}
	}
}

// checkFolder refuses another hub's data, before any of it is copied into the streams.
func (h *hub) checkFolder(ctx context.Context) error {
	archive, err := h.streams.Archive(ctx, settings.Records, h.Data, h.Logger)
	if err != nil {
		return err
	}
	// The first record is the viewer key, which is random.
	if foreign, err := archive.Foreign(ctx, 1); !foreign {
		return err
	}
	return fmt.Errorf("%s is from another hub than the one whose data NATS has; give a new folder with --data, or an empty NATS account", h.Data)
}

// join finds what the hubs share, and makes the folder's generations those that they have.
func (h *hub) join(ctx context.Context, conn *nats.Conn) (err error) {
	s := &sharing{team: cluster.NewTeam(conn)}
	s.barrier.Check = h.checkStreams
	if s.lease, err = cluster.OpenLease(ctx, h.streams, s.team.ID); err != nil {
		return err
	}
	if s.shelf, err = cluster.OpenShelf(ctx, h.streams, h.generations); err != nil {
		return err
	}
	if s.tasks, err = cluster.OpenTasks(ctx, h.streams, s.team, h.generations.ScratchFile, h.Logger); err != nil {
		return err
	}
	head, err := s.shelf.Head(ctx)
	if err != nil {
		return err
	}
	h.shared = s
	s.head.Store(&head)
	h.generations.NoteAll()
	served, err := h.mirror(ctx, head)
	served.Release()
	return err
}

// serveShared answers only once it has caught up, since until then other hubs answer better.
func (h *hub) serveShared(ctx context.Context, conn *nats.Conn) error {
	// Mending copies a restored folder into the streams, which must be done before others rely on them.
	err := h.settings.Archive().Mend(ctx, h.settings.Current().Sequence)
	if err != nil {
		return err
	}
	admin, err := h.adminInvite(ctx)
	if err == nil {
		err = h.load(ctx)
	}
	if err == nil {
		err = h.dataset.Mend(ctx)
	}
	if err != nil {
		return err
	}

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return h.dataset.Follow(running) })
	group.Go(func() error { return h.tend(running) })
	group.Go(func() error {
		if err := cluster.Persist(running, func() error { return errors.Join(h.dataset.Anchor(running), h.keepUp(running)) }); err != nil {
			return err
		}
		public, own := h.sharedEndpoints()
		answers, err := service.Start(conn, append(own, public...), h.Logger)
		if err != nil {
			return err
		}
		defer answers.Stop()
		if _, err := conn.Subscribe(jetstream.HeartbeatPrefix+"*", h.overhear); err != nil {
			return err
		}
		group.Go(func() error { return h.shared.team.Run(running, h.news) })
		group.Go(func() error { h.shared.lease.Run(running, h.lead); return nil })
		group.Go(func() error { h.shared.tasks.Work(running, h.leads, h.countTask); return nil })
		if h.web != nil {
			group.Go(func() error { return h.serveHTTP(running, public) })
		}
		if err := h.listen(running, admin); err != nil {
			return err
		}
		<-running.Done()
		return running.Err()
	})
	err = group.Wait()
	if len(h.shared.team.Peers()) == 0 {
		h.saveAll(ctx)
	}
	return err
}

// overhear takes in the heartbeats that other hubs answer, so that each knows the whole fleet.
func (h *hub) overhear(message *nats.Msg) {
	var beat struct {
		Report *jetstream.AgentReport
		Audit  jetstream.Audit
	}
	if agent := jetstream.AgentOf(message.Subject); json.Unmarshal(message.Data, &beat) == nil && beat.Report != nil && jetstream.CheckName(agent) == nil {
		h.fleet.Overhear(agent, *beat.Report, time.Now())
		h.overhearLosses(agent, beat.Audit.Deliveries)
	}
}

// leads reports whether this hub is the one to do what only one should.
func (h *hub) leads() bool { return h.shared == nil || h.shared.lease.Held() }

// lead does the leader's work until its term ends.
func (h *hub) lead(ctx context.Context) {
	h.Logger.Info("this hub leads")
	var group errgroup.Group
	group.Go(func() error { return h.schedule(ctx) })
	for tries := 0; ctx.Err() == nil; tries++ {
		brief, cancel := context.WithTimeout(ctx, fleet.SilentAfter/2)
		err := h.alerts.Reload(brief)
		if cancel(); err == nil || !wait.For(ctx, followEvery) {
			break
		}
		if tries == 0 {
			h.Logger.Warn("no alert is raised until the stored ones can be read", "error", err)
		}
	}
	group.Go(func() error { h.alerts.Deliver(ctx); return nil })
	group.Go(func() error { return h.watch(ctx) })
	_ = group.Wait() // they end only with the term
	h.Logger.Info("this hub no longer leads")
}

// news returns whether this hub leads, and then what the others need for their status.
func (h *hub) news() (leads bool, news cluster.News) {
	if !h.leads() {
		return false, news
	}
	news.Alerts = chiefAlerts(h.alerts.Raised())
	h.noteRecount(func(r *recounts) {
		if news.Running = r.running; r.lastError != nil {
			news.LastError = r.lastError.Error()
		}
	})
	return true, news
}

// checkStreams returns once the hub has the events and settings that the streams hold now.
func (h *hub) checkStreams(ctx context.Context) error {
	followed := make(chan error, 1)
	go func() { followed <- h.settings.Follow(ctx) }()
	return errors.Join(h.catchUp(ctx), <-followed)
}

// inStep reports whether some layers lack nothing that another hub may have confirmed to the asker.
func (h *hub) inStep(l *layers) bool {
	if h.shared == nil {
		return true
	}
	s := h.settings.Current()
	rolledBack := s.Pin != 0 && s.Pin != l.generation.Number && h.shared.head.Load().Served != 0
	return h.shared.barrier.Passed() && l.catalogue == s.Catalogue && !rolledBack
}

// sharedChores are those that only a hub among others has.
func (h *hub) sharedChores() []chore {
	if h.shared == nil {
		return nil
	}
	return []chore{
		{"follow the other hubs", followEvery, followEvery, h.keepUp},
		{"drop revoked agents", fleet.SilentAfter, fleet.SilentAfter / 2, h.fleet.DropForgotten},
	}
}
