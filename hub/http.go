package hub

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/hub/web"
)

// serveHTTP answers on the listener of --http until ctx ends.
func (h *hub) serveHTTP(ctx context.Context, endpoints []service.Endpoint) error {
	options := web.Options{
		Endpoints: endpoints, FindUser: h.findUser, Health: h.health,
		Status: h.status,
	}
	if h.PublicCounts {
		options.Counts = (&publicCounts{hub: h}).get
	}
	h.Logger.Info("listening", "http", h.web.Addr().String())
	return web.Serve(ctx, h.web, h.server.TLS(), web.Handler(options))
}

// health returns nil while events can be stored.
func (h *hub) health(ctx context.Context) error {
	_, err := h.streams.State(ctx, h.streams.Intake)
	return cmp.Or(err, h.server.Stalled(), h.dataset.Stats().SealError)
}

// publicCounts works out all counts at once, and rests between times, so that
// strangers can never take more than a twentieth of a core for it.
type publicCounts struct {
	*hub

	mu        sync.Mutex
	counts    web.Counts
	catalogue *settings.Catalogue
	moment    moment
	restUntil time.Time
}

func (p *publicCounts) get() (web.Counts, error) {
	const rest = 20
	if p.shared != nil {
		p.shared.barrier.Wait()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	state, release := p.state()
	defer release()
	catalogue, now := p.settings.Current().Catalogue, momentOf(state)
	now.second = 0 // views over all time do not age
	if catalogue == p.catalogue && now.equal(p.moment) {
		return p.counts, nil
	}
	if catalogue == p.catalogue && now.layer == p.moment.layer && state.Now.Before(p.restUntil) {
		return web.Counts{Views: p.counts.Views}, nil
	}
	top, err := state.Top(api.TopRequest{Limit: new(0)})
	if err != nil {
		return web.Counts{}, err
	}
	counts := web.Counts{Exact: top.Exact, Views: make(map[string]int64, catalogue.Len())}
	for _, id := range catalogue.IDs() {
		counts.Views[id] = 0
	}
	for _, row := range top.Videos {
		if catalogue.Has(row.Video) {
			counts.Views[row.Video] = row.Views
		}
	}
	p.counts, p.catalogue, p.moment, p.restUntil = counts, catalogue, now, time.Now().Add(rest*time.Since(state.Now))
	return counts, nil
}
