package event

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/testkit"
)

func randomRequests(random *rand.Rand, n int) []Event {
	pick := func(choices ...string) []byte { return []byte(choices[random.IntN(len(choices))]) }
	unit := []int64{1, 1000}[random.IntN(2)]
	rarity := 1 << random.IntN(12) // of users and durations
	events := make([]Event, n)
	for i := range events {
		events[i] = Event{
			Source: Source{byte(random.IntN(2))}, Position: uint64(i + 1), Time: unit * random.Int64N(MaxTime/unit>>random.IntN(30)),
			Kind: Kind(random.IntN(4) / 3), Viewer: uint64(random.IntN(5)) * 0x9e3779b97f4a7c15, Method: Method(random.IntN(9) / 8),
			Status: uint16(200 + random.IntN(3)), Bytes: random.Int64N(1<<random.IntN(40)) - 1,
			Path: fmt.Appendf(pick("", "/", "/vod/é/"), "%d.ts", random.IntN(300)), UserAgent: pick("", "mpv"),
			Host: pick("a.example"), Referrer: pick("", "b.example"), Country: pick("DE"), Params: pick(""), CMCD: pick("", "bs"),
		}
		if random.IntN(rarity) == 0 {
			events[i].User, events[i].UserIsViewer = random.Uint64N(3), random.IntN(2) == 0
			events[i].Duration = DurationOf(random.Int64N(1<<random.IntN(30)), random.IntN(2) == 0)
		}
	}
	return events
}

func describeAll(events []Event) (lines []string) {
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Position, b.Position) })
	for _, e := range events {
		lines = append(lines, fmt.Sprint(e))
	}
	return lines
}

func describeBatch(b *Batch) []string {
	var events []Event
	for _, e := range b.Events() {
		events = append(events, e)
	}
	return describeAll(events)
}

func reread(t *testing.T, b *Batch) *Batch {
	t.Helper()
	decoded := new(Batch)
	testkit.Must(t, decoded.Decode(b.Encode(nil)))
	return decoded
}

func TestEventsSurviveEncodingDroppingAndMerging(t *testing.T) {
	var merger Builder
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		events := randomRequests(random, random.IntN(1<<random.IntN(13)))
		merger.Reset()
		for part := range slices.Chunk(events, 1+random.IntN(len(events)+1)) {
			batch := reread(t, BatchOf(part...))
			dropped := make([]bool, batch.Len())
			for row, position := range batch.Position.Values {
				dropped[row] = position%7 == 0
			}
			batch.Drop(dropped)
			merger.Append(batch)
		}
		var merged Batch
		merger.Build(&merged)
		want := describeAll(slices.DeleteFunc(events, func(e Event) bool { return e.Position%7 == 0 }))
		if got := describeBatch(reread(t, &merged)); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %d events came back, not the %d that went in", seed, len(got), len(want))
		}
	}
}

func TestUnknownColumnsStayWithTheirEvents(t *testing.T) {
	const ofRow, ofGroup = 40*number | perRow | chained, 41*number | textual
	events := randomRequests(rand.New(rand.NewPCG(1, 0)), 200)
	older, newer := BatchOf(events[:100]...), BatchOf(events[100:]...)
	for _, position := range newer.Position.Values {
		newer.column(ofRow).Values = append(newer.column(ofRow).Values, 3*position)
	}
	newer.column(ofGroup).Dict = []string{"", "new"}
	newer.column(ofGroup).Values = slices.Repeat([]uint64{1}, newer.Groups())

	var merger Builder
	for _, batch := range []*Batch{older, newer, older} {
		merger.Append(reread(t, batch))
	}
	var merged Batch
	merger.Build(&merged)
	got := reread(t, &merged)
	for group := range got.Groups() {
		for row, end := got.Rows(group); row < end; row++ {
			value, text := uint64(0), ""
			if position := got.Position.Values[row]; position > 100 {
				value, text = 3*position, "new"
			}
			if got.column(ofRow).Values[row] != value || got.column(ofGroup).Text(group) != text {
				t.Fatalf("event %d has %d and %q, want %d and %q", got.Position.Values[row], got.column(ofRow).Values[row], got.column(ofGroup).Text(group), value, text)
			}
		}
	}
}

func TestAnyFlippedBitOrCutIsDamage(t *testing.T) {
	data := BatchOf(randomRequests(rand.New(rand.NewPCG(1, 0)), 20)...).Encode(nil)
	var batch Batch
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if err := batch.Decode(damaged); !errors.Is(err, envelope.ErrDamaged) || batch.Len() != 0 {
				t.Fatalf("byte %d: got %d events and the error %v", i, batch.Len(), err)
			}
		}
	}
}

func TestExtentsSumUpEachSource(t *testing.T) {
	a, b := Source{1}, Source{2}
	got := BatchOf(Event{Source: a, Position: 9}, Event{Source: b, Position: 4, Viewer: 1}, Event{Source: a, Position: 2, Viewer: 1}).Extents()
	if want := []Extent{{a, 2, 9, 2}, {b, 4, 4, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
