package serve_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/event"
)

// This file is the plain model: the definitions, with no thought for speed.

const (
	minute = int64(60_000)
	origin = int64(1_793_577_600_000) // 2026-11-02
)

// A request is an event, and what the model needs to know of its path.
type request struct {
	event.Event
	video    string // by the path alone
	manifest bool
	// claims lists, strongest first, the manifests that would name it otherwise.
	claims []claim
}

type claim struct{ manifest, video string }

// randomRequest picks from a few viewers and videos, so that views often meet.
func randomRequest(random *rand.Rand, viewers, videos int, span int64) request {
	r := request{Event: event.Event{
		Time: origin + random.Int64N(span/1000)*1000, Viewer: uint64(1+random.IntN(viewers)) * 0x9e3779b97f4a7c15,
		Status: 200, Bytes: 2000 + random.Int64N(1000), Referrer: []byte{byte('a' + random.IntN(3))},
	}}
	path := ""
	switch n := random.IntN(100); {
	case n < 6:
		r.video, r.manifest = "/hls/ep"+[]string{"1", "10", "2"}[random.IntN(3)], true
		path = r.video + ".m3u8"
	case n < 8:
		path, r.manifest = "/vod/master.m3u8", true
	case n < 20:
		digits := []string{"10", "13", "100", "104", "20", "30"}[random.IntN(6)]
		path, r.video = "/hls/ep"+digits+".ts", "/hls/ep"
		for end := len(digits) - 1; end > 0; end-- {
			r.claims = append(r.claims, claim{"/hls/ep" + digits[:end] + ".m3u8", "/hls/ep" + digits[:end]})
		}
	case n < 26:
		r.video = "/vod/" + strconv.Itoa(random.IntN(2))
		path, r.claims = r.video+"/index1.ts", []claim{{"/vod/master.m3u8", "/vod"}}
	default:
		r.video = fmt.Sprintf("/v/clip%d", random.IntN(1+random.IntN(videos)))
		path = r.video + []string{".mp4", "/720p/seg_1.ts", "/360p/seg_2.ts"}[random.IntN(3)]
	}
	switch r.Path = []byte(path); random.IntN(30) {
	case 0:
		r.Status = 404
	case 1:
		r.UserAgent = []byte("Googlebot")
	}
	return r
}

func (r *request) delivered() bool { return r.Status == 200 && len(r.UserAgent) == 0 }

// stepStart returns when the viewer began to fetch such pieces, with no silence longer than the gap.
func (r *request) stepStart(all []request, gap int64) int64 {
	start := r.Time
	alike := func(path []byte) string { return string(path[:len(path)-len("0.ts")]) }
	for moved := true; moved; {
		moved = false
		for _, other := range all {
			if other.Viewer == r.Viewer && other.delivered() && alike(other.Path) == alike(r.Path) && other.Time < start && start-other.Time <= gap {
				start, moved = other.Time, true
			}
		}
	}
	return start
}

func (r *request) name(all []request, gap int64) string {
	for _, c := range r.claims {
		start := r.stepStart(all, gap)
		if slices.ContainsFunc(all, func(m request) bool {
			return m.Viewer == r.Viewer && string(m.Path) == c.manifest && m.delivered() && m.Time-5000 <= start && start <= m.Time+12*60*minute
		}) {
			return c.video
		}
	}
	return r.video
}

type view struct {
	video, referrer              string
	viewer                       uint64
	first, last, requests, bytes int64
}

func modelViews(all []request, gap int64) (views []view) {
	var counted []view
	for _, r := range all {
		if r.delivered() && !r.manifest {
			counted = append(counted, view{r.name(all, gap), string(r.Referrer), r.Viewer, r.Time, r.Time, 1, r.Bytes})
		}
	}
	slices.SortFunc(counted, func(a, b view) int {
		return cmp.Or(cmp.Compare(a.viewer, b.viewer), strings.Compare(a.video, b.video), cmp.Compare(a.first, b.first), strings.Compare(a.referrer, b.referrer))
	})
	for _, next := range counted {
		if n := len(views) - 1; n >= 0 && views[n].viewer == next.viewer && views[n].video == next.video && next.first-views[n].last <= gap {
			views[n].last, views[n].requests, views[n].bytes = next.last, views[n].requests+1, views[n].bytes+next.bytes
		} else {
			views = append(views, next)
		}
	}
	return views
}

// modelFigures sums up the views that start in [from, to), by some key.
func modelFigures(views []view, from, to int64, key func(view) string) map[string]api.Group {
	figures, seen := map[string]api.Group{}, map[string]bool{}
	for _, v := range views {
		if v.first < from || v.first >= to {
			continue
		}
		f := figures[key(v)]
		f.Views, f.Requests, f.Bytes = f.Views+1, f.Requests+v.requests, f.Bytes+v.bytes
		if pair := fmt.Sprint(key(v), " ", v.viewer); !seen[pair] {
			seen[pair] = true
			f.Viewers++
		}
		figures[key(v)] = f
	}
	return figures
}

func byVideo(v view) string { return v.video }
