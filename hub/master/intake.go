package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// Larger pulls overrun the connection, and one below a message's size spins.
	pullBytes = 4 << 20
	// idleCheck is how often a quiet stream gives the tail a chance to be sealed.
	idleCheck = time.Second
)

// Follow reads the intake stream from where the last segment left off, until
// ctx ends or the stream fails.
func (d *Dataset) Follow(ctx context.Context) error {
	messages, err := d.subscribe(ctx)
	for err == nil {
		var message natsjs.Msg
		if message, err = messages.Next(natsjs.NextMaxWait(idleCheck)); err == nil {
			err = d.receive(ctx, message)
		} else if errors.Is(err, nats.ErrTimeout) {
			d.mu.Lock()
			d.sealIfDue(ctx)
			d.mu.Unlock()
			err = ctx.Err()
		}
	}
	return fmt.Errorf("read the intake stream: %w", cmp.Or(ctx.Err(), err))
}

func (d *Dataset) subscribe(ctx context.Context) (natsjs.MessagesContext, error) {
	start, err := d.resume(ctx)
	if err != nil {
		return nil, err
	}
	consumer, err := d.streams.Intake.OrderedConsumer(ctx, natsjs.OrderedConsumerConfig{
		DeliverPolicy: natsjs.DeliverByStartSequencePolicy, OptStartSeq: start,
	})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	d.stats.Behind, d.stats.following = consumer.CachedInfo().NumPending > 0, true
	d.announce()
	d.mu.Unlock()
	messages, err := consumer.Messages(natsjs.PullMaxBytes(pullBytes))
	if err == nil {
		context.AfterFunc(ctx, messages.Stop)
	}
	return messages, err
}

// resume returns the sequence to read next: the first of all, unless the
// stream still has the very message that was read last.
func (d *Dataset) resume(ctx context.Context) (uint64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.read.Sequence > 0 {
		message, err := d.streams.Intake.GetMsg(ctx, d.read.Sequence)
		if err != nil && !errors.Is(err, natsjs.ErrMsgNotFound) {
			return 0, err
		}
		if err != nil || envelope.Checksum(message.Data) != d.read.Checksum {
			d.log.Warn("the intake stream has changed behind the last segment; reading all of it again", "sequence", d.read.Sequence)
			d.read = Checkpoint{}
			d.announce()
		}
	}
	return d.read.Sequence + 1, nil
}

func (d *Dataset) receive(ctx context.Context, message natsjs.Msg) error {
	metadata, err := message.Metadata()
	if err != nil {
		return err
	}
	d.receiving.Store(true)
	d.mu.Lock()
	defer d.mu.Unlock()

	batch := &d.scratch
	if err := batch.Decode(message.Data()); err != nil {
		if d.stats.Junk++; d.stats.Junk == 1 {
			d.log.Warn("skipping a message that is not a batch of events", "subject", message.Subject(), "sequence", metadata.Sequence.Stream, "error", err)
		}
	} else {
		batch.SetAgent(jetstream.AgentOf(message.Subject()))
		sent := batch.Len()
		d.admit(batch)
		d.stats.Repeats += int64(sent - batch.Len())
		if d.tail.Len() == 0 {
			d.tailSince = time.Now()
		}
		d.tail.Append(batch)
		d.unsealed.Add(batch)
	}
	d.read = Checkpoint{metadata.Sequence.Stream, envelope.Checksum(message.Data())}
	d.stats.Behind = metadata.NumPending > 0
	d.receiving.Store(false)
	d.announce()
	d.sealIfDue(ctx)
	return nil
}

// CatchUp returns once every message that the intake stream holds now has been read.
func (d *Dataset) CatchUp(ctx context.Context) error {
	state, err := d.streams.State(ctx, d.streams.Intake)
	if err != nil {
		return err
	}
	for stats := d.Stats(); stats.ReadSequence < state.LastSeq || !stats.following; stats = d.Stats() {
		select {
		case <-stats.changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(idleCheck / 4):
			// The last sequence may be that of a message which the stream has lost.
			_, err := d.streams.Intake.GetMsg(ctx, stats.ReadSequence+1, natsjs.WithGetMsgSubject(jetstream.EventsPrefix+"*"))
			if errors.Is(err, natsjs.ErrMsgNotFound) && stats.following {
				return nil
			}
		}
	}
	return nil
}
