package hub

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/internal/text"
)

// care is what the hub remembers between rounds of tend.
type care struct{}

// tend does the chores that keep the stored data in order, until ctx ends.
func (h *hub) tend(ctx context.Context) error {
	for sleep(ctx, fleet.SilentAfter) {
		if err := h.fleet.Save(ctx, false); err != nil && ctx.Err() == nil {
			h.Logger.Warn("cannot store the agents' states", "error", err)
		}
	}
	return ctx.Err()
}

// careEndpoints are those that look after the stored data.
func (h *hub) careEndpoints() []service.Endpoint {
	return []service.Endpoint{
		{Subject: api.SealSubject, Handle: service.JSON(h.seal)},
		{Subject: api.ReadSubject, Handle: h.read},
	}
}

// gapWarnings say which events are known to be missing. While there is one, no reply is exact.
func gapWarnings(stats *master.Stats, generation uint64) (warnings []string) {
	if len(stats.Lost) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s of the master dataset, from number %d, cannot be read from either copy; import the logs of that time again",
			text.Plural(int64(len(stats.Lost)), "segment"), stats.Lost[0]))
	}
	if stats.Awaited > 0 && !stats.Behind {
		warnings = append(warnings, fmt.Sprintf("the intake stream has lost %s that generation %d counts; the agents will send them again",
			text.Plural(stats.Awaited, "event"), generation))
	}
	return warnings
}

// streamStatus describes the stored data, and what is wrong with it besides gaps.
func (h *hub) streamStatus(ctx context.Context) (status api.StreamStatus, problems []api.Alert, err error) {
	intake, err := h.streams.State(ctx, h.streams.Intake)
	if err != nil {
		return status, nil, err
	}
	stats := h.dataset.Stats()
	if stats.SealError != nil {
		problems = append(problems, api.Alert{Kind: api.StoreFilling, Message: fmt.Sprintf("events cannot be sealed (%v); make room on the hub's disk", stats.SealError)})
	}
	return api.StreamStatus{
		LastSequence: intake.LastSeq, ReadSequence: stats.ReadSequence, IntakeBytes: int64(intake.Bytes),
		Events: stats.Events, SealedEvents: stats.SealedEvents, Segments: int64(stats.Segments), SegmentBytes: stats.SegmentBytes,
		Repeats: stats.Repeats, Junk: stats.Junk,
	}, problems, nil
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
