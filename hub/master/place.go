package master

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
)

// reading is a Dataset's place in the intake stream.
type reading struct {
	read Checkpoint // the last message taken
	// trusted is the sequence up to which a missing message is no news: the dataset has had its events.
	trusted uint64
	reread  bool // whether to start again from the first message
	// held is the checkpoint before the first message in a newer format. Segments
	// claim no more than that, so such a message is never trimmed, and is read again at each start.
	held  *Checkpoint
	newer map[string]Gap // by agent
}

// covered returns the last message whose events, and all before, are in the dataset.
func (r *reading) covered() Checkpoint { return *cmp.Or(r.held, &r.read) }

// resume returns the sequence to read next, and the time of the stream's last
// message. It goes back to the first unless the stream still has the very
// message that was read last, and passes over any that cannot be read.
func (d *Dataset) resume(ctx context.Context) (start uint64, last time.Time, err error) {
	state, err := d.streams.State(ctx, d.streams.Intake)
	if err != nil {
		return 0, last, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	same, err := d.stillHas(ctx, state, d.read)
	if err != nil {
		return 0, last, err
	}
	defer d.announce()
	d.stats.Behind, d.stats.following = true, false
	if !same {
		d.log.Warn("the intake stream has lost its tail; reading what is left of it again", "read", d.read.Sequence, "last", state.LastSeq)
		d.noteUnread()
	}
	if d.sealedAt() != d.read {
		// If that is gone, the journal alone knows the hub's place, and may be the tail's only copy.
		sealed, err := d.stillHas(ctx, state, d.sealedAt())
		d.sealSoon = d.sealSoon || !sealed && err == nil
	}
	d.sealSoon = d.sealSoon || !same
	if !same || d.reread {
		d.reading = reading{trusted: min(max(d.trusted, d.read.Sequence), state.LastSeq)}
	}
	for start = max(d.read.Sequence+1, state.FirstSeq); start <= state.LastSeq; start++ {
		if message, err := d.streams.Intake.GetMsg(ctx, start); err == nil && len(message.Data) > 0 || hasBadHeaders(err) {
			break
		} else if err == nil {
			// With a Status header, the library would take it for the server's word and never deliver it.
			d.skipTo(start)
			d.read = Checkpoint{start, envelope.Checksum(nil)}
			d.stats.Junk++
		} else if !errors.Is(err, natsjs.ErrMsgNotFound) {
			return 0, last, err
		}
	}
	d.skipTo(start)
	d.stats.following = true
	d.advance(start > state.LastSeq)
	return start, state.LastTime, nil
}

// stillHas reports whether reading on from a checkpoint would miss nothing that the stream holds.
func (d *Dataset) stillHas(ctx context.Context, state natsjs.StreamState, at Checkpoint) (bool, error) {
	if at.Sequence == 0 {
		return true, nil
	}
	message, err := d.streams.Intake.GetMsg(ctx, at.Sequence)
	if errors.Is(err, natsjs.ErrMsgNotFound) {
		return at.Sequence <= state.LastSeq && (at.Checksum == 0 || at.Sequence+1 == state.FirstSeq), nil
	}
	if hasBadHeaders(err) {
		return true, nil
	}
	return err == nil && envelope.Checksum(message.Data) == at.Checksum, err
}

// hasBadHeaders reports whether a message is there, but only a consumer will hand
// it over. The server stores whatever a sender calls headers.
func hasBadHeaders(err error) bool { return errors.Is(err, nats.ErrBadHeaderMsg) }

// skipTo passes over the missing messages before a sequence.
func (d *Dataset) skipTo(sequence uint64) {
	if sequence <= d.read.Sequence+1 {
		return
	}
	if first := max(d.read.Sequence, d.trusted) + 1; first < sequence {
		d.log.Warn("messages are missing from the intake stream", "from", first, "to", sequence-1)
		d.noteUnread()
	}
	d.read = Checkpoint{Sequence: sequence - 1}
}

// advance notes whether the end of the stream has been reached by a message that added no events.
func (d *Dataset) advance(atEnd bool) {
	if atEnd && d.tail.Len() == 0 {
		d.restartJournal(nil)
	} else if atEnd {
		d.record("", nil)
	}
	d.reach(atEnd)
}

func (d *Dataset) reach(atEnd bool) {
	wasBehind := d.stats.Behind
	if d.stats.Behind = !atEnd; atEnd && wasBehind {
		d.journal.doubtful = false
		d.noteAwaited()
	}
}
