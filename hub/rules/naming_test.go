package rules

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/viewtally/viewtally/internal/event"
)

const uuid = "1beb71ae-e47c-44e7-b6f7-7cfb4447bba0"

func get(path string) event.Event {
	path, params, _ := strings.Cut(path, "?")
	return event.Event{Time: 1e12, Status: 200, Bytes: 5000, Path: []byte(path), Params: []byte(params), Host: []byte("a.example")}
}

func judge(r *Rules, e event.Event) (Verdict, string) {
	j := r.NewJudge()
	j.Take(event.BatchOf(e))
	verdict := j.Verdict(0, 0)
	return verdict, verdict.ID
}

func FuzzNaming(f *testing.F) {
	for _, path := range []string{"/hls/ep10.ts", "/vod/%C3%89t%C3%A9/0/index.m3u8", "/" + uuid + "/a_720p.mp4", "a.mp4/.ts", ""} {
		f.Add(path)
	}
	rules := Default()
	f.Fuzz(func(t *testing.T, path string) {
		request := get(path[:min(len(path), event.MaxText)])
		request.Kind = event.KeptRequest
		verdict, video := judge(rules, request)
		if !utf8.ValidString(video) || verdict.Reason == Counted && video == "" {
			t.Errorf("got the id %q", video)
		}
		// Runs take a short cut for most segments, which must lead to the same place.
		j := rules.NewJudge()
		j.Take(event.BatchOf(request))
		runs := 0
		j.Runs(func(run *Run) {
			if runs++; run.Place != verdict.Place {
				t.Errorf("the run is for %q, and the verdict for %q", run.ID, verdict.ID)
			}
		})
		if (runs == 1) != (verdict.Reason == Counted) {
			t.Errorf("%d runs for a request that is %v", runs, verdict.Reason)
		}
	})
}
