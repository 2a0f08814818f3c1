package master

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// Options say where a Dataset is kept and who hears of new events.
type Options struct {
	Streams *streams.Streams
	Dir     string // for the local segments
	Logger  *slog.Logger
	// Fresh is called with each batch of events never seen before, one call at
	// a time. The batch is reused afterwards.
	Fresh func(*event.Batch)
}

// A Dataset is a hub's hold on the master dataset. It is safe for concurrent
// use, once Load has returned.
type Dataset struct {
	archive
	fresh func(*event.Batch)

	mu        sync.Mutex
	all       Identities
	unsealed  Identities
	tail      event.Builder
	tailSince time.Time
	// counted holds the events that the last Replay's position has and this
	// dataset does not: after a restart, those of the tail. Fresh is spared them.
	counted   *Identities
	checksums []uint32   // of each segment; 0 for a lost one
	sealedAt  Checkpoint // that of the last segment
	read      Checkpoint // the last message taken from the intake stream
	scratch   event.Batch
	retryAt   time.Time // of a seal that failed
	stats     Stats

	published atomic.Pointer[Stats]
	receiving atomic.Bool
}

// Stats describe a Dataset.
type Stats struct {
	Events, SealedEvents int64
	Segments             uint64
	SegmentBytes         int64
	Lost                 []uint64 // segments of which no copy is left
	ReadSequence         uint64
	// Awaited is the number of events in the last Replay's position that have
	// not been received. Unless the dataset is behind, the stream has lost them.
	Awaited int64
	// Behind says that the intake stream is known to hold events which Fresh has not had.
	Behind    bool
	SealError error // why the tail could not be sealed, until it is

	// Since the start.
	Repeats int64 // events
	Junk    int64 // messages that are not batches

	following bool          // ReadSequence has been checked against the stream
	changed   chan struct{} // closed when there are newer Stats
}

// New returns a Dataset that has yet to Load.
func New(options Options) *Dataset {
	d := &Dataset{archive: archive{streams: options.Streams, dir: options.Dir, log: options.Logger}, fresh: options.Fresh}
	d.stats.Behind = true
	d.announce()
	return d
}

// Stats returns the latest figures, without waiting for any work in hand.
func (d *Dataset) Stats() *Stats { return d.published.Load() }

// Receiving reports whether a message is in hand that Stats do not reflect yet.
func (d *Dataset) Receiving() bool { return d.receiving.Load() }

func (d *Dataset) announce() {
	stats := d.stats
	stats.Segments, stats.ReadSequence, stats.changed = uint64(len(d.checksums)), d.read.Sequence, make(chan struct{})
	if old := d.published.Swap(&stats); old != nil {
		close(old.changed)
	}
}

// Load reads the identities of every segment, and restores a copy that is
// missing from either the stream or the folder.
func (d *Dataset) Load(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	last, published, err := d.last(ctx)
	if err != nil {
		return err
	}
	var buffer bytes.Buffer
	for number := uint64(1); number <= last && ctx.Err() == nil; number++ {
		data, err := d.Read(ctx, number, &buffer)
		if errors.Is(err, ErrNoSegment) {
			d.log.Error("a segment of the master dataset is lost", "segment", number)
			d.checksums, d.stats.Lost = append(d.checksums, 0), append(d.stats.Lost, number)
			continue
		}
		if err != nil {
			return err
		}
		if !published[number] {
			d.log.Warn("publishing again a segment that the master stream lost", "segment", number, "error", d.publish(ctx, number, data))
		}
		segment, err := decodeInto(&d.scratch, number, data, event.AllBut(event.AgentTag, event.SourceTag, event.PositionTag)...)
		if err != nil {
			return err
		}
		d.all.Add(&d.scratch)
		d.stats.Events += int64(d.scratch.Len())
		d.noteSealed(segment, data, d.scratch.Len())
	}
	d.read = d.sealedAt
	d.announce()
	return ctx.Err()
}

func (d *Dataset) noteSealed(segment Segment, data []byte, events int) {
	d.checksums, d.sealedAt = append(d.checksums, envelope.Checksum(data)), segment.Intake
	d.stats.SealedEvents += int64(events)
	d.stats.SegmentBytes += int64(len(data))
}

// admit drops a batch's repeats, and passes on the events that are new.
func (d *Dataset) admit(batch *event.Batch) {
	batch.Drop(d.all.Add(batch))
	d.stats.Events += int64(batch.Len())
	if counted := d.counted.Mask(batch); counted != nil {
		rest := batch.Without(counted)
		d.stats.Awaited -= int64(batch.Len() - rest.Len())
		batch = rest
	}
	if batch.Len() > 0 {
		d.fresh(batch)
	}
}

// Snapshot returns the dataset as it is now. It calls during, if not nil, while
// Fresh has had exactly the snapshot's events.
func (d *Dataset) Snapshot(during func()) *Snapshot {
	d.mu.Lock()
	defer d.mu.Unlock()
	if during != nil {
		during()
	}
	s := d.sealed()
	if d.tail.Len() > 0 {
		s.Tail = new(event.Batch)
		d.tail.Build(s.Tail)
	}
	s.position = position{segments: s.Segments, checksum: d.checksumOf(s.Segments), tail: &d.unsealed}.encode()
	return s
}

func (d *Dataset) sealed() *Snapshot {
	return &Snapshot{Read: d.Read, Segments: uint64(len(d.checksums)), Lost: slices.Clip(d.stats.Lost), Events: d.stats.Events}
}

func (d *Dataset) checksumOf(number uint64) uint32 {
	if number == 0 || number > uint64(len(d.checksums)) {
		return 0
	}
	return d.checksums[number-1]
}

// ErrForeign means that a position is not one in this dataset.
var ErrForeign = errors.New("it was counted from segments that the master dataset does not have")

// Replay passes to feed every event received since a snapshot's position, and
// then calls done. No event is received between the two.
func (d *Dataset) Replay(ctx context.Context, since []byte, feed func(*event.Batch), done func()) error {
	from, err := decodePosition(since)
	if err != nil {
		return fmt.Errorf("read position: %w", err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if from.checksum != d.checksumOf(from.segments) {
		return ErrForeign
	}
	s := d.sealed()
	s.after, s.Tail = from.segments, &d.scratch
	d.tail.Build(s.Tail)
	err = s.Scan(ctx, 1, nil, func(_ int, batch *event.Batch) error {
		if batch.Drop(from.tail.Mask(batch)); batch.Len() > 0 {
			feed(batch)
		}
		return nil
	})
	if err != nil {
		return err
	}
	from.tail.Subtract(&d.all)
	d.counted, d.stats.Awaited = from.tail, from.tail.Len()
	d.announce()
	done()
	return nil
}

// Holdings counts how many of an agent's events in each extent are here, and how many of those are sealed.
func (d *Dataset) Holdings(agent string, extents []event.Extent) (received, sealed []uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, extent := range extents {
		count := d.all.Count(agent, extent)
		received, sealed = append(received, count), append(sealed, count-d.unsealed.Count(agent, extent))
	}
	return received, sealed
}

// Origins lists every agent and source that events have come from.
func (d *Dataset) Origins() []Origin {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.all.Origins()
}
