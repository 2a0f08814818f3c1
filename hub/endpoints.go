package hub

import (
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
	return append([]service.Endpoint{
		{Subject: api.TopSubject, Handle: q.top, Ready: q.sameTop},
		{Subject: api.VideoSubject, Handle: service.JSON(q.video)},
		{Subject: api.QuerySubject, Handle: q.query},
		{Subject: api.ReadingsSubject, Handle: q.readings},
		{Subject: api.StatusSubject, Handle: q.pagedStatus},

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
	}, h.careEndpoints()...)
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
