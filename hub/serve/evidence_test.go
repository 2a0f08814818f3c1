package serve_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// tangledPaths bear on one another's names in every way that manifests allow.
var tangledPaths = []string{
	"/hls/cam.m3u8", "/hls/cam-1.ts", "/hls/cam_back.m3u8", "/hls/cam_back-1.ts", "/hls/cam_hd720-1.ts", "/hls/cam-2.mp4",
	"/hls/a81f9c02e7x.ts", "/hls/cam1.m3u8", "/hls/cam10.ts", "/hls/master.m3u8", "/hls/segment.ts",
	"/vod/42/keynote.m3u8", "/vod/42/segment_0.ts", "/vod/42/0/segment_0.ts", "/v/film.mp4", "/v/film.mp4",
}

// tangledRequests have users, beacons, durations and long transfers, and are late by any amount.
func tangledRequests(random *rand.Rand) (requests []request) {
	span := []int64{3, 200, 3000}[random.IntN(3)] * minute
	viewers, users, large := 1+random.IntN(4), random.IntN(3), random.IntN(2) == 0
	for range 1 + random.IntN(120) {
		e := event.Event{
			Time: origin + random.Int64N(span), Viewer: uint64(1+random.IntN(viewers)) * 0x9e3779b97f4a7c15,
			Status: 200, Bytes: 2000, Path: []byte(tangledPaths[random.IntN(len(tangledPaths))]),
		}
		e.User, e.UserIsViewer = uint64(random.IntN(users+1))*0xbf58476d1ce4e5b9, users == 2
		switch random.IntN(12) {
		case 0:
			e.Kind, e.User = event.Beacon, 0
		case 1:
			e.Duration = event.DurationOf(random.Int64N(60*minute), random.IntN(2) == 0)
		case 2, 3:
			if large {
				e.Bytes = random.Int64N(1 << 30)
			}
		}
		requests = append(requests, request{Event: e})
	}
	if random.IntN(2) == 0 {
		slices.SortFunc(requests, func(a, b request) int { return int(a.Time - b.Time) })
	}
	return requests
}

func TestBoundsHoldARecountWhateverEvidenceComesLate(t *testing.T) {
	var rows, closed int
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		counting, err := rules.Parse("rules", fmt.Sprintf("keep_ids = ['.']\nview_gap = '%dm'", []int{2, 30}[random.IntN(2)]))
		testkit.Must(t, err)
		s, requests := setup{rules: counting}, tangledRequests(random)
		if seed%3 == 0 {
			s.sizes = speed.Sizes{Pairs: 1 << random.IntN(8)}
		}
		cut, size := random.IntN(len(requests)+1), 1+random.IntN(20)
		estimate := s.layers(t, batchesOf(requests[:cut], size), batchesOf(requests[cut:], size))
		random.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
		recount := s.layers(t, batchesOf(requests, 7), nil)

		h := history{Rand: random, span: 3000 * minute}
		for round := range 4 {
			r, _, _ := h.randomRange(round)
			for index := range uint32(recount.Generation.VideoCount()) {
				question := api.VideoRequest{Range: r, Video: string(recount.Generation.ID(index))}
				got, err := estimate.Video(question)
				testkit.Must(t, err)
				want, err := recount.Video(question)
				testkit.Must(t, err)
				if want.Views < got.ViewsLow || want.Views > got.ViewsHigh || got.Exact && figuresOf(got.Row) != figuresOf(want.Row) {
					t.Fatalf("seed %d, %+v: %+v (exact: %v), and the recount has %+v", seed, r, got.Row, got.Exact, want.Row)
				}
				if rows++; got.ViewsLow == got.ViewsHigh {
					closed++
				}
			}
		}
	}
	if closed < rows/4 {
		t.Errorf("only %d of %d rows had closed bounds", closed, rows)
	}
}
