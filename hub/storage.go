package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"syscall"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// leastRoom is the free space below which a disk counts as full: enough for a
	// segment twice over and the batches behind it.
	leastRoom = 4 << 20
	// stallPause spaces the tries when free space does not explain a failure, as under a quota.
	stallPause = 3 * time.Second
	// fillingDays is how long before the disk is full that status warns.
	fillingDays = 7
)

// freeBytes returns the room on the data folder's disk.
func (h *hub) freeBytes() (int64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(h.Data, &disk); err != nil {
		return 0, fmt.Errorf("ask about the disk of %s: %w", h.Data, err)
	}
	return int64(float64(disk.Bavail) * float64(disk.Bsize)), nil // their types differ by system
}

// resumeWriting reopens the streams, if a write has failed and there is room again.
func (h *hub) resumeWriting(ctx context.Context) error {
	stalled := h.server.Stalled()
	if stalled == nil {
		return nil
	}
	if free, err := h.freeBytes(); err != nil || free < leastRoom {
		h.care.wasFull = true
		return errors.Join(stalled, err)
	}
	if !h.care.wasFull && !wait.For(ctx, stallPause) {
		return ctx.Err()
	}
	h.care.wasFull = false
	h.Logger.Warn("reopening the streams after a failed write", "error", stalled)
	if err := h.server.Reopen(); err != nil {
		return err
	}
	// The server does not answer a publish that it failed to write, and an agent would wait long.
	for _, member := range h.settings.Current().Members {
		if member.Role == jetstream.Agent {
			_ = h.disconnect(member) // that only saves time
		}
	}
	return errors.Join(h.mend(ctx), h.streams.Bucket.Mend(ctx))
}

// streamStatus describes the stored data, and what is wrong with it besides gaps.
// It leaves out what it cannot learn, since that is when status is needed most.
func (h *hub) streamStatus(ctx context.Context) (status api.StreamStatus, problems []api.Alert, err error) {
	problem := func(kind, format string, args ...any) {
		problems = append(problems, api.Alert{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	intake, unanswered := h.streams.State(brief, h.streams.Intake)
	stats := h.dataset.Stats()
	status = api.StreamStatus{
		LastSequence: max(intake.LastSeq, stats.ReadSequence), ReadSequence: stats.ReadSequence, IntakeBytes: int64(intake.Bytes), Consumers: intake.Consumers,
		Events: stats.Events, SealedEvents: stats.SealedEvents, Segments: int64(stats.Segments), SegmentBytes: stats.SegmentBytes,
		Gaps: describeGaps(stats), BytesPerDay: int64(h.dataset.Growth(intake, time.Now())), Repeats: stats.Repeats, Junk: stats.Junk,
	}
	if status.FreeBytes, err = h.freeBytes(); err != nil {
		return status, nil, err
	}
	if status.BytesPerDay > 0 {
		status.DaysUntilFull = new(math.Round(10*float64(status.FreeBytes)/float64(status.BytesPerDay)) / 10)
	}

	switch failure := cmp.Or(h.server.Stalled(), stats.SealError, unanswered); {
	case status.FreeBytes < leastRoom:
		problem(api.StoreFilling, "the disk of %s is full (%s free), so new events wait at the agents; make room, and the hub goes on by itself", h.Data, text.Bytes(status.FreeBytes))
	case failure != nil:
		problem(api.StoreFilling, "the hub cannot store events (%v), so they wait at the agents; check the disk and limits of JetStream", failure)
	case status.DaysUntilFull != nil && *status.DaysUntilFull < fillingDays:
		problem(api.StoreFilling, "the disk of %s will be full in %.1f days, at %s a day; make room", h.Data, *status.DaysUntilFull, text.Bytes(status.BytesPerDay))
	}
	if damage := h.care.unmended.Load(); damage != nil {
		problem(api.DataDamaged, `%s: %s; run "viewtally verify --repair"`, damage.What, damage.Problem)
	}
	return status, problems, ctx.Err()
}
