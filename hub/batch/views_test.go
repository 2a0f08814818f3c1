package batch

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func countAll(t *testing.T, events []event.Event, batchSize, workers, memory int) (g *generation.Generation, spills int) {
	count := New(Options{Rules: rules.Default(), Path: filepath.Join(t.TempDir(), "g"), Workers: workers, Memory: memory})
	defer count.Close()
	worker := 0
	for part := range slices.Chunk(events, batchSize) {
		worker = (worker + 1) % workers
		testkit.Must(t, count.Add(worker, event.BatchOf(part...)))
	}
	spills = min(count.views.spills(0), count.manifests.spills(0), count.loose.spills(0))
	g, err := count.Finish(t.Context())
	testkit.Must(t, err)
	t.Cleanup(g.Release)
	return g, spills
}

func TestSilenceEndsAView(t *testing.T) {
	const minute = 60_000
	for _, tc := range []struct {
		name  string
		times []int64 // when one viewer fetched segments
		want  int
	}{
		{"steady playback is one view", []int64{0, minute, 2 * minute}, 1},
		{"a pause of just the gap changes nothing", []int64{0, 30 * minute}, 1},
		{"a longer one starts another", []int64{0, 30*minute + 1}, 2},
		{"order and repeats change nothing", []int64{45 * minute, 0, minute, 0}, 2},
		{"a late request joins two", []int64{0, 50 * minute, 25 * minute}, 1},
	} {
		var events []event.Event
		for _, at := range tc.times {
			events = append(events, event.Event{Time: at, Status: 200, Bytes: 2000, Path: []byte("/v/a/1.ts")})
		}
		if g, _ := countAll(t, events, len(events), 1, 0); len(g.Views) != tc.want {
			t.Errorf("%s: got %d views, want %d", tc.name, len(g.Views), tc.want)
		}
	}
}

func TestOrderWorkersAndMemoryChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	events := make([]event.Event, 120_000)
	for i := range events {
		path := []string{"/v/%dclip.mp4", "/hls/ep%d.m3u8", "/hls/ep%d0.ts"}[random.IntN(3)]
		events[i] = event.Event{
			Viewer: random.Uint64N(200) * 0x9e3779b97f4a7c15, Time: random.Int64N(3000) * 600_000, Path: fmt.Appendf(nil, path, random.IntN(4)),
			Status: uint16(200 + 204*(random.IntN(20)/19)), Bytes: 2000, Referrer: fmt.Append(nil, random.IntN(3)),
		}
	}
	want, _ := countAll(t, events, len(events), 1, 0)
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	got, spills := countAll(t, events, 1000, 3, 1)
	if spills == 0 {
		t.Fatal("nothing was set aside on disk")
	}
	if len(want.Views) < 1000 || !slices.Equal(got.Views, want.Views) || !slices.Equal(got.Failures(), want.Failures()) {
		t.Errorf("the counts differ: %d views and %d", len(got.Views), len(want.Views))
	}
}
