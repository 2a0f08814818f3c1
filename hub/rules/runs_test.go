package rules

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/naming"
	"github.com/viewtally/viewtally/internal/testkit"
)

// similarRequests are for paths that differ in little more than a digit, in several folders.
func similarRequests(random *rand.Rand) (events []event.Event) {
	folders := []string{"/hls/", "/hls/ep1/", "/hls/cam/", "/vod/a/0/", "/vod/b/720p/", "/" + uuid + "/", ""}
	stems := []string{"ep", "ep1", "cam-", "cam_720p_0", "seg_", "", "10", "72", "h26", "video_H26", "av", "a-hvc", "v10034", "stream1-", "%4", "a%3",
		"1080p6", uuid[:len(uuid)-1], uuid + "-1"}
	extensions := []string{".ts", ".ts", ".TS", ".m4s", ".mp4", ".aac", ".m3u8"}
	for viewer := range uint64(400) {
		stem, extension := folders[random.IntN(len(folders))]+stems[random.IntN(len(stems))], extensions[random.IntN(len(extensions))]
		for i := range int64(25) {
			e := get(fmt.Sprint(stem, "", random.IntN(12), extension))
			e.Viewer, e.Time, e.Bytes = viewer, e.Time+i*7000, random.Int64N(20_000)
			if random.IntN(4) == 0 {
				e.CMCD = []byte("br=100")
			}
			events = append(events, e)
		}
	}
	return events
}

func TestRunsAgreeWithEachRequestJudgedAlone(t *testing.T) {
	type place struct {
		viewer uint64
		video  string
		clue   naming.Clue
	}
	type figures struct{ requests, bytes, bitrates int64 }
	count := func(counts map[place]figures, at place, more figures) {
		counts[at] = figures{counts[at].requests + more.requests, counts[at].bytes + more.bytes, counts[at].bitrates + more.bitrates}
	}
	for seed, text := range []string{"", "count_manifests = true", `ignore_paths = ['3\.ts$']`, "[[video]]\nmatch = '(4)\\.ts'\nid = '$1'"} {
		rules, err := Parse("test", text)
		testkit.Must(t, err)
		events := similarRequests(rand.New(rand.NewPCG(uint64(seed), 1)))
		want, got := map[place]figures{}, map[place]figures{}
		for _, e := range events {
			alone := rules.NewJudge()
			alone.Take(event.BatchOf(e))
			if v := alone.Verdict(0, 0); v.Reason == Counted {
				count(want, place{viewer: e.Viewer, video: v.ID, clue: v.Clue}, figures{1, e.Bytes, 100 * int64(min(len(e.CMCD), 1))})
			}
		}
		j, noted := rules.NewJudge(), []string{""}
		j.Take(event.BatchOf(events...))
		j.Runs(func(run *Run) {
			video := run.ID
			if run.Note != nil && *run.Note == 0 {
				*run.Note, noted = uint32(len(noted)), append(noted, video)
			} else if run.Note != nil {
				video = noted[*run.Note]
			}
			count(got, place{viewer: run.Viewer, video: video, clue: run.Clue}, figures{int64(run.Requests), run.Bytes, run.BitrateSum()})
		})
		if len(want) < 400 || !maps.Equal(got, want) {
			t.Errorf("under the rules %q, the runs give %d sums and the requests %d, which differ", text, len(got), len(want))
		}
	}
}
