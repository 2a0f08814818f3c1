package batch

import (
	"context"
	"sync/atomic"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/internal/event"
)

// Recount counts every event of a snapshot but those in retracted. It calls
// progress, from any goroutine, with the fraction read so far.
func Recount(ctx context.Context, snapshot *master.Snapshot, retracted *master.Identities, options Options, progress func(float64)) (*generation.Generation, error) {
	options.Stamp.Position, options.Stamp.Events = snapshot.Position(), snapshot.Events
	count := New(options)
	defer count.Close()
	if err := count.Read(ctx, snapshot, retracted, progress); err != nil {
		return nil, err
	}
	return count.Finish(ctx)
}

// Read adds the events of a snapshot, on all workers, as Recount does.
func (c *Count) Read(ctx context.Context, snapshot *master.Snapshot, retracted *master.Identities, progress func(float64)) error {
	var skip []event.Tag
	if retracted.Empty() {
		skip = []event.Tag{event.SourceTag, event.PositionTag}
	}
	var read atomic.Int64
	return snapshot.Scan(ctx, c.options.Workers, skip, func(worker int, batch *event.Batch) error {
		progress(float64(read.Add(int64(batch.Len()))) / float64(snapshot.Events))
		batch.Drop(retracted.Mask(batch))
		return c.Add(worker, batch)
	})
}
