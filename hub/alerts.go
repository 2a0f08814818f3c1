package hub

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/alert"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/internal/wait"
)

const (
	// The first look comes after this too, by when subscribers have reconnected.
	lookEvery   = time.Second
	trendsEvery = 15 // looks
)

// watch raises and clears alerts until ctx ends.
func (h *hub) watch(ctx context.Context) error {
	started := time.Now()
	var suspected alert.Set
	for look := 0; wait.For(ctx, lookEvery); look++ {
		raised, now := h.alerts.Raised(), time.Now()
		// Trouble with the store counts once it is seen twice: one slow answer is none.
		before := suspected
		suspected = h.storeAlerts(ctx, raised, now.Sub(started) < fleet.SilentAfter)
		holding := slices.Concat(
			alert.OfAgents(h.fleet.Agents(now), raised, started, now),
			suspected.AlsoIn(slices.Concat(before, raised)),
			h.recountAlerts(raised),
			h.trendAlerts(raised, look%trendsEvery == 0),
		)
		h.alerts.Update(ctx, holding, now)
	}
	return ctx.Err()
}

// storeAlerts keeps those of an earlier run until this one has had time to meet the same trouble.
func (h *hub) storeAlerts(ctx context.Context, raised alert.Set, justStarted bool) alert.Set {
	_, problems, err := h.streamStatus(ctx)
	for _, gap := range gapWarnings(h.dataset.Stats(), h.current().generation.Number) {
		problems = append(problems, api.Alert{Kind: api.DataDamaged, Message: gap})
	}
	if err != nil || justStarted {
		problems = append(problems, raised.Of(api.StoreFilling, api.DataDamaged)...)
	}
	return problems
}

// recountAlerts clears a failure only when a recount has succeeded.
func (h *hub) recountAlerts(raised alert.Set) alert.Set {
	var last recounts
	h.noteRecount(func(r *recounts) { last = *r })
	switch {
	case last.lastTook == 0 || errors.Is(last.lastError, context.Canceled):
		return raised.Of(api.RecountFailing)
	case last.lastError != nil:
		return alert.Set{{Kind: api.RecountFailing, Message: "recounts fail, so new views stay estimates: " + last.lastError.Error()}}
	}
	return nil
}

func (h *hub) trendAlerts(raised alert.Set, due bool) alert.Set {
	if !due || !h.current().replayed || h.dataset.Stats().Behind {
		return raised.Of(api.VideoTrending)
	}
	state, release := h.state()
	defer release()
	// Without a day's history nothing is usual, and every video would trend.
	dayAgo := state.Now.Add(-24 * time.Hour).UTC().Format(time.RFC3339)
	if history, err := state.Top(api.TopRequest{Range: api.Range{To: dayAgo}, Limit: new(1)}); err != nil || history.Total.Views == 0 {
		return nil
	}
	ranking, _ := state.Top(api.TopRequest{Range: api.Range{Last: "1h"}, By: api.ByTrending}) // this request is never refused
	return alert.OfTrends(ranking.Videos, raised)
}
