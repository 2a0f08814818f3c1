package event_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func reading(device, metric string, at int64, value float64) event.Event {
	return event.Event{Kind: event.Reading, Device: []byte(device), Metric: []byte(metric), Time: at, Value: value}
}

func stored(tb testing.TB, b *event.Batch) *event.Batch {
	back := new(event.Batch)
	testkit.Must(tb, back.Decode(b.Encode(nil)))
	return back
}

// sealed sends events in batches of a size, and gathers them as a hub does.
func sealed(tb testing.TB, events []event.Event, size int) *event.Batch {
	var tail, sender event.Builder
	batch := new(event.Batch)
	for i := range events {
		events[i].Position = uint64(i + 1)
		if sender.Add(&events[i]); sender.Len() == size || i == len(events)-1 {
			sender.Build(batch)
			sender.Reset()
			tail.Append(stored(tb, batch))
		}
	}
	tail.Build(batch)
	return batch
}

func TestEveryValueComesBackBitForBitAndInOrderOfReceipt(t *testing.T) {
	odd := []float64{0, math.Copysign(0, -1), math.MaxFloat64, -math.SmallestNonzeroFloat64, 1 << 53, 0.30000000000000004, math.Inf(1), math.NaN()}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		values := []func() float64{
			func() float64 { return 0 },
			func() float64 { return float64(random.IntN(2000)-1000) / 10 },
			func() float64 { return float64(random.Float32()) },
			func() float64 { return math.Float64frombits(random.Uint64()) },
			func() float64 { return odd[random.IntN(len(odd))] },
		}[:1+seed%5]
		var events []event.Event
		want, got := map[string][]uint64{}, map[string][]uint64{}
		note := func(in map[string][]uint64, e event.Event) {
			if name := fmt.Sprintf("%s %s", e.Device, e.Metric); e.Kind == event.Reading {
				in[name] = append(in[name], uint64(e.Time), math.Float64bits(e.Value))
			} else {
				in["views"] = append(in["views"], math.Float64bits(e.Value))
			}
		}
		for range 500 {
			e := reading(fmt.Sprint("cam", random.IntN(3)), fmt.Sprint("m", random.IntN(2)), random.Int64N(9), values[random.IntN(len(values))]())
			if seed%2 == 0 && random.IntN(3) == 0 {
				e = event.Event{Kind: event.Message, Path: []byte("intro"), Viewer: random.Uint64N(5)}
			}
			e.Source[0] = byte(random.IntN(3))
			events = append(events, e)
			note(want, e)
		}
		for _, e := range stored(t, sealed(t, events, 1+random.IntN(50))).Events() {
			note(got, e)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestABatchOfViewsHasNoColumnsOfReadings(t *testing.T) {
	b := stored(t, event.BatchOf(reading("cam", "temp", 1, 41.5)))
	testkit.Must(t, b.Decode(event.BatchOf(event.Event{Path: []byte("/v/a.mp4")}).Encode(nil)))
	if b.HasReadings() {
		t.Error("the batch still has them")
	}
}

// A regime is a way in which devices report a noisy temperature every ten seconds.
type regime struct {
	name            string
	series, inBatch int
	jitter          int64 // in milliseconds; the series then also come in any order
	steps           float64
}

var regimes = []regime{
	{"one series", 1, 1000, 0, 10},
	{"100 series, in small batches", 100, 30, 0, 10},
	{"1000 series", 1000, 8192, 0, 10},
	{"1000 series, two decimals", 1000, 8192, 0, 100},
	{"100 series, jittered", 100, 100, 50, 10},
	{"1000 series, jittered", 1000, 1000, 50, 10},
}

func (r regime) bytesAReading(tb testing.TB) float64 {
	const segment = 64_000
	random := rand.New(rand.NewPCG(1, 2))
	var events []event.Event
	for at := int64(1_800_000_000_000); len(events) < segment; at += 10_000 {
		for i, series := range random.Perm(r.series) {
			if r.jitter == 0 {
				series = i
			}
			value := math.Round((20+float64(series%40)+2*random.NormFloat64())*r.steps) / r.steps
			events = append(events, reading(fmt.Sprint("cam-", series/4), fmt.Sprint("temp", series%4), at+random.Int64N(r.jitter+1), value))
		}
	}
	return float64(len(sealed(tb, events, r.inBatch).Encode(nil))) / segment
}

func TestRegularSeriesSealToUnderFourBytesAReading(t *testing.T) {
	for _, r := range regimes {
		size := r.bytesAReading(t)
		if t.Logf("%s: %.2f bytes a reading", r.name, size); size >= 4 {
			t.Fail()
		}
	}
}
