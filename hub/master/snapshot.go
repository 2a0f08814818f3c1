package master

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

// A Reader returns the stored form of a segment, and may use buffer for it.
type Reader func(ctx context.Context, number uint64, buffer *bytes.Buffer) ([]byte, error)

// A Snapshot is the master dataset at one moment. Later events do not change it.
type Snapshot struct {
	Read     Reader
	Segments uint64   // the last one's number
	Lost     []uint64 // numbers of which no copy is left
	Events   int64
	// Tail holds the events not sealed yet, if any. Scan hands out the batch
	// itself, so a visitor that changes it uses the snapshot up.
	Tail *event.Batch

	after    uint64 // segments up to this one are left out
	position []byte
}

// Position says which events the snapshot has, for Dataset.Replay.
func (s *Snapshot) Position() []byte { return s.position }

// Sealed returns the part of the snapshot that is in the first segments.
func (s *Snapshot) Sealed(segments uint64) *Snapshot {
	return &Snapshot{Read: s.Read, Segments: min(segments, s.Segments), Lost: s.Lost}
}

// After returns the snapshot without its first segments.
func (s Snapshot) After(segments uint64) *Snapshot {
	s.after = segments
	return &s
}

// Scan passes each segment, and the tail, to visit, on several workers. A batch
// is the worker's own until visit returns. It lacks the columns in skip, and all repeats.
func (s *Snapshot) Scan(ctx context.Context, workers int, skip []event.Tag, visit func(worker int, batch *event.Batch) error) error {
	skip = slices.DeleteFunc(slices.Clone(skip), func(tag event.Tag) bool { return tag == event.RepeatTag })
	var taken atomic.Uint64
	taken.Store(s.after)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			var buffer bytes.Buffer
			batch := new(event.Batch)
			for ctx.Err() == nil {
				number := taken.Add(1)
				switch {
				case slices.Contains(s.Lost, number):
					continue
				case number <= s.Segments:
					data, err := s.Read(ctx, number, &buffer)
					if err != nil {
						return err
					}
					if _, err := decodeInto(batch, number, data, skip...); err != nil {
						return err
					}
				case number == s.Segments+1 && s.Tail != nil:
					batch = s.Tail
				default:
					return nil
				}
				batch.Number = number
				batch.Drop(copies.Flagged(batch))
				if err := visit(worker, batch); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func decodeInto(batch *event.Batch, number uint64, data []byte, skip ...event.Tag) (Segment, error) {
	segment, err := DecodeSegment(number, data)
	if err == nil {
		err = batch.Decode(segment.Batch, skip...)
	}
	if err != nil {
		return Segment{}, fmt.Errorf("segment %d: %w", number, err)
	}
	return segment, nil
}

// A position stands for the events of the first segments and of a tail. The tail
// is given by identity, because sealing regroups its events with later ones.
type position struct {
	segments uint64
	checksum uint32 // of all their checksums
	tail     *Identities
}

func (p position) encode() []byte {
	return p.tail.Encode(binary.AppendUvarint(binary.AppendUvarint(nil, p.segments), uint64(p.checksum)))
}

// decodePosition reads no bytes as the start of the dataset.
func decodePosition(data []byte) (p position, err error) {
	if len(data) == 0 {
		return position{tail: new(Identities)}, nil
	}
	r := envelope.NewReader(data)
	p.segments, p.checksum = r.Uint(), uint32(r.Uint())
	p.tail, err = DecodeIdentities(r.Rest())
	return p, err
}
