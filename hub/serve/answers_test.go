package serve_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/serve"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

var noon = time.Date(2026, 10, 25, 12, 0, 30, 0, time.UTC)

func fetch(viewer uint64, video string, ago time.Duration) event.Event {
	return event.Event{Viewer: viewer * 0x9e3779b97f4a7c15, Path: []byte(video + ".mp4"), Time: noon.Add(-ago).UnixMilli(), Status: 200, Bytes: 2000}
}

// eitherLayer runs a check with the events in the generation, and again in the speed layer.
func eitherLayer(t *testing.T, s setup, events []event.Event, check func(*testing.T, *serve.State)) {
	s.now = noon
	batches := []*event.Batch{event.BatchOf(events...)}
	t.Run("counted", func(t *testing.T) { check(t, s.layers(t, batches, nil)) })
	t.Run("recent", func(t *testing.T) { check(t, s.layers(t, nil, batches)) })
}

func wantRanking(t *testing.T, state *serve.State, request api.TopRequest, figure func(api.Row) float64, want string) {
	t.Helper()
	top, err := state.Top(request)
	testkit.Must(t, err)
	var rows []string
	for _, row := range top.Videos {
		rows = append(rows, fmt.Sprintf("%s=%.4g", row.Video, figure(row)))
	}
	if got := strings.Join(rows, " "); got != want {
		t.Errorf("%+v: got %s, want %s", request, got, want)
	}
}

func views(row api.Row) float64 { return float64(row.Views) }

func TestWatchingAndTrending(t *testing.T) {
	stray := fetch(9, "/stray", 0)
	stray.Time = time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	events := []event.Event{
		stray, fetch(1, "/new", 20*time.Minute), fetch(1, "/new", 10*time.Second), fetch(1, "/new", time.Second),
		fetch(2, "/new", 50*time.Second), fetch(3, "/new", 70*time.Second), fetch(1, "/old", 0), fetch(1, "/gone", 26*time.Hour),
	}
	for viewer := range uint64(48) {
		events = append(events, fetch(viewer, "/old", 5*time.Hour))
	}
	eitherLayer(t, setup{}, events, func(t *testing.T, state *serve.State) {
		wantRanking(t, state, api.TopRequest{By: api.ByWatching}, func(r api.Row) float64 { return float64(r.Watching) }, "/new=2 /old=1")
		wantRanking(t, state, api.TopRequest{By: api.ByTrending}, func(r api.Row) float64 { return *r.Trend }, "/new=3 /old=-1")
		wantRanking(t, state, api.TopRequest{Range: api.Range{Last: "1h"}}, views, "/new=3 /old=1")
		wantRanking(t, state, api.TopRequest{Search: "O"}, views, "/old=49 /gone=1")
		wantRanking(t, state, api.TopRequest{Spark: 24, Limit: new(1)}, func(r api.Row) float64 { return float64(100*r.Spark[18] + r.Spark[23]) }, "/old=4801")
		wantRanking(t, state, api.TopRequest{Range: api.Range{Last: "4h"}, Detail: true}, func(r api.Row) float64 { return float64(*r.PreviousViews) }, "/new=0 /old=48")
	})
}

func TestTrackedVideosAreListedFromZeroAndCountedExactly(t *testing.T) {
	events := []event.Event{fetch(1, "/rare", 0)}
	for viewer := range uint64(300) {
		events = append(events, fetch(viewer, fmt.Sprint("/other", viewer%30), 0))
	}
	s := setup{catalogue: tracked{"/none", "/rare"}, sizes: speed.Sizes{Videos: 2}}
	eitherLayer(t, s, events, func(t *testing.T, state *serve.State) {
		wantRanking(t, state, api.TopRequest{Search: "e", Limit: new(0), Range: api.Range{To: "2026-01-01"}}, views, "/none=0 /rare=0")
		wantRanking(t, state, api.TopRequest{Search: "rare"}, func(r api.Row) float64 { return float64(10*r.ViewsLow + r.ViewsHigh) }, "/rare=11")
	})
	var err error
	s.rules, err = rules.Parse("rules", "track = 'listed'")
	testkit.Must(t, err)
	eitherLayer(t, s, events, func(t *testing.T, state *serve.State) {
		wantRanking(t, state, api.TopRequest{}, views, "/rare=1 /none=0")
	})
}

