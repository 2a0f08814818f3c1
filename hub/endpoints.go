package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/jetstream"
)

// endpoints lists all that a hub answers. Who may ask is up to the server, by subject.
func (h *hub) endpoints() []service.Endpoint {
	q := newQuestions(h)
	return []service.Endpoint{
		{Subject: api.TopSubject, Handle: q.top, Ready: q.sameTop},
		{Subject: api.VideoSubject, Handle: service.JSON(q.video)},
		{Subject: api.QuerySubject, Handle: q.query},
		{Subject: api.StatusSubject, Handle: service.JSON(h.status)},

		{Subject: jetstream.HeartbeatPrefix + "*", Handle: h.handleHeartbeat},

		{Subject: api.AdminQuerySubject, Handle: q.query},
		{Subject: api.BatchRunSubject, Handle: service.JSON(inTurn(h, h.runBatch))},
		{Subject: api.BatchRollbackSubject, Handle: service.JSON(inTurn(h, h.rollback))},
		{Subject: api.BatchResumeSubject, Handle: service.JSON(inTurn(h, h.runBatch))},
		{Subject: api.InviteSubject, Handle: service.JSON(h.invite)},
		{Subject: api.InviteListSubject, Handle: service.JSON(h.listMembers)},
		{Subject: api.RevokeSubject, Handle: service.JSON(h.revoke)},
		{Subject: api.TrackSubject, Handle: service.JSON(inTurn(h, h.track))},
		{Subject: api.UntrackSubject, Handle: service.JSON(inTurn(h, h.untrack))},
		{Subject: api.RulesShowSubject, Handle: service.JSON(h.showRules)},
		{Subject: api.RulesSetSubject, Handle: service.JSON(inTurn(h, h.setRules))},
		{Subject: api.RetractSubject, Handle: service.JSON(inTurn(h, h.retract))},
		{Subject: api.RetractListSubject, Handle: service.JSON(h.listRetractions)},
		{Subject: api.RetractUndoSubject, Handle: service.JSON(inTurn(h, h.undoRetraction))},
		{Subject: api.SourceSubject, Handle: service.JSON(h.findSource)},
		{Subject: api.SealSubject, Handle: service.JSON(h.seal)},
		{Subject: api.ReadSubject, Handle: h.read},
	}
}

func (h *hub) handleHeartbeat(ctx context.Context, subject string, body []byte) ([]byte, error) {
	// Unknown fields are let through, since an agent may be newer than its hub.
	var beat jetstream.Heartbeat
	if err := json.Unmarshal(body, &beat); err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "not a heartbeat: %v", err)
	}
	receipt, err := h.heartbeat(ctx, jetstream.AgentOf(subject), beat)
	if err != nil {
		return nil, err
	}
	return json.Marshal(receipt)
}

// seal moves all that was received into segments, so that read can hand it out.
func (h *hub) seal(ctx context.Context, _ api.Empty) (api.Holdings, error) {
	if err := h.catchUp(ctx); err != nil {
		return api.Holdings{}, err
	}
	if err := h.dataset.Seal(ctx); err != nil {
		return api.Holdings{}, err
	}
	stats := h.dataset.Stats()
	return api.Holdings{Segments: stats.Segments, Lost: stats.Lost, Events: stats.SealedEvents, Settings: h.settings.Current().Sequence}, nil
}

func (h *hub) read(ctx context.Context, _ string, body []byte) ([]byte, error) {
	request, err := service.Decode[api.ReadRequest](body)
	switch {
	case err != nil:
		return nil, err
	case request.Segment > 0 && request.Segment <= h.dataset.Stats().Segments:
		return h.dataset.Read(ctx, request.Segment, new(bytes.Buffer))
	case request.Setting > 0 && request.Setting <= h.settings.Current().Sequence:
		return h.settings.Read(ctx, request.Setting)
	}
	return nil, api.Errorf(http.StatusNotFound, "no such record; %s says how many there are", api.SealSubject)
}
