package master

import (
	"fmt"
	"testing"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// logged returns some requests as a batch of one source, from its first position on.
func logged(source byte, from, to int) []byte {
	var events []event.Event
	for n := from; n < to; n++ {
		events = append(events, event.Event{
			Source: event.Source{source}, Log: 1, Position: uint64(n - from + 1),
			Time: int64(n) * 1000, Viewer: uint64(n % 7), Path: fmt.Appendf(nil, "/v/%d.ts", n),
		})
	}
	return event.BatchOf(events...).Encode(nil)
}

func TestRepeatsAreHeldAndNeverCounted(t *testing.T) {
	f := follow(t)
	f.sendAndSeal(logged(1, 0, 100))
	// A trimmed copy, and then another text under the copy's source.
	f.send(logged(2, 50, 110), logged(2, 55, 125))
	if repeats := f.Stats().Repeats; repeats != 50+55 {
		t.Errorf("%d repeats are reported", repeats)
	}
	check := func(when string, wantSealed uint64) {
		t.Helper()
		scanned := 0
		testkit.Must(t, f.Snapshot(nil).Scan(t.Context(), 1, event.AllBut(), func(_ int, b *event.Batch) error {
			scanned += b.Len()
			return nil
		}))
		received, sealed := f.Holdings("edge", []event.Extent{{Source: event.Source{2}, First: 1, Last: 70}})
		if events := f.Stats().Events; events != 125 || scanned != 125 || received[0] != 70 || sealed[0] != wantSealed {
			t.Errorf("%s: %d events, %d scanned; of the copy, %d received and %d sealed",
				when, events, scanned, received[0], sealed[0])
		}
	}
	check("in the tail", 0)
	f.restart()
	check("from the journal", 0)
	f.sendAndSeal()
	check("sealed", 70)
	f.restart()
	f.send(logged(2, 55, 125), logged(3, 90, 120))
	check("sent again after a restart", 70)
}

func TestAnotherHubsSegmentOverrulesTheTail(t *testing.T) {
	f := follow(t)
	f.send(logged(1, 0, 100), logged(2, 50, 110))
	// A hub of the first release flags nothing.
	theirs := f.Snapshot(nil).Tail
	clear(theirs.Repeat.Values)
	testkit.Must(t, f.segments.Append(t.Context(), 1, Segment{Number: 1, Batch: theirs.Encode(nil)}.encode()))
	testkit.Must(t, f.Seal(t.Context()))
	if stats := f.Stats(); stats.Events != 160 || !stats.Overruled {
		t.Errorf("%d events count, and overruled is %v", stats.Events, stats.Overruled)
	}
	replayed := 0
	testkit.Must(t, f.Replay(t.Context(), nil, func(b *event.Batch) { replayed += b.Len() }, func() {}))
	if replayed != 160 || f.Stats().Overruled {
		t.Errorf("%d events were replayed, and overruled is %v", replayed, f.Stats().Overruled)
	}
}
