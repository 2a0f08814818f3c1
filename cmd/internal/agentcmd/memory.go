package agentcmd

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// returnMemory gives the system back what a burst of work took, once that is
// over. The runtime would keep it, since an idle agent seldom collects garbage.
func returnMemory(ctx context.Context) {
	const (
		interval = 2 * time.Second
		burst    = 2 << 20  // bytes allocated since memory was last given back
		idle     = 64 << 10 // bytes allocated in one interval
	)
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var previous, returned uint64
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(sample)
		total := sample[0].Value.Uint64()
		if total-previous < idle && total-returned > burst {
			runtime.GC() // pools hold their buffers through one collection
			debug.FreeOSMemory()
			returned = total
		}
		previous = total
	}
}
