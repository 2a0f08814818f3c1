package master

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

const (
	day = 24 * time.Hour
	// KeepIntake is how long a message stays in the intake stream after its events are sealed.
	KeepIntake = 7 * day
)

// Trim drops the intake messages whose events were sealed before a time. Both
// copies of the first verified segments must just have been found whole.
func (d *Dataset) Trim(ctx context.Context, verified uint64, before time.Time) error {
	state, err := d.streams.State(ctx, d.streams.Intake)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.gaps()) > 0 || d.stats.Behind {
		return nil // the stream may be all that is left of something
	}
	for _, s := range slices.Backward(d.seals[:verified]) {
		if s.time.IsZero() || !s.time.Before(before) {
			continue
		}
		at := s.intake
		if same, err := d.stillHas(ctx, state, at); !same || at.Sequence <= state.FirstSeq || at.Sequence > d.sealedAt().Sequence {
			return err
		}
		return d.purge(ctx, at.Sequence) // which stays, as the proof of the checkpoint
	}
	return nil
}

func (d *Dataset) purge(ctx context.Context, keep uint64) error {
	if err := d.streams.Intake.Purge(ctx, natsjs.WithPurgeSequence(keep)); err != nil {
		return fmt.Errorf("trim the intake stream: %w", err)
	}
	return nil
}

// VerifyIntake has the server check each message of the intake stream. It
// returns how many there should be, and the sequences that cannot be read.
func (d *Dataset) VerifyIntake(ctx context.Context) (messages uint64, missing []uint64, err error) {
	state, err := d.streams.State(ctx, d.streams.Intake)
	for sequence := max(state.FirstSeq, 1); sequence <= state.LastSeq && err == nil; sequence++ {
		messages++
		if _, err = d.streams.Intake.GetMsg(ctx, sequence); errors.Is(err, natsjs.ErrMsgNotFound) {
			missing, err = append(missing, sequence), nil
		} else if hasBadHeaders(err) {
			err = nil
		}
	}
	return messages, missing, err
}

// DropIntake drops the intake messages that are sealed, and reports whether a damaged
// one was among them. Both copies of every segment must just have been found whole.
//
// It drops all that it can, since the server keeps a damaged message until its
// whole block goes, and at its next start cuts the block short there.
func (d *Dataset) DropIntake(ctx context.Context, damaged uint64) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sealSoon = d.sealSoon || d.covered() != d.sealedAt()
	if err := d.seal(ctx); err != nil || d.stats.Behind || damaged > d.covered().Sequence {
		return false, err
	}
	return true, d.purge(ctx, d.covered().Sequence+1)
}

// Growth returns the bytes that a day has lately added to the streams and the segments' files.
func (d *Dataset) Growth(intake natsjs.StreamState, now time.Time) (bytesPerDay float64) {
	stats := d.Stats()
	var recent int64
	since := now
	for _, s := range stats.seals {
		if !s.time.IsZero() && s.time.Before(since) {
			since = s.time
		}
		if now.Sub(s.time) < KeepIntake {
			recent += s.bytes
		}
	}
	// A first day is not scaled up, since it often holds an import of years.
	days := func(from time.Time) float64 { return float64(min(max(now.Sub(from), day), KeepIntake)) / float64(day) }
	bytesPerDay = 2 * float64(recent) / days(since)
	if intake.Msgs > 0 && now.Sub(intake.FirstTime) < KeepIntake { // after that, as much is trimmed as comes
		bytesPerDay += float64(intake.Bytes) / days(intake.FirstTime)
	}
	return bytesPerDay
}
