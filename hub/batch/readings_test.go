package batch_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/viewtally/viewtally/hub/batch"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestTheFirstReadingReceivedWinsWhateverTheWorkersAndMemory(t *testing.T) {
	type key struct {
		name generation.SeriesName
		at   int64
	}
	random, want := rand.New(rand.NewPCG(7, 7)), map[key]float64{}
	var batches []*event.Batch
	for number := range uint64(40) {
		events := make([]event.Event, 300)
		for i := range events {
			device, at := fmt.Sprint("cam", random.IntN(4)), random.Int64N(2000)
			events[i] = event.Event{
				Source: event.Source{byte(random.IntN(2))}, Kind: event.Reading, Device: []byte(device), Metric: []byte("temp"), Time: at, Value: 1 + random.Float64(),
			}
			if k := (key{generation.NameSeries(device, "temp"), at}); want[k] == 0 {
				want[k] = events[i].Value
			}
		}
		batches = append(batches, event.BatchOf(events...))
		batches[number].Number = number
	}
	for _, options := range []batch.Options{{Workers: 1}, {Workers: 3}, {Workers: 1, Memory: 1}, {Workers: 4, Memory: 300 << 10}} {
		options.Rules, options.Path = rules.Default(), filepath.Join(t.TempDir(), "generation")
		count := batch.New(options)
		for _, i := range random.Perm(len(batches)) {
			testkit.Must(t, count.Add(random.IntN(options.Workers), batches[i]))
		}
		g, err := count.Finish(t.Context())
		testkit.Must(t, err)
		got := map[key]float64{}
		for name, series := range g.AllSeries("", "") {
			for i := range series.Len() {
				got[key{name, series.At(i).Time}] = series.At(i).Value
			}
		}
		if !maps.Equal(got, want) || g.Readings != int64(len(want)) || g.ViewCount != 0 {
			t.Errorf("%d workers, %d bytes: got %d readings and %d views, which are not the %d readings first received",
				options.Workers, options.Memory, g.Readings, g.ViewCount, len(want))
		}
		g.Release()
		count.Close()
	}
}

func BenchmarkRecountOfReadings(b *testing.B) {
	const segments, rows = 100, 64_000
	for _, series := range []int{1, 1000} {
		b.Run(fmt.Sprint(series, " series"), func(b *testing.B) {
			events := make([]event.Event, rows)
			for i := range events {
				events[i] = event.Event{Kind: event.Reading, Device: fmt.Append(nil, i%series), Metric: []byte("temp"), Time: int64(i), Value: float64(i)}
			}
			segment := event.BatchOf(events...)
			b.ReportAllocs()
			for b.Loop() {
				count := batch.New(batch.Options{Rules: rules.Default(), Path: filepath.Join(b.TempDir(), "generation"), Workers: 1})
				for range segments {
					for i := range segment.Time.Values {
						segment.Time.Values[i] += rows
					}
					testkit.Must(b, count.Add(0, segment))
				}
				g, err := count.Finish(b.Context())
				testkit.Must(b, err)
				g.Release()
				count.Close()
			}
			b.ReportMetric(float64(b.N*segments*rows)/b.Elapsed().Seconds(), "readings/s")
		})
	}
}
