package hub

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/serve"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/internal/version"
)

// state returns what to answer one question from, and a function to call when done.
func (h *hub) state() (state *serve.State, release func()) {
	// These come before the layers, which can only have gained since.
	receiving, stats, s := h.dataset.Receiving(), h.dataset.Stats(), h.settings.Current()
	l, now := h.hold(), time.Now()
	state = &serve.State{Generation: l.generation, Speed: l.speed, Catalogue: l.catalogue, Now: now}

	warn := func(format string, args ...any) {
		state.Warnings = append(state.Warnings, fmt.Sprintf(format, args...))
	}
	if !l.replayed {
		warn("the hub has just started, and has yet to read what came after generation %d", l.generation.Number)
	}
	if l.generation.Revision != s.Revision {
		warn(`generation %d was counted before the rules, retractions or catalogue last changed; "viewtally batch run" brings it up to date`, l.generation.Number)
	}
	if len(stats.Lost) > 0 {
		warn("%s of the master dataset, from number %d, cannot be read from either copy; import the logs of that time again", text.Plural(int64(len(stats.Lost)), "segment"), stats.Lost[0])
	}
	if stats.Awaited > 0 && !stats.Behind {
		warn("the intake stream has lost %s that generation %d counts; the agents will send them again", text.Plural(stats.Awaited, "event"), l.generation.Number)
	}
	state.Whole = len(state.Warnings) == 0 && !receiving && !stats.Behind
	state.Warnings = append(state.Warnings, h.warningsOfFleet(now)...)
	return state, l.generation.Release
}

// cachedWarnings spare each question a walk through a large fleet.
type cachedWarnings struct {
	until    time.Time
	warnings []string
}

func (h *hub) warningsOfFleet(now time.Time) []string {
	const life = 100 * time.Millisecond
	cached := h.fleetWarnings.Load()
	if cached == nil || now.After(cached.until) {
		cached = &cachedWarnings{now.Add(life), fleet.Warnings(h.fleet.Agents(now), now)}
		h.fleetWarnings.Store(cached)
	}
	return cached.warnings
}

func (h *hub) status(ctx context.Context, _ api.Empty) (api.Status, error) {
	intake, err := h.streams.State(ctx, h.streams.Intake)
	if err != nil {
		return api.Status{}, err
	}
	stats := h.dataset.Stats()
	state, release := h.state()
	defer release()
	status := api.Status{
		Basis:   api.Basis{Generation: state.Generation.Number, Warnings: slices.Clip(state.Warnings)},
		Version: version.String(), Now: state.Now.UTC(), Started: h.started.UTC(),
		Stream: api.StreamStatus{
			LastSequence: intake.LastSeq, ReadSequence: stats.ReadSequence, IntakeBytes: int64(intake.Bytes),
			Events: stats.Events, SealedEvents: stats.SealedEvents, Segments: int64(stats.Segments), SegmentBytes: stats.SegmentBytes,
			Repeats: stats.Repeats, Junk: stats.Junk,
		},
		Batch:  h.batchStatus(),
		Speed:  api.SpeedStatus{Events: state.Speed.Events(), CatchingUp: stats.Behind},
		Agents: h.fleet.Agents(state.Now),
		Alerts: []api.Alert{},
	}
	state.Speed.Read(func(reading speed.Reading) {
		window := reading.Window(generation.AllTime)
		status.Exact = state.Whole && window.Untouched()
		status.Speed.Views, status.Speed.Slices = window.Total().Views, reading.Slices()
	})
	if stats.SealError != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("events cannot be sealed (%v); make room on the hub's disk", stats.SealError))
	}
	if status.Batch.LastError != "" {
		status.Warnings = append(status.Warnings, "the last recount failed: "+status.Batch.LastError)
	}
	if status.Batch.Paused {
		status.Warnings = append(status.Warnings, `scheduled recounts are paused by a rollback; "viewtally batch resume" starts them again`)
	}
	for _, agent := range status.Agents {
		for _, warning := range agent.Warnings {
			status.Warnings = append(status.Warnings, "agent "+agent.Name+": "+warning)
		}
	}
	const most = 100
	status.Warnings = status.Warnings[:min(len(status.Warnings), most)]
	return status, nil
}

func (h *hub) batchStatus() api.BatchStatus {
	status := api.BatchStatus{EverySeconds: h.BatchEvery.Seconds(), Paused: h.settings.Current().Pin != 0, Generations: []api.Generation{}}
	for _, stamp := range h.generations.Stamps() {
		status.Generations = append(status.Generations, h.describe(stamp))
	}
	h.noteRecount(func(r *recounts) {
		if status.Running = r.running; r.lastError != nil {
			status.LastError = r.lastError.Error()
		}
	})
	return status
}
