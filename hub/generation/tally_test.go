package generation

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestATallyOfAnyRangeEqualsAPlainCount(t *testing.T) {
	const minutes = 3000
	random, ids := rand.New(rand.NewPCG(1, 0)), []string{"a", "b", "c", "never watched"}
	var runs []Run
	for viewer := uint64(0); len(runs) < 5*blockViews+100; viewer++ {
		for video := range uint32(3) {
			for at := random.Int64N(2 * minutes); at < minutes; at += 31 + random.Int64N(minutes) {
				activity := rules.Activity{First: at * millisPerMinute, Last: at * millisPerMinute, Requests: random.Uint32(), Bytes: random.Int64N(1 << 40)}
				activity.Stalls = random.Uint32N(3)
				runs = append(runs, Run{Viewer: viewer, Video: video, Activity: activity, Labels: [LabelCount]uint32{Host: random.Uint32N(20_000)}})
			}
		}
	}
	w, err := Create(filepath.Join(t.TempDir(), "g"), Stamp{})
	testkit.Must(t, err)
	testkit.Must(t, w.SetNames(Names{IDs: ids}))
	defer w.Discard()
	testkit.Must(t, w.ExpectViews(len(runs)))
	w.AddViews(runs)
	g, err := w.Finish(nil)
	testkit.Must(t, err)
	defer g.Release()

	for i, run := range runs {
		if got := *g.TraitsOf(&g.Views[i]); got != (Traits{run.Labels, run.Reports}) {
			t.Fatalf("view %d has the traits %+v", i, got)
		}
	}
	for range 100 {
		ends := []Minute{Minute(random.IntN(minutes + 50)), Minute(random.IntN(minutes + 50))}
		span, want := Span{slices.Min(ends), slices.Max(ends)}, make([]Figures, len(ids))
		var last *Run
		for i := range runs {
			if run, f := &runs[i], &want[runs[i].Video]; span.Holds(MinuteOf(run.First)) {
				f.Views, f.Requests, f.Bytes = f.Views+1, f.Requests+int64(run.Requests), f.Bytes+run.Bytes
				if last == nil || last.Viewer != run.Viewer || last.Video != run.Video {
					f.Viewers++
				}
				last = run
			}
		}
		for video := range ids {
			if got, alone := g.Tally(span).Of(video), g.FiguresOf(video, span); got != want[video] || alone != got {
				t.Fatalf("%s over %v: got %+v, and alone %+v; want %+v", ids[video], span, got, alone, want[video])
			}
		}
	}
}
