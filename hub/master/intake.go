package master

import (
	"cmp"
	"context"
	"errors"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// Larger pulls overrun the connection, and one below a message's size spins.
	pullBytes = 4 << 20
	// Told only bytes, the library makes room for a million messages, which every garbage collection scans.
	pullMessages = 1024
	// idleCheck is how often a quiet stream is compared with what has been read of it.
	idleCheck   = 500 * time.Millisecond
	followRetry = 250 * time.Millisecond
	// consumerLife is how long a consumer outlives a hub that could not delete it.
	consumerLife = time.Minute
)

// errAstray means that the consumer can no longer be relied on to give the next message.
var errAstray = errors.New("the consumer has lost its place")

// Follow reads the intake stream until ctx ends. It outlasts any failure of the stream.
func (d *Dataset) Follow(ctx context.Context) error {
	for failing := false; ; {
		err := d.consume(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errAstray) {
			failing = false
			continue
		}
		d.mu.Lock()
		if !failing || d.stats.following {
			d.log.Warn("cannot read the intake stream; trying again", "error", err)
		}
		failing, d.stats.Behind, d.stats.following = true, true, false
		d.announce()
		d.mu.Unlock()
		wait.For(ctx, followRetry)
	}
}

// consume reads through one consumer, for as long as that can be trusted.
func (d *Dataset) consume(ctx context.Context) error {
	start, seen, err := d.resume(ctx)
	if err != nil {
		return err
	}
	// Not an ordered consumer, which the library replaces after an outage in which sequences may have been reused.
	consumer, err := d.streams.Intake.CreateConsumer(ctx, natsjs.ConsumerConfig{
		DeliverPolicy: natsjs.DeliverByStartSequencePolicy, OptStartSeq: start, AckPolicy: natsjs.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: consumerLife,
	})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = d.streams.Intake.DeleteConsumer(ctx, consumer.CachedInfo().Name) // or else it expires
	}()
	messages, err := consumer.Messages(natsjs.PullMaxMessagesWithBytesLimit(pullMessages, pullBytes))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for delivered := uint64(0); err == nil; {
		untilIdle, cancel := context.WithTimeout(ctx, idleCheck)
		var message natsjs.Msg
		message, err = messages.Next(natsjs.NextContext(untilIdle))
		if cancel(); err == nil {
			delivered++
			if err = d.receive(ctx, delivered, message); d.leads != nil {
				d.awaitSealer(ctx)
			}
		} else if errors.Is(err, context.DeadlineExceeded) {
			seen, err = d.idle(ctx, seen)
		}
	}
	return err
}

// idle seals a tail that is due, and checks that the stream is as quiet as the
// consumer says. It takes and returns the time of the last message checked.
func (d *Dataset) idle(ctx context.Context, seen time.Time) (time.Time, error) {
	state, err := d.streams.State(ctx, d.streams.Intake)
	if err != nil {
		return seen, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sealIfDue(ctx)
	if d.reread || d.stats.Behind || state.LastSeq != d.read.Sequence {
		return seen, errAstray
	}
	if !state.LastTime.Equal(seen) {
		if same, err := d.stillHas(ctx, state, d.read); !same {
			return seen, cmp.Or(err, errAstray)
		}
	}
	return state.LastTime, nil
}

// receive takes the message that should be the consumer's n'th.
func (d *Dataset) receive(ctx context.Context, n uint64, message natsjs.Msg) error {
	metadata, err := message.Metadata()
	if err != nil {
		return err
	}
	d.receiving.Store(true)
	defer d.receiving.Store(false)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reread || metadata.Sequence.Consumer != n || metadata.Sequence.Stream <= d.read.Sequence || d.mayBeSkipping(metadata.Sequence.Stream) {
		d.stats.Behind = true
		d.announce()
		return errAstray
	}
	d.skipTo(metadata.Sequence.Stream)

	agent, batch, stored := jetstream.AgentOf(message.Subject()), &d.scratch, message.Data()
	if err := batch.Decode(stored); err != nil {
		d.passOver(agent, metadata, err)
	} else {
		batch.SetAgent(agent)
		sent := batch.Len()
		if d.copies.Admit(batch, &d.all) {
			// The journal keeps the verdicts, so that a restart does not make them again.
			if judged := batch.Encode(nil); readable(judged) {
				stored = judged
			}
		}
		added := d.passOn(batch)
		if metadata.Sequence.Stream > d.adoptedTo {
			d.stats.Repeats += int64(sent - added)
		}
	}
	d.read = Checkpoint{metadata.Sequence.Stream, envelope.Checksum(message.Data())}
	if batch.Len() > 0 {
		d.addToTail(batch)
		d.record(agent, stored)
		d.reach(metadata.NumPending == 0)
	} else {
		d.advance(metadata.NumPending == 0)
	}
	d.announce()
	d.receiving.Store(false)
	d.sealIfDue(ctx)
	return nil
}

// passOver notes a message that cannot be decoded.
func (d *Dataset) passOver(agent string, metadata *natsjs.MsgMetadata, cause error) {
	if !errors.Is(cause, envelope.ErrNewer) || !metadata.Timestamp.After(d.accepted.Until) {
		if d.stats.Junk++; d.stats.Junk == 1 {
			d.log.Warn("skipping a message that is not a batch of events", "agent", agent, "sequence", metadata.Sequence.Stream, "error", cause)
		}
		return
	}
	if d.held == nil {
		d.held, d.newer = new(d.read), map[string]Gap{}
	}
	gap, known := d.newer[agent]
	if !known {
		d.log.Error("keeping a batch for a later version of the hub", "agent", agent, "error", cause)
		gap = Gap{Cause: Newer, Agent: agent, From: metadata.Timestamp}
	}
	gap.To = metadata.Timestamp
	d.newer[agent] = gap
}

// CatchUp returns once every message that the intake stream holds now has been read.
func (d *Dataset) CatchUp(ctx context.Context) error {
	for {
		state, err := d.streams.State(ctx, d.streams.Intake)
		if err != nil {
			return err
		}
		// The stream may shrink meanwhile, so it is asked again now and then.
		for stats, again := d.Stats(), time.After(2*idleCheck); again != nil; stats = d.Stats() {
			if stats.following && stats.ReadSequence >= state.LastSeq {
				return nil
			}
			select {
			case <-stats.changed:
			case <-again:
				again = nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}
