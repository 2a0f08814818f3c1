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
	if l.generation.Method != generation.Method {
		warn(`generation %d was counted by another version of viewtally; "viewtally batch run" brings it up to date`, l.generation.Number)
	}
	state.Warnings = append(state.Warnings, gapWarnings(stats, l.generation.Number)...)
	state.Whole = len(state.Warnings) == 0 && !receiving && !stats.Behind && h.inStep(l)
	state.Warnings = append(state.Warnings, l.generation.Warnings...)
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

func (h *hub) status(ctx context.Context) (api.Status, error) {
	stream, problems, err := h.streamStatus(ctx)
	if err != nil {
		return api.Status{}, err
	}
	state, release := h.state()
	defer release()
	status := api.Status{
		Basis:   api.Basis{Generation: state.Generation.Number, Warnings: slices.Clip(state.Warnings)},
		Version: version.String(), Now: state.Now.UTC(), Started: h.started.UTC(),
		Stream: stream,
		Batch:  h.batchStatus(),
		Speed:  api.SpeedStatus{Events: state.Speed.Events(), CatchingUp: h.dataset.Stats().Behind},
		Agents: h.fleet.Agents(state.Now),
		Alerts: h.alerts.Raised(),
	}
	h.addTeam(ctx, &status)
	state.Speed.Read(func(reading speed.Reading) {
		window := reading.Window(generation.AllTime)
		status.Exact = state.Whole && window.Untouched()
		status.Speed.Views, status.Speed.Slices = window.Total().Views, reading.Slices()
	})
	for _, problem := range problems {
		status.Warnings = append(status.Warnings, problem.Message)
	}
	status.Warnings = append(status.Warnings, lostWarnings(state)...)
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
	status.Warnings, status.Alerts = status.Warnings[:min(len(status.Warnings), mostListed)], chiefAlerts(status.Alerts)
	return status, nil
}

// mostListed keeps a status within one message, however many agents are silent.
const mostListed = 100

// chiefAlerts returns as many alerts as a status lists, the hub's own first.
func chiefAlerts(alerts []api.Alert) []api.Alert {
	slices.SortStableFunc(alerts, func(a, b api.Alert) int { return min(len(a.Subject), 1) - min(len(b.Subject), 1) })
	return alerts[:min(len(alerts), mostListed)]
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
