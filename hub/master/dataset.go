package master

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// Options say where a Dataset is kept and who hears of new events.
type Options struct {
	Streams *streams.Streams
	Data    string // the hub's data folder
	Logger  *slog.Logger
	// Fresh is called with each batch of events never seen before, one call at
	// a time. The batch is reused afterwards.
	Fresh func(*event.Batch)
	// Leads is set if other hubs share the streams, and reports whether this one is to seal.
	Leads func() bool
}

// A Dataset is a hub's hold on the master dataset. It is safe for concurrent
// use, once Load has returned.
type Dataset struct {
	streams          *streams.Streams
	segments, ledger *streams.Archive
	data             string
	log              *slog.Logger
	fresh            func(*event.Batch)

	mu        sync.Mutex
	all       Identities
	unsealed  Identities
	copies    *copies.Index
	tail      event.Builder
	tailSince time.Time
	journal   journal
	// counted holds the events that Fresh's listener has and this dataset has
	// lost. Fresh is spared them when they come again.
	counted *Identities
	seals   []seal // by segment
	scratch event.Batch
	// sealSoon asks for a segment even if it is empty, for the sake of its checkpoint.
	sealSoon bool
	retryAt  time.Time // of a seal that failed
	stats    Stats
	reading
	losses
	sharing

	published atomic.Pointer[Stats]
	receiving atomic.Bool
}

// A seal sums up a segment. That of a lost one is zero.
type seal struct {
	checksum      uint32
	intake        Checkpoint
	time          time.Time
	events, bytes int64
}

// Stats describe a Dataset.
type Stats struct {
	Events, SealedEvents int64 // those that count, so not the repeats that are stored
	Segments             uint64
	SegmentBytes         int64
	Lost                 []uint64 // segments of which no copy is left
	ReadSequence         uint64
	// Gaps say which events are known to be missing, but for those accepted as lost.
	Gaps []Gap
	// Awaited is the number of events that Fresh's listener has, from before the
	// last Replay or since, and that the dataset has lost.
	Awaited int64
	// Behind says that the intake stream may hold events which Fresh has not had.
	Behind bool
	// Overruled says that another hub has sealed other verdicts on repeats than Fresh was given, since the last Replay.
	Overruled bool
	SealError error // why the tail could not be sealed, until it is

	// Since the start.
	Repeats int64 // events that were held already, under their own identity or another
	Junk    int64 // messages that are not batches

	seals     []seal        // never changed
	following bool          // ReadSequence has been checked against the stream
	changed   chan struct{} // closed when there are newer Stats
}

// New returns a Dataset that has yet to Load.
func New(options Options) *Dataset {
	d := &Dataset{streams: options.Streams, data: options.Data, log: options.Logger, counted: new(Identities), fresh: options.Fresh}
	d.leads, d.stats.Behind = options.Leads, true
	d.copies = copies.NewIndex(d.readForIndex)
	d.announce()
	return d
}

// Stats returns the latest figures, without waiting for any work in hand.
func (d *Dataset) Stats() *Stats { return d.published.Load() }

// Receiving reports whether a message is in hand that Stats do not reflect yet.
func (d *Dataset) Receiving() bool { return d.receiving.Load() }

func (d *Dataset) announce() {
	stats := d.stats
	stats.Segments, stats.ReadSequence, stats.changed = d.count(), d.read.Sequence, make(chan struct{})
	stats.Gaps, stats.Awaited, stats.seals = d.gaps(), d.counted.Len(), d.seals
	if old := d.published.Swap(&stats); old != nil {
		close(old.changed)
	}
}

// Read returns the checked, stored form of a segment, in buffer if it can.
func (d *Dataset) Read(ctx context.Context, number uint64, buffer *bytes.Buffer) ([]byte, error) {
	// Segments are read in order, by a worker a core, which should not wait for the disk.
	d.segments.Prefetch(number + uint64(runtime.GOMAXPROCS(0)))
	data, err := d.segments.Read(ctx, number, buffer)
	if errors.Is(err, streams.ErrNoCopy) {
		d.suspect.Store(true)
	}
	return data, err
}

// Archives returns those of the segments and of the ledger.
func (d *Dataset) Archives() (segments, ledger *streams.Archive) { return d.segments, d.ledger }

func (d *Dataset) count() uint64 { return uint64(len(d.seals)) }

func (d *Dataset) noteSealed(segment Segment, data []byte, events int) {
	d.seals = append(d.seals, seal{envelope.Checksum(data), segment.Intake, segment.Sealed, int64(events), int64(len(data))})
	d.stats.SealedEvents += int64(events)
	d.stats.SegmentBytes += int64(len(data))
}

// sealedAt returns how far the segments cover the intake stream.
func (d *Dataset) sealedAt() Checkpoint {
	if len(d.seals) == 0 {
		return Checkpoint{}
	}
	return d.seals[len(d.seals)-1].intake
}

// passOn notes a batch of new identities, and gives Fresh those of its events that count.
// It returns how many are not flagged as repeats.
func (d *Dataset) passOn(batch *event.Batch) (added int) {
	added = counting(batch)
	d.stats.Events += int64(added)
	d.fill(batch)
	fresh := added
	if counted := d.counted.Mask(batch); counted != nil {
		d.counted.Remove(batch)
		batch = batch.Without(counted)
		fresh = counting(batch)
	}
	switch fresh {
	case 0:
	case batch.Len():
		d.fresh(batch)
	default:
		d.fresh(batch.Without(copies.Flagged(batch)))
	}
	return added
}

func (d *Dataset) addToTail(batch *event.Batch) {
	if d.tail.Len() == 0 {
		d.tailSince = time.Now()
	}
	d.tail.Append(batch)
	d.unsealed.Add(batch)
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
	return &Snapshot{Read: d.Read, Segments: d.count(), Lost: slices.Clip(d.stats.Lost), Events: d.stats.Events}
}

// checksumOf stands for the first segments, and changes if any of them is lost.
func (d *Dataset) checksumOf(segments uint64) (sum uint32) {
	var word [4]byte
	for _, s := range d.seals[:segments] {
		sum = envelope.Extend(sum, binary.LittleEndian.AppendUint32(word[:0], s.checksum))
	}
	return sum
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
	if from.segments > d.count() || from.checksum != d.checksumOf(from.segments) {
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
	d.counted, d.stats.Overruled = from.tail, false
	d.noteAwaited()
	// A question reads the Stats before the layers, so bad news goes first and good news last.
	if !d.counted.Empty() {
		d.announce()
	}
	done()
	d.announce()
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
