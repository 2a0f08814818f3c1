package master

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/viewtally/viewtally/jetstream/streams"
)

// sealerPatience is how long a hub with a full tail waits for the leading hub's
// segment. It outlasts a change of leader. After that it seals, which is always safe.
const sealerPatience = 15 * time.Second

// sharing is what a Dataset needs only if other hubs share its streams.
type sharing struct {
	leads func() bool
	// adoptedTo is how far others' segments cover the intake stream. Up to there, known events are no repeats.
	adoptedTo uint64
	// jumpedTo is the last sequence that a consumer went to by passing over others.
	jumpedTo uint64

	adopting sync.Mutex
	listed   uint64 // the last segment whose inventory is in the folder; guarded by adopting
}

// leavesSealing reports whether a tail that is due is another hub's to seal.
func (d *Dataset) leavesSealing() bool {
	return d.leads != nil && !d.leads() && time.Since(d.tailSince) < 2*SealAfter
}

// mayBeSkipping reports whether a message comes out of turn from a consumer
// whose replica may lack what the leader has. Resuming asks the leader.
func (d *Dataset) mayBeSkipping(sequence uint64) bool {
	if d.leads == nil || sequence == d.read.Sequence+1 {
		return false
	}
	if d.jumpedTo != sequence {
		d.log.Warn("a replica passed over messages of the intake stream; asking again", "from", d.read.Sequence+1, "to", sequence-1)
	}
	d.jumpedTo = sequence
	return true
}

func (d *Dataset) noteAdopted(segment Segment) {
	if d.leads == nil {
		return
	}
	d.adoptedTo, d.stats.SealError = segment.Intake.Sequence, nil
	// What is left of the tail is either newer than the segment, or is known to this hub alone.
	if segment.Intake.Sequence < d.read.Sequence {
		d.tailSince = time.Now()
	}
}

// Adopt takes in the segments that other hubs have sealed, and their inventories.
func (d *Dataset) Adopt(ctx context.Context) error {
	d.adopting.Lock()
	defer d.adopting.Unlock()
	for more := true; more; {
		var err error
		if more, err = d.adoptOne(ctx); err != nil {
			return err
		}
	}
	for last := d.Stats().Segments; d.listed < last; d.listed++ {
		_, err := d.ledger.Read(ctx, d.listed+1, new(bytes.Buffer))
		switch {
		case err == nil:
		case !errors.Is(err, streams.ErrNoCopy):
			return err
		case d.listed+1 == last && !d.leads():
			return nil // it follows its segment by a moment
		default:
			d.Relist(ctx, d.listed+1)
		}
	}
	return nil
}

// adoptOne reports whether there was a next segment. No event waits while it asks.
func (d *Dataset) adoptOne(ctx context.Context) (bool, error) {
	number := d.Stats().Segments + 1
	data, err := d.segments.Fetch(ctx, number)
	if errors.Is(err, streams.ErrNoCopy) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.announce()
	if number != d.count()+1 {
		return true, nil
	}
	return true, d.adopt(number, data)
}

// awaitSealer keeps a hub from reading ahead of the one that seals, so that its tail stays small.
func (d *Dataset) awaitSealer(ctx context.Context) {
	full := func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.full()
	}
	for since, pause := time.Now(), time.Millisecond; !d.leads() && full() && ctx.Err() == nil; pause = min(2*pause, followRetry) {
		if time.Since(since) > sealerPatience {
			_ = d.Seal(ctx) // a failure shows in Stats
			return
		}
		if adopted, err := d.adoptOne(ctx); !adopted || err != nil {
			time.Sleep(pause)
		}
	}
}

// Anchor seals now if the last segment's checkpoint is not in the intake stream,
// as after a restore. A hub that joined before would take that for a loss.
func (d *Dataset) Anchor(ctx context.Context) error {
	if err := d.CatchUp(ctx); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.sealSoon {
		return nil
	}
	return d.seal(ctx)
}
