package event

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// A builder's tables and arena are reused, and earlier batches must not notice.
func TestBatchesOutliveTheirBuilder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(prefix string, choices int) []byte {
		if n := random.IntN(choices); n > 0 {
			return fmt.Append(nil, prefix, n)
		}
		return nil
	}
	var builder Builder
	var batches []*Batch
	var added [][]Event
	for round, size := range []int{1, 5, 3000, 2, 701} {
		events := make([]Event, size)
		builder.Reset()
		for i := range events {
			events[i] = Event{
				Source: Source{byte(random.IntN(2))}, Position: uint64(i + 1), Kind: Kind(random.IntN(2)), Method: Method(random.IntN(2)),
				Time: 1e12 + random.Int64N(1e6)*int64(1+round%2*999), Viewer: random.Uint64N(2), Status: 200, Bytes: random.Int64N(1<<40) - 1,
				Path: append(word("/folder", 2), word("/file", 2000)...), Host: word("host", 2), Params: word("id=", 2),
				UserAgent: word("agent", 2), Referrer: word("site", 2), Country: word("C", 2), CMCD: word("br=", 50),
			}
			builder.Add(&events[i])
		}
		batch := new(Batch)
		builder.Build(batch)
		batches, added = append(batches, batch), append(added, events)
	}
	for round, batch := range batches {
		var decoded Batch
		if err := decoded.Decode(batch.Encode(nil)); err != nil {
			t.Fatal(err)
		}
		var got []Event
		for _, e := range decoded.Events() {
			got = append(got, e)
		}
		slices.SortFunc(got, func(a, b Event) int { return cmp.Compare(a.Position, b.Position) })
		if fmt.Sprint(got) != fmt.Sprint(added[round]) {
			t.Errorf("batch %d does not hold the events that were added", round)
		}
	}
}
