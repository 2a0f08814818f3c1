package hub

import (
	"context"
	"fmt"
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
	if asked := max(len(beat.Sent), len(beat.Deliveries())); asked > jetstream.MaxExtents {
		return jetstream.Receipt{}, api.Errorf(http.StatusBadRequest,
			"the heartbeat asks about %d extents, and may ask about %d", asked, jetstream.MaxExtents)
	}
	if beat.Report != nil {
		if err := h.fleet.Hear(ctx, agent, *beat.Report, time.Now()); err != nil {
			h.Logger.Warn("cannot store an agent's state", "error", err)
		}
	}
	came := time.Now()
	receipt, short := h.receipt(agent, beat, false)
	// An edited log reuses positions that the hub holds, so an import, which has no report, could seem done too soon.
	if short || beat.Report == nil {
		ctx, cancel := context.WithTimeout(ctx, receiptWait)
		defer cancel()
		if h.catchUp(ctx) == nil {
			receipt, _ = h.receipt(agent, beat, true)
		}
	}
	h.noteReceipt(agent, beat, receipt, came)
	return receipt, nil
}

// receipt answers a heartbeat, and reports whether the hub lacks anything that it
// asks about. Until the hub has caught up with its stream, that proves nothing.
func (h *hub) receipt(agent string, beat jetstream.Heartbeat, caughtUp bool) (receipt jetstream.Receipt, short bool) {
	receipt.Epoch = fmt.Sprintf("%x.%d", h.started.UnixNano(), len(h.dataset.Stats().Lost))
	absent := jetstream.Pending
	if caughtUp {
		absent = jetstream.Missing
	}
	receipt.Fates = slices.Repeat([]jetstream.Fate{absent}, len(beat.Sent))
	deliveries := beat.Deliveries()
	extents := slices.Clone(beat.Sent)
	for _, delivery := range deliveries {
		extents = append(extents, delivery.Extent)
	}
	if len(extents) == 0 || !h.current().replayed {
		return receipt, len(extents) > 0
	}

	received, sealed := h.dataset.Holdings(agent, extents)
	for i, extent := range extents {
		short = short || received[i] < extent.Count
		switch {
		case i >= len(beat.Sent):
			receipt.Counts = append(receipt.Counts, jetstream.Count{Received: received[i], Sealed: sealed[i]})
		case sealed[i] >= extent.Count:
			receipt.Fates[i] = jetstream.Sealed
		case received[i] >= extent.Count:
			receipt.Fates[i] = jetstream.Received
		}
	}
	if short && !caughtUp {
		receipt.Counts = nil
	}
	return receipt, short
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
