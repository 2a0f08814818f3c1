package speed_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/event"
)

// The first case fills both limits. The others, far past the one on series, must take the same memory.
func BenchmarkMemoryOfLiveSeries(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	for _, series := range []int{100_000, 2_000_000, 4_000_000} {
		b.Run(fmt.Sprint(series), func(b *testing.B) {
			for b.Loop() {
				before := heap()
				layer := speed.New(speed.Options{Generation: new(generation.Generation), Rules: rules.Default(), Now: time.Now})
				events := make([]event.Event, 5000)
				for first := 0; first < 4_000_000; first += len(events) {
					for i := range events {
						events[i] = event.Event{Kind: event.Reading, Device: fmt.Append(nil, "cam-", (first+i)%series), Metric: []byte("temp"), Time: int64(first)}
					}
					layer.Add(event.BatchOf(events...))
				}
				b.ReportMetric(heap()-before, "MB")
				runtime.KeepAlive(layer)
			}
		})
	}
}
