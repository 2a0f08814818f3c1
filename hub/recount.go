package hub

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/wait"
)

// restFactor keeps the schedule from spending over a fifth of the time recounting.
const restFactor = 4

// recounts is what the hub's lock guards about the batch layer.
type recounts struct {
	running   *api.Recount
	lastError error
	lastTook  time.Duration
	accuracy  map[uint64]*api.Accuracy // by generation
}

// schedule recounts whenever it is time and something has changed.
func (h *hub) schedule(ctx context.Context) error {
	recountIfStale := inTurn(h, func(ctx context.Context, _ api.Empty) (api.Generation, error) {
		s, l := h.settings.Current(), h.current()
		if s.Pin != 0 || l.speed.Events() == 0 && l.generation.Current(s.Revision) {
			return api.Generation{}, nil
		}
		// The hub now rests, and would otherwise keep a recount's memory until the next.
		defer debug.FreeOSMemory()
		return h.recount(ctx)
	})
	for rest := h.BatchEvery; rest > 0 && wait.For(ctx, rest); {
		if _, err := recountIfStale(ctx, api.Empty{}); err != nil && ctx.Err() == nil {
			h.Logger.Error("recount failed", "error", err)
		}
		h.mu.Lock()
		rest = max(h.BatchEvery, restFactor*h.recounts.lastTook)
		h.mu.Unlock()
	}
	return ctx.Err()
}

// recount makes a generation of all that has been received, under the current
// settings, and serves it. The caller must have the turn.
func (h *hub) recount(ctx context.Context) (made api.Generation, err error) {
	started := time.Now()
	h.noteRecount(func(r *recounts) { r.running = &api.Recount{Started: started.UTC()} })
	defer h.noteRecount(func(r *recounts) { r.running, r.lastError, r.lastTook = nil, err, time.Since(started) })

	s, number := h.settings.Current(), h.nextNumber()
	var estimates []api.Row
	snapshot := h.dataset.Snapshot(func() { estimates = h.estimates(s) })
	options := s.CountOptions(h.generations.Path(number), runtime.GOMAXPROCS(0))
	options.Stamp.Number, options.Expected = number, expectedVideos(h.current().generation, s)
	g, err := h.count(ctx, snapshot, s, options, func(read float64) {
		// Reading is about three quarters of the work.
		h.noteRecount(func(r *recounts) { r.running = &api.Recount{Started: r.running.Started, Progress: min(read, 1) * 0.75} })
	})
	if err != nil {
		return made, fmt.Errorf("recount: %w", err)
	}
	stamp, accuracy := g.Stamp, accuracyOf(estimates, g)
	h.noteRecount(func(r *recounts) {
		if r.accuracy == nil {
			r.accuracy = map[uint64]*api.Accuracy{}
		}
		r.accuracy[number] = accuracy
		delete(r.accuracy, number-generation.Kept)
	})
	h.generations.Note(stamp)
	if err := h.share(ctx, stamp, accuracy); err != nil {
		g.Release()
		return made, fmt.Errorf("publish generation %d: %w", number, err)
	}
	if err := h.swap(ctx, g); err != nil {
		return made, err
	}
	h.generations.Prune()
	return h.describe(stamp), h.pin(ctx, 0)
}

func (h *hub) noteRecount(change func(*recounts)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.recounts)
}

// estimates returns the top list, if a recount under s is about to replace estimates in it.
func (h *hub) estimates(s *settings.Settings) []api.Row {
	state, release := h.state()
	defer release()
	if state.Speed.Events() == 0 || !state.Generation.Current(s.Revision) {
		return nil
	}
	top, _ := state.Top(api.TopRequest{}) // the zero request is never refused
	return top.Videos
}

func accuracyOf(estimates []api.Row, g *generation.Generation) *api.Accuracy {
	if len(estimates) == 0 {
		return nil
	}
	a, tally := &api.Accuracy{Videos: int64(len(estimates))}, g.Tally(generation.AllTime)
	for _, row := range estimates {
		exact := tally.Of(g.Find(row.Video))
		if exact.Views == row.Views {
			a.Right++
		}
		if row.ViewsLow <= exact.Views && exact.Views <= row.ViewsHigh {
			a.WithinBounds++
		}
		a.MaxError = max(a.MaxError, exact.Views-row.Views, row.Views-exact.Views)
		a.ViewersError += math.Abs(float64(row.Viewers-exact.Viewers)) / float64(max(exact.Viewers, 1)*a.Videos)
	}
	return a
}

func (h *hub) describe(stamp generation.Stamp) api.Generation {
	h.mu.Lock()
	defer h.mu.Unlock()
	return api.Generation{
		Number: stamp.Number, Served: stamp.Number == h.layers.generation.Number,
		Created: stamp.Created.UTC(), Seconds: stamp.Took.Round(time.Millisecond).Seconds(), Rules: stamp.RulesVersion,
		Events: stamp.Events, Views: stamp.ViewCount, Videos: stamp.Videos, Accuracy: h.recounts.accuracy[stamp.Number],
	}
}

func (h *hub) runBatch(ctx context.Context, _ api.Empty) (api.Generation, error) {
	return h.recount(ctx)
}

// rollback serves an earlier generation, and pauses the schedule until the next recount by request.
func (h *hub) rollback(ctx context.Context, request api.RollbackRequest) (api.Generation, error) {
	stamps, served := h.generations.Stamps(), h.current().generation.Number
	i := slices.IndexFunc(stamps, func(s generation.Stamp) bool {
		return s.Number == request.Generation || request.Generation == 0 && s.Number < served
	})
	if i < 0 {
		missing := fmt.Sprintf("generation %d", request.Generation)
		if request.Generation == 0 {
			missing = "earlier generation"
		}
		return api.Generation{}, api.Errorf(http.StatusNotFound, `the hub has no %s; "viewtally batch list" shows those that it keeps`, missing)
	}
	g, err := h.generations.Open(stamps[i].Number)
	if err == nil {
		if err = h.shareChoice(ctx, g.Number); err == nil {
			err = h.swap(ctx, g)
		} else {
			g.Release()
		}
	}
	if err != nil {
		return api.Generation{}, fmt.Errorf("generation %d: %w", stamps[i].Number, err)
	}
	return h.describe(stamps[i]), h.pin(ctx, stamps[i].Number)
}

// pin stores which generation a rollback chose; 0 for none.
func (h *hub) pin(ctx context.Context, number uint64) error {
	_, err := h.settings.Change(ctx, func(s *settings.Settings) ([]settings.Record, error) {
		if s.Pin == number {
			return nil, nil
		}
		return []settings.Record{{Pin: &number}}, nil
	})
	return err
}
