package master

import (
	"testing"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

func sampleBatch(first, count uint64) *event.Batch {
	var events []event.Event
	for position := first; position < first+count; position++ {
		events = append(events, event.Event{Source: event.Source{byte(position % 2)}, Position: position * position, Time: 1000, Path: []byte("/v/a.mp4")})
	}
	batch := event.BatchOf(events...)
	batch.SetAgent("edge")
	return batch
}

// payloadOf strips the envelope, which a target puts back so that the fuzzer gets past the checksum.
func payloadOf(data []byte) []byte {
	return data[envelope.HeaderSize : len(data)-envelope.ChecksumSize]
}

// use does with a set all that a hub might.
func use(t *testing.T, s *Identities) {
	t.Helper()
	var other Identities
	other.Add(sampleBatch(0, 50))
	s.Mask(sampleBatch(0, 50))
	s.Subtract(&other)
	other.Merge(s)
	again, err := DecodeIdentities(other.Encode(nil))
	if err != nil || again.Len() != other.Len() {
		t.Fatalf("a set of %d events did not come back: %v", other.Len(), err)
	}
}

func FuzzSegment(f *testing.F) {
	f.Add(payloadOf(Segment{Number: 1, Intake: Checkpoint{9, 77}, Sealed: time.Unix(1e9, 0), Batch: sampleBatch(0, 9).Encode(nil)}.encode()))
	f.Fuzz(func(_ *testing.T, payload []byte) {
		var batch event.Batch
		if _, err := decodeInto(&batch, 1, segmentFormat.Wrap(payload)); err == nil {
			inventoryOf(&batch, nil)
		}
	})
}

func FuzzInventory(f *testing.F) {
	f.Add(payloadOf(inventoryOf(sampleBatch(0, 400), nil).encode(1)))
	f.Add(payloadOf(inventoryOf(sampleBatch(1<<20, 3), nil).encode(1)))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if v, err := decodeInventory(1, inventoryFormat.Wrap(payload)); err == nil {
			(&hole{inventory: v}).addGaps(nil)
			use(t, v.events)
		}
	})
}

func FuzzPosition(f *testing.F) {
	f.Add(position{3, 99, inventoryOf(sampleBatch(0, 20), nil).events}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := decodePosition(data); err == nil {
			use(t, p.tail)
		}
	})
}

func FuzzJournal(f *testing.F) {
	whole := entry{1, Checkpoint{2, 3}, "edge", sampleBatch(0, 3).Encode(nil)}.encode(nil)
	f.Add(payloadOf(envelope.NewReader(whole).Bytes()), whole)
	f.Fuzz(func(t *testing.T, payload, rest []byte) {
		data := append(envelope.AppendBytes(nil, journalFormat.Wrap(payload)), rest...)
		if entries, err := decodeJournal(data); len(entries) == 0 && err == nil {
			t.Error("a journal has neither entries nor damage")
		}
	})
}

func FuzzGaps(f *testing.F) {
	f.Add([]byte(`[{"cause":"unread","found":"2026-11-02T10:00:00Z","agent":"edge"},{"cause":"lost","events":"AA=="}]`))
	f.Fuzz(func(_ *testing.T, payload []byte) {
		d := New(Options{})
		d.holes, _ = decodeHoles(holesFormat.Wrap(payload))
		d.fill(sampleBatch(0, 5))
		d.gaps()
	})
}
