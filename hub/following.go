package hub

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/generation"
)

// keepUp returns once the hub has the settings, segments and generation that the others have published.
func (h *hub) keepUp(ctx context.Context) error {
	head, err := h.shared.shelf.Head(ctx)
	if err == nil {
		err = errors.Join(h.settings.Follow(ctx), h.dataset.Adopt(ctx))
	}
	if err != nil || head.Sequence == h.shared.head.Load().Sequence && !h.speedIsStale() {
		return err
	}
	done, err := h.takeTurn(ctx) // which follows
	if err == nil {
		done()
	}
	return err
}

// follow serves the generation that the head names. The caller must have the turn.
func (h *hub) follow(ctx context.Context) error {
	// The head comes first, so that the streams have all that its generation counts.
	head, err := h.shared.shelf.Head(ctx)
	if err == nil {
		err = errors.Join(h.checkStreams(ctx), h.dataset.Adopt(ctx))
	}
	if err != nil {
		return err
	}
	if head.Sequence != h.shared.head.Load().Sequence {
		if err := h.serveHead(ctx, head); cluster.Away(err) || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		} else if err != nil {
			h.Logger.Warn("passing over a generation", "generation", head.Served, "error", err)
		}
		h.shared.head.Store(&head)
	}
	if h.speedIsStale() {
		return h.refresh(ctx)
	}
	return nil
}

// speedIsStale reports whether what another hub has published calls for a new speed layer.
func (h *hub) speedIsStale() bool {
	return h.current().catalogue != h.settings.Current().Catalogue || h.dataset.Stats().Overruled
}

func (h *hub) serveHead(ctx context.Context, head cluster.Head) error {
	g, err := h.mirror(ctx, head)
	if err == nil && g == nil && head.Served != 0 {
		g, err = h.generations.Open(head.Served)
	}
	if g == nil {
		return err
	}
	return h.swap(ctx, g)
}

// mirror makes the folder's generations those of a head. It does without any that are
// damaged or gone, since a recount makes another. If it has to fetch the one to serve, it returns that open.
func (h *hub) mirror(ctx context.Context, head cluster.Head) (served *generation.Generation, _ error) {
	held := h.generations.Stamps()
	for _, stamp := range held {
		if !slices.ContainsFunc(head.Generations, func(e cluster.Entry) bool { return e.Is(stamp) }) {
			h.generations.Remove(stamp.Number)
		}
	}
	accuracy := map[uint64]*api.Accuracy{}
	for _, entry := range head.Generations {
		if accuracy[entry.Number] = entry.Accuracy; slices.ContainsFunc(held, entry.Is) {
			continue
		}
		switch g, err := h.shared.shelf.Fetch(ctx, entry); {
		case err == nil && entry.Number == head.Served:
			served = g
		case err == nil:
			g.Release()
		case cluster.Away(err) || ctx.Err() != nil:
			served.Release()
			return nil, cmp.Or(ctx.Err(), err)
		default:
			h.Logger.Warn("passing over a generation", "error", err)
		}
	}
	h.noteRecount(func(r *recounts) { r.accuracy = accuracy })
	return served, nil
}

// nextNumber returns that of the generation to make.
func (h *hub) nextNumber() uint64 {
	number := max(h.generations.Next(), h.current().generation.Number+1)
	if h.shared != nil {
		for _, entry := range h.shared.head.Load().Generations {
			number = max(number, entry.Number+1)
		}
	}
	return number
}

// share publishes a new generation to the other hubs, if there can be any, or else
// drops it. The caller must have the turn.
func (h *hub) share(ctx context.Context, stamp generation.Stamp, accuracy *api.Accuracy) error {
	if h.shared == nil {
		return nil
	}
	entry, err := h.shared.shelf.Upload(ctx, stamp)
	if err == nil {
		h.generations.Prune()
		next, kept := *h.shared.head.Load(), h.generations.Stamps()
		entry.Accuracy, next.Served = accuracy, stamp.Number
		next.Generations = slices.DeleteFunc(slices.Concat([]cluster.Entry{entry}, next.Generations), func(e cluster.Entry) bool {
			return !slices.ContainsFunc(kept, e.Is)
		})
		err = h.publish(ctx, next)
	}
	if err != nil {
		h.generations.Remove(stamp.Number)
		return err
	}
	// Only now is no other hub's upload of any use.
	if err := h.shared.shelf.Sweep(ctx); err != nil {
		h.Logger.Warn("old generations stay in NATS until the next recount", "error", err)
	}
	return nil
}

// shareChoice tells any other hubs to serve an earlier generation. The caller must have the turn.
func (h *hub) shareChoice(ctx context.Context, number uint64) error {
	if h.shared == nil {
		return nil
	}
	next := *h.shared.head.Load()
	next.Served = number
	return h.publish(ctx, next)
}

func (h *hub) publish(ctx context.Context, next cluster.Head) error {
	head, err := h.shared.shelf.Publish(ctx, next)
	if err == nil {
		h.shared.head.Store(&head)
	}
	return err
}
