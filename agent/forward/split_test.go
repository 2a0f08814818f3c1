package forward

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestPiecesHoldEachEventOnceAndInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]event.Event, event.FullRows)
	for i := range events {
		events[i] = event.Event{
			Source: event.Source{1}, Position: uint64(i), Viewer: random.Uint64N(500), Bytes: random.Int64N(1 << 40),
			Path: fmt.Appendf(nil, "/v/seg%d.ts", i),
		}
	}
	pieces := split([]message{{data: event.BatchOf(events...).Encode(nil), batches: 1}})
	if len(pieces) < 4 {
		t.Fatalf("there are only %d pieces", len(pieces))
	}
	var next uint64
	for i, piece := range pieces {
		var batch event.Batch
		testkit.Must(t, batch.Decode(piece.data))
		extent := batch.Extents()[0]
		if extent.First != next || extent.Last-extent.First+1 != extent.Count || len(piece.data) > 2*minWindow {
			t.Errorf("piece %d has %+v in %d bytes, and should start at %d", i, extent, len(piece.data), next)
		}
		if last := i == len(pieces)-1; (piece.batches == 1) != last {
			t.Errorf("piece %d of %d completes %d batches", i+1, len(pieces), piece.batches)
		}
		next = extent.Last + 1
	}
	if next != event.FullRows {
		t.Errorf("the pieces end at %d", next)
	}
}
