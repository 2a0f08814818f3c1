package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

// layers are a generation and the speed layer that continues it.
type layers struct {
	generation *generation.Generation
	speed      *speed.Layer
	catalogue  *settings.Catalogue
	// replayed is false only from the hub's start until it has read its segments.
	replayed bool
}

// current returns the layers in service, which may be released at any time.
func (h *hub) current() *layers {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.layers
}

// hold returns the layers in service. The caller must release their generation.
func (h *hub) hold() *layers {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.layers.generation.Hold()
	return h.layers
}

func (h *hub) newLayers(g *generation.Generation) (*layers, error) {
	counting, err := rules.Parse(fmt.Sprintf("the rules of generation %d", g.Number), g.Rules)
	if err != nil {
		return nil, err
	}
	catalogue := h.settings.Current().Catalogue
	return &layers{generation: g, catalogue: catalogue, speed: speed.New(speed.Options{
		Generation: g, Rules: counting, Tracked: catalogue.Has, Sizes: h.Sizes, Now: time.Now,
	})}, nil
}

// swap serves a generation, with a new speed layer for the events after it. It
// takes over the caller's hold on the generation. The caller must have the turn.
func (h *hub) swap(ctx context.Context, g *generation.Generation) error {
	next, err := h.newLayers(g)
	if err == nil {
		retracted := h.settings.Current().Retracted
		err = h.dataset.Replay(ctx, g.Position, func(batch *event.Batch) {
			batch.Drop(retracted.Mask(batch))
			next.speed.Add(batch)
		}, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			next.replayed = true
			g, h.layers = h.layers.generation, next
		})
	}
	g.Release()
	return err
}

// refresh makes the speed layer again, for the generation in service.
func (h *hub) refresh(ctx context.Context) error { return h.swap(ctx, h.hold().generation) }

// noGeneration stands in until the first recount, and leaves everything to the speed layer.
func (h *hub) noGeneration() *generation.Generation {
	s := h.settings.Current()
	return &generation.Generation{Stamp: generation.Stamp{
		Rules: s.Rules.Text, RulesVersion: s.RulesVersion, Revision: s.Revision, Method: generation.Method,
	}}
}

// lastGeneration opens the generation that a rollback chose, or else the newest that is whole.
func (h *hub) lastGeneration() (*generation.Generation, error) {
	numbers := h.generations.Numbers()
	if pin := h.settings.Current().Pin; slices.Contains(numbers, pin) {
		numbers = slices.Insert(numbers, 0, pin)
	}
	for _, number := range numbers {
		g, err := h.generations.Open(number)
		if err == nil || errors.Is(err, envelope.ErrNewer) {
			return g, err
		}
		h.Logger.Warn("passing over a generation", "error", err)
	}
	return h.noGeneration(), nil
}

// load reads the master dataset, and has the speed layer cover what the generation does not.
func (h *hub) load(ctx context.Context) error {
	if err := h.dataset.Load(ctx, h.settings.Current().Accepted); err != nil {
		return err
	}
	h.generations.NoteAll()
	err := master.ErrForeign
	if h.current().generation.Number != 0 {
		if err = h.refresh(ctx); errors.Is(err, master.ErrForeign) {
			h.Logger.Warn("passing over a generation", "generation", h.current().generation.Number, "error", err)
		}
	}
	if err != nil {
		err = h.startOver(ctx)
	} else if h.current().generation.Method != generation.Method && h.BatchEvery > 0 && h.shared == nil && h.settings.Current().Pin == 0 {
		if _, err := h.recount(ctx); err != nil {
			h.Logger.Error("recount failed", "error", err)
		}
	}
	if err == nil {
		close(h.loaded)
	}
	return err
}

// startOver replaces layers that no longer fit the dataset. The caller must have the turn.
func (h *hub) startOver(ctx context.Context) error {
	// A recount is quicker than to estimate all history, but is not always wanted or possible.
	if h.BatchEvery > 0 && h.dataset.Stats().Events > 0 {
		if _, err := h.recount(ctx); err == nil {
			return nil
		}
	}
	return h.swap(ctx, h.noGeneration())
}

// takeTurn waits until the layers hold all that the stream holds now, and
// nobody else is replacing them. The caller must call the result when done.
func (h *hub) takeTurn(ctx context.Context) (done func(), err error) {
	if err := h.catchUp(ctx); err != nil {
		return nil, err
	}
	select {
	case h.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if h.shared != nil {
		if err := h.follow(ctx); err != nil {
			<-h.turn
			return nil, err
		}
	}
	return func() { <-h.turn }, nil
}

// inTurn makes a handler that runs alone among those that replace the layers.
func inTurn[Request, Reply any](h *hub, handle func(context.Context, Request) (Reply, error)) func(context.Context, Request) (Reply, error) {
	return func(ctx context.Context, request Request) (reply Reply, err error) {
		done, err := h.takeTurn(ctx)
		if err != nil {
			return reply, err
		}
		defer done()
		return handle(ctx, request)
	}
}
