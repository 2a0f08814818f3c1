package hub

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/jetstream"
)

// receiptWait is how long a heartbeat may wait for the hub to read the stream to its end.
const receiptWait = 500 * time.Millisecond

// heartbeat takes an agent's report, and says what has become of what it sent.
func (h *hub) heartbeat(ctx context.Context, agent string, beat jetstream.Heartbeat) (jetstream.Receipt, error) {
	if err := jetstream.CheckName(agent); err != nil {
		return jetstream.Receipt{}, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	if len(beat.Sent) > jetstream.MaxExtents {
		return jetstream.Receipt{}, api.Errorf(http.StatusBadRequest, "the heartbeat asks about %d extents, and may ask about %d", len(beat.Sent), jetstream.MaxExtents)
	}
	if beat.Report != nil {
		if err := h.fleet.Hear(ctx, agent, *beat.Report, time.Now()); err != nil {
			h.Logger.Warn("cannot store an agent's state", "error", err)
		}
	}
	came, fates := time.Now(), h.fates(agent, beat, jetstream.Pending)
	if slices.Contains(fates, jetstream.Pending) {
		ctx, cancel := context.WithTimeout(ctx, receiptWait)
		defer cancel()
		if h.catchUp(ctx) == nil {
			fates = h.fates(agent, beat, jetstream.Missing)
		}
	}
	h.noteReceipt(agent, beat, fates, came)
	return jetstream.Receipt{Fates: fates}, nil
}

func (h *hub) fates(agent string, beat jetstream.Heartbeat, absent jetstream.Fate) []jetstream.Fate {
	fates := slices.Repeat([]jetstream.Fate{absent}, len(beat.Sent))
	if len(fates) == 0 || !h.current().replayed {
		return fates
	}
	received, sealed := h.dataset.Holdings(agent, beat.Sent)
	for i, extent := range beat.Sent {
		if sealed[i] >= extent.Count {
			fates[i] = jetstream.Sealed
		} else if received[i] >= extent.Count {
			fates[i] = jetstream.Received
		}
	}
	return fates
}

// findSource says whether a log's content has come before, under another identity.
func (h *hub) findSource(ctx context.Context, request api.SourceRequest) (known api.KnownSource, err error) {
	if err := h.catchUp(ctx); err != nil {
		return known, err
	}
	origins := h.dataset.Origins()
	i := slices.IndexFunc(origins, func(o master.Origin) bool { return o.Source.SameContent(request.Source) })
	if i < 0 || slices.Contains(origins, master.Origin(request)) {
		return known, nil
	}
	known.Agent = origins[i].Agent
	for _, agent := range h.fleet.Agents(time.Now()) {
		if agent.Name == known.Agent {
			known.Logs = agent.Logs
		}
	}
	return known, nil
}