func TestDaysFollowTheZoneThroughAChangeOfClocks(t *testing.T) {
	// In Berlin the 25th began at 22:00 UTC, 14 hours before noon, and had 25 hours.
	events := []event.Event{fetch(1, "/a", 14*time.Hour+time.Minute), fetch(2, "/a", 14*time.Hour), fetch(3, "/a", -10*time.Hour-59*time.Minute), fetch(4, "/a", -11*time.Hour)}
	eitherLayer(t, setup{}, events, func(t *testing.T, state *serve.State) {
		video, err := state.Video(api.VideoRequest{Video: "/a", Step: "1d", Range: api.Range{TZ: "Europe/Berlin"}})
		testkit.Must(t, err)
		var got []string
		for _, point := range video.Series {
			got = append(got, fmt.Sprint(point.Time.Format(time.RFC3339), " ", point.Views))
		}
		if want := []string{"2026-10-24T00:00:00+02:00 1", "2026-10-25T00:00:00+02:00 2", "2026-10-26T00:00:00+01:00 1"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		wantRanking(t, state, api.TopRequest{Range: api.Range{From: "2026-10-25", To: "2026-10-26", TZ: "Europe/Berlin"}}, views, "/a=2")
		wantRanking(t, state, api.TopRequest{Range: api.Range{From: "2026-10-25 00:00", To: "2026-10-26T01:00+01:00"}}, views, "/a=2")
	})
}

func TestDetailOfAVideo(t *testing.T) {
	with := func(e event.Event, cmcd string, status uint16) event.Event {
		e.CMCD, e.Status, e.Country = []byte(cmcd), status, []byte("DE")
		return e
	}
	state := setup{now: noon}.layers(t, []*event.Batch{event.BatchOf(
		with(fetch(1, "/a", 10*time.Minute), "br=100,sta=s", 200), with(fetch(1, "/a", 4*time.Minute), "br=300,bs,sta=p", 200),
		with(fetch(2, "/a", 4*time.Minute), "br=800", 200), fetch(3, "/a", time.Minute),
		with(fetch(4, "/a", 0), "", 404), with(fetch(4, "/a", 0), "", 404), with(fetch(4, "/a", 0), "", 403), with(fetch(4, "/broken", 0), "", 404),
	)}, nil)
	video, err := state.Video(api.VideoRequest{Video: "/a"})
	testkit.Must(t, err)
	got := fmt.Sprintf("%v %v %v %v %+v %v", video.PeakConcurrent, noon.Sub(video.PeakAt), video.MeanSeconds, video.Failures, video.Playback, video.Breakdowns[api.DimCountry])
	if want := "2 4m0s 120 [{404 2} {403 1}] {ReportingViews:2 ConfirmedPlays:1 Stalls:1 MeanBitrate:400} [{DE 2} { 1}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for id, known := range map[string]bool{"/broken": true, "/unheard-of": false} {
		if video, err := state.Video(api.VideoRequest{Video: id}); err != nil || video.Known != known || video.Views != 0 {
			t.Errorf("%s: got %+v and %v", id, video, err)
		}
	}

	query, err := state.Query(t.Context(), api.QueryRequest{By: api.List{"viewer", "day", "video"}, Where: api.Conditions{"country=de", "country=FR", "video=/a"}}, true)
	if err != nil || len(query.Rows) != 2 || *query.Rows[0].Day != "2026-10-25" {
		t.Errorf("got %+v and %v", query, err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := state.Query(stopped, api.QueryRequest{}, false); !errors.Is(err, context.Canceled) {
		t.Errorf("a query that ran out of time gave %v", err)
	}
}

func TestBadQuestionsSayWhatToDo(t *testing.T) {
	state := setup{now: noon}.layers(t, []*event.Batch{event.BatchOf(fetch(1, "/a", 0))}, nil)
	top := func(r api.TopRequest) error { _, err := state.Top(r); return err }
	query := func(r api.QueryRequest) error { _, err := state.Query(t.Context(), r, false); return err }
	_, longSeries := state.Video(api.VideoRequest{Video: "/a", Step: "1m", Range: api.Range{Last: "30d"}})
	for want, err := range map[string]error{
		`did you mean "viewers"?`:      top(api.TopRequest{By: "viewerz"}),
		"use 0 for all":                top(api.TopRequest{Limit: new(-1)}),
		"but not both":                 top(api.TopRequest{Range: api.Range{Last: "1h", To: "2026-01-01"}}),
		"write it like 2026-11-02":     top(api.TopRequest{Range: api.Range{From: "02/11/2026"}}),
		"give the next day":            top(api.TopRequest{Range: api.Range{From: "2026-11-02", To: "2026-11-02"}}),
		"such as Europe/Berlin":        top(api.TopRequest{Range: api.Range{TZ: "Berlin"}}),
		"use whole minutes":            top(api.TopRequest{Range: api.Range{Last: "30s"}}),
		`did you mean "referrer"?`:     query(api.QueryRequest{By: api.List{"referer"}}),
		"write it like country=DE":     query(api.QueryRequest{Where: api.Conditions{"DE"}}),
		"only an admin may ask":        query(api.QueryRequest{Where: api.Conditions{"viewer=1"}}),
		"use a longer step or a short": longSeries,
	} {
		if refusal, ok := errors.AsType[*api.Error](err); !ok || !strings.Contains(refusal.Message, want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}
