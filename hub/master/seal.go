package master

import (
	"context"
	"errors"
	"time"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const (
	segmentEvents = 64_000
	segmentText   = 4 << 20
	// SealAfter is the longest that an event stays in the tail.
	SealAfter = 10 * time.Minute
	sealRetry = time.Second
	// segmentHeader is more than a segment adds to its batch.
	segmentHeader = 64
)

// Seal moves the whole tail into segments.
func (d *Dataset) Seal(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.seal(ctx)
}

// sealIfDue seals a tail that is full or old. A failure shows in Stats, and the
// events stay in the tail until it passes.
func (d *Dataset) sealIfDue(ctx context.Context) {
	old := d.tail.Len() > 0 && time.Since(d.tailSince) >= SealAfter
	if due := (d.full() || old) && !d.leavesSealing() || d.sealSoon && !d.stats.Behind; !due || time.Now().Before(d.retryAt) {
		return
	}
	failing := d.stats.SealError != nil
	if err := d.seal(ctx); err != nil && ctx.Err() == nil {
		if d.retryAt = time.Now().Add(sealRetry); !failing {
			d.log.Error("cannot seal a segment", "error", err)
		}
	}
}

func (d *Dataset) full() bool {
	return d.tail.Len() >= segmentEvents || d.tail.TextSize() >= segmentText || d.tail.Crowded()
}

func (d *Dataset) seal(ctx context.Context) (err error) {
	for err == nil && (d.tail.Len() > 0 || d.sealSoon) {
		// The number is taken if a publish that seemed to fail did not.
		if err = d.sealOne(ctx); streams.IsConflict(err) {
			err = d.adoptNext(ctx)
		}
	}
	d.stats.SealError = err
	d.announce()
	return err
}

// sealOne seals the tail, or as much of it as fits in one message.
func (d *Dataset) sealOne(ctx context.Context) error {
	batch := &d.scratch
	segment := Segment{Number: d.count() + 1, Intake: d.covered(), Sealed: time.Now()}
	d.tail.Build(batch)
	for rows := min(batch.Len(), event.MaxRows); ; rows /= 2 {
		if rows < batch.Len() {
			batch = firstRows(batch, rows)
			segment.Intake = d.sealedAt()
		}
		if segment.Batch = batch.Encode(segment.Batch[:0]); fits(segment.Batch) {
			break
		}
	}
	data := segment.encode()
	if err := d.segments.Append(ctx, segment.Number, data); err != nil {
		return err
	}
	d.noteSealed(segment, data, counting(batch))
	d.sealSoon = false
	if batch.Len() < d.tail.Len() {
		d.list(ctx, segment.Number, inventoryOf(batch, nil))
		d.trimTail(segment.Number, batch)
		return nil
	}
	d.list(ctx, segment.Number, inventoryOf(batch, &d.unsealed))
	d.copies.Seal(segment.Number)
	d.tail.Reset()
	d.unsealed = Identities{}
	d.restartJournal(nil)
	return nil
}

// fits reports whether an encoded batch can be published and read back.
func fits(batch []byte) bool {
	return len(batch) <= jetstream.MaxPayload-segmentHeader && readable(batch)
}

// readable guards against batches that were each within the decoder's limits, and are beyond them together.
func readable(batch []byte) bool { return new(event.Batch).Decode(batch, event.AllBut()...) == nil }

func firstRows(batch *event.Batch, rows int) *event.Batch {
	dropped := make([]bool, batch.Len())
	for row := rows; row < len(dropped); row++ {
		dropped[row] = true
	}
	return batch.Without(dropped)
}

// adoptNext takes the next segment from the stream, where this dataset did not know it to be.
func (d *Dataset) adoptNext(ctx context.Context) error {
	number := d.count() + 1
	data, err := d.segments.Fetch(ctx, number)
	if err != nil {
		return err
	}
	return d.adopt(number, data)
}

func (d *Dataset) adopt(number uint64, data []byte) error {
	var batch event.Batch
	segment, err := decodeInto(&batch, number, data)
	if err != nil {
		return errors.Join(errors.New("another hub sealed a segment that this one cannot read"), err)
	}
	d.noteSealed(segment, data, counting(&batch))
	d.trimTail(number, &batch)
	batch.Drop(d.all.Add(&batch))
	d.passOn(&batch)
	d.noteAdopted(segment)
	return nil
}

// trimTail takes a segment's events out of the tail. Its verdicts on repeats replace the tail's.
func (d *Dataset) trimTail(number uint64, sealed *event.Batch) {
	var gone Identities
	gone.Add(sealed)
	d.unsealed.Subtract(&gone)

	var rest event.Batch
	d.tail.Build(&rest)
	if change, differ := overrule(&rest, sealed); differ {
		d.stats.Events += change
		d.stats.Overruled = true
	}
	rest.Drop(gone.Mask(&rest))
	d.copies.AddSegment(number, sealed)
	d.copies.SetTail(&rest)
	d.tail.Reset()
	d.tail.Append(&rest)
	d.restartJournal(&rest)
}
