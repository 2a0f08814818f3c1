package hub

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/correct"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/serve"
	"github.com/viewtally/viewtally/hub/settings"
)

func (h *hub) showRules(context.Context, api.Empty) (api.Rules, error) {
	s := h.settings.Current()
	current := api.Rules{Version: s.RulesVersion, Text: s.Rules.Text}
	l := h.hold()
	defer l.generation.Release()
	tokens := l.generation.Evidence.Lessons.Tokens
	for _, token := range tokens[:min(len(tokens), mostListed)] {
		current.Tokens = append(current.Tokens, token.Pattern())
	}
	return current, nil
}

func (h *hub) setRules(ctx context.Context, request api.RulesRequest) (api.Change, error) {
	if _, err := rules.Parse("rules", request.Text); err != nil {
		return api.Change{}, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	trial, _, err := h.newTrial(ctx, 0)
	if err != nil {
		return api.Change{}, err
	}
	defer trial.Close()
	return h.correct(ctx, trial, []settings.Record{{Rules: &request.Text}}, request.Yes)
}

func (h *hub) retract(ctx context.Context, request api.RetractRequest) (api.Change, error) {
	period, err := serve.ParsePeriod(request.Range, time.Now())
	switch {
	case err != nil:
		return api.Change{}, err
	case request.Video != "" && request.Device+request.Metric != "":
		return api.Change{}, api.Errorf(http.StatusBadRequest, "no event has both a video and a device or metric; retract them one after the other")
	case request.Agent+request.Video+request.Device+request.Metric == "" && period.Span == generation.AllTime:
		return api.Change{}, api.Errorf(http.StatusBadRequest, "say what to retract: an agent, a video, a device, a metric, a range, or several of them")
	case strings.TrimSpace(request.Reason) == "" || len(request.Reason) > api.MaxTitle:
		return api.Change{}, api.Errorf(http.StatusBadRequest, "give a reason of up to %d bytes, for whoever reads the record later", api.MaxTitle)
	}
	trial, segments, err := h.newTrial(ctx, request.Segments)
	if err != nil {
		return api.Change{}, err
	}
	defer trial.Close()
	events, err := trial.Select(ctx, request, period.Span)
	if err != nil {
		return api.Change{}, err
	}
	if events.Empty() {
		return api.Change{}, api.Errorf(http.StatusNotFound, `no event that still counts meets all those conditions; "viewtally query --by agent,day" and "viewtally readings" show what there is`)
	}
	retraction := api.Retraction{
		Created: time.Now().UTC().Truncate(time.Second), Reason: request.Reason, Agent: request.Agent, Video: request.Video,
		Device: request.Device, Metric: request.Metric, Events: events.Len(), Segments: segments,
	}
	retraction.From, retraction.To = period.Ends()
	change, err := h.correct(ctx, trial, settings.RetractionRecords(retraction, events), request.Yes)
	if change.Retraction = &retraction; change.Applied {
		retraction.ID = uint64(len(h.settings.Current().Retractions))
	}
	return change, err
}

func (h *hub) listRetractions(context.Context, api.Empty) (api.Retractions, error) {
	return api.Retractions{Retractions: append([]api.Retraction{}, h.settings.Current().Retractions...)}, nil
}

func (h *hub) undoRetraction(ctx context.Context, request api.UndoRequest) (api.Change, error) {
	record := settings.Record{Undo: &settings.Undo{ID: request.ID, Time: time.Now().UTC().Truncate(time.Second)}}
	next, err := h.settings.Current().With(record)
	if err != nil {
		return api.Change{}, api.Errorf(http.StatusNotFound, "%v", err)
	}
	trial, _, err := h.newTrial(ctx, 0)
	if err != nil {
		return api.Change{}, err
	}
	defer trial.Close()
	change, err := h.correct(ctx, trial, []settings.Record{record}, true)
	change.Retraction = &next.Retractions[request.ID-1]
	return change, err
}

// newTrial seals what has been received, and counts that many segments of it, or all.
func (h *hub) newTrial(ctx context.Context, segments uint64) (*correct.Trial, uint64, error) {
	if err := h.dataset.Seal(ctx); err != nil {
		return nil, 0, err
	}
	all := h.dataset.Snapshot(nil)
	sealed := all.Sealed(cmp.Or(segments, all.Segments))
	trial, err := correct.NewTrial(ctx, sealed, h.settings.Current(), h.generations.ScratchPath())
	return trial, sealed.Segments, err
}

// correct says what some records would change and, if told to, stores them and recounts.
func (h *hub) correct(ctx context.Context, trial *correct.Trial, records []settings.Record, apply bool) (api.Change, error) {
	change, err := trial.Compare(ctx, records)
	if err != nil || !apply {
		return change, err
	}
	s, err := h.settings.Change(ctx, func(*settings.Settings) ([]settings.Record, error) { return records, nil })
	if err != nil {
		return change, err
	}
	made, err := h.recount(ctx)
	change.Applied, change.Generation, change.Rules = true, made.Number, s.RulesVersion
	return change, err
}
