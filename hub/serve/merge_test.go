package serve_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/batch"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/serve"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// tracked is a catalogue without titles.
type tracked []string

func (t tracked) IDs() []string                  { return t }
func (t tracked) Title(id string) (string, bool) { return "", t.has(id) }
func (t tracked) has(id string) bool             { return slices.Contains(t, id) }

// A setup says how the two layers are made.
type setup struct {
	rules     *rules.Rules
	sizes     speed.Sizes
	catalogue tracked
	now       time.Time
}

// layers counts some batches into a generation, and leaves others to the speed layer.
func (s setup) layers(t *testing.T, counted, recent []*event.Batch) *serve.State {
	t.Helper()
	const workers = 3
	s.rules = cmp.Or(s.rules, rules.Default())
	count := batch.New(batch.Options{
		Rules: s.rules, Listed: s.catalogue.has, Path: filepath.Join(t.TempDir(), "g"),
		Stamp: generation.Stamp{Created: s.now}, Workers: workers,
	})
	defer count.Close()
	for i, b := range counted {
		testkit.Must(t, count.Add(i%workers, b))
	}
	g, err := count.Finish(t.Context())
	testkit.Must(t, err)
	t.Cleanup(g.Release)
	layer := speed.New(speed.Options{Generation: g, Rules: s.rules, Tracked: s.catalogue.has, Sizes: s.sizes, Now: func() time.Time { return s.now }})
	for _, b := range recent {
		layer.Add(b)
	}
	return &serve.State{Generation: g, Speed: layer, Catalogue: s.catalogue, Whole: true, Now: s.now}
}

func batchesOf(requests []request, size int) (batches []*event.Batch) {
	for part := range slices.Chunk(requests, size) {
		var events []event.Event
		for _, r := range part {
			events = append(events, r.Event)
		}
		batches = append(batches, event.BatchOf(events...))
	}
	return batches
}

// A history is random requests, in their order of arrival.
type history struct {
	*rand.Rand
	seed     uint64
	requests []request
	span     int64
	rules    *rules.Rules
	views    []view
}

func newHistory(t *testing.T, seed uint64, size int) *history {
	h := &history{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed}
	h.span = []int64{120, 600, 3000}[h.IntN(3)] * minute
	viewers, videos := 1+h.IntN(size/20), 1+h.IntN(30)
	for range 1 + h.IntN(size) {
		h.requests = append(h.requests, randomRequest(h.Rand, viewers, videos, h.span))
	}
	// Anything from all in order to all out of order.
	lateness := []int64{1, 40 * minute, h.span}[h.IntN(3)]
	for i := range h.requests {
		h.requests[i].Position = uint64(h.requests[i].Time + h.Int64N(lateness))
	}
	slices.SortFunc(h.requests, func(a, b request) int { return cmp.Compare(a.Position, b.Position) })
	var err error
	// The bounds are for the lessons in force, so none may be learnt between the layers.
	h.rules, err = rules.Parse("rules", fmt.Sprintf("keep_ids = ['.']\nview_gap = '%dm'", []int{2, 30}[h.IntN(2)]))
	testkit.Must(t, err)
	h.views = modelViews(h.requests, h.rules.Gap)
	return h
}

// randomRange returns all time at first, and then any minutes.
func (h *history) randomRange(round int) (r api.Range, from, to int64) {
	if round == 0 {
		return r, 0, math.MaxInt64
	}
	from = origin + h.Int64N(h.span/minute)*minute
	to = from + (1+h.Int64N(h.span/minute))*minute
	format := func(at int64) string { return time.UnixMilli(at).UTC().Format(time.RFC3339) }
	return api.Range{From: format(from), To: format(to)}, from, to
}

func figuresOf(row api.Row) api.Group {
	return api.Group{Views: row.Views, Viewers: row.Viewers, Requests: row.Requests, Bytes: row.Bytes}
}

func TestARecountEqualsTheModel(t *testing.T) {
	for seed := range uint64(40) {
		h := newHistory(t, seed, 400)
		state := setup{rules: h.rules}.layers(t, batchesOf(h.requests, 1+h.IntN(50)), nil)
		for round := range 5 {
			r, from, to := h.randomRange(round)
			want := modelFigures(h.views, from, to, byVideo)
			ranked := slices.SortedFunc(maps.Keys(want), func(a, b string) int {
				return cmp.Or(cmp.Compare(want[b].Viewers, want[a].Viewers), strings.Compare(a, b))
			})
			limit := h.IntN(8)
			if limit > 0 {
				ranked = ranked[:min(limit, len(ranked))]
			}
			top, err := state.Top(api.TopRequest{Range: r, Limit: &limit, By: api.ByViewers})
			testkit.Must(t, err)
			if !top.Exact || top.Total.Videos != int64(len(want)) || !slices.EqualFunc(top.Videos, ranked, func(row api.Row, id string) bool {
				return row.Video == id && figuresOf(row) == want[id] && row.ViewsLow == row.Views && row.ViewsHigh == row.Views
			}) {
				t.Fatalf("seed %d, %+v: got %+v, want %v", seed, r, top, want)
			}

			query, err := state.Query(t.Context(), api.QueryRequest{Range: r, By: api.List{"referrer", "hour"}}, false)
			testkit.Must(t, err)
			got := map[string]api.Group{}
			for _, row := range query.Rows {
				got[*row.Referrer+*row.Hour] = api.Group{Views: row.Views, Viewers: row.Viewers, Requests: row.Requests, Bytes: row.Bytes}
			}
			want = modelFigures(h.views, from, to, func(v view) string {
				return v.referrer + time.UnixMilli(v.first).UTC().Truncate(time.Hour).Format(time.RFC3339)
			})
			if !maps.Equal(got, want) {
				t.Fatalf("seed %d, %+v: the query gives %v, want %v", seed, r, got, want)
			}
		}
	}
}

func TestBoundsHoldWhateverTheOrderAndTheSizes(t *testing.T) {
	var rows, open, exact int
	for seed := range uint64(400) {
		h := newHistory(t, seed, 300)
		s := setup{rules: h.rules, catalogue: tracked{"/v/clip1", "/v/never"}}
		if seed%4 != 0 {
			s.sizes = speed.Sizes{Videos: 1 + h.IntN(12), Entries: 1 + h.IntN(200), Slices: 1 + h.IntN(150), Pairs: 1 << h.IntN(10)}
		}
		cut, size := h.IntN(len(h.requests)+1), 1+h.IntN(40)
		state := s.layers(t, batchesOf(h.requests[:cut], size), batchesOf(h.requests[cut:], size))
		for round := range 6 {
			r, from, to := h.randomRange(round)
			want := modelFigures(h.views, from, to, byVideo)
			top, err := state.Top(api.TopRequest{Range: r, Limit: new(0)})
			testkit.Must(t, err)
			listed := top.Videos
			for id := range modelFigures(h.views, 0, math.MaxInt64, byVideo) {
				video, err := state.Video(api.VideoRequest{Range: r, Video: id})
				testkit.Must(t, err)
				listed = append(listed, video.Row)
			}
			for _, row := range listed {
				truth := want[row.Video]
				if truth.Views < row.ViewsLow || truth.Views > row.ViewsHigh || row.Views < row.ViewsLow || row.Views > row.ViewsHigh {
					t.Fatalf("seed %d, %+v: %+v, and the truth is %+v", seed, r, row, truth)
				}
				if top.Exact && figuresOf(row) != truth {
					t.Fatalf("seed %d, %+v: %+v is marked exact, and the truth is %+v", seed, r, row, truth)
				}
				if rows++; row.ViewsLow != row.ViewsHigh {
					open++
				}
			}
			if top.Exact {
				exact++
			}
			if all := modelFigures(h.views, from, to, func(view) string { return "" })[""]; round == 0 && (top.Total.Requests != all.Requests || top.Total.Bytes != all.Bytes) {
				t.Fatalf("seed %d: the total is %+v, and the truth %+v", seed, top.Total, all)
			}
		}
	}
	if open < rows/10 || open > rows*9/10 || exact == 0 {
		t.Errorf("the histories no longer try every case: %d of %d rows had open bounds, and %d replies were exact", open, rows, exact)
	}
}

func TestDefaultSketchesAreRightForLateEvents(t *testing.T) {
	for seed := range uint64(100) {
		h := newHistory(t, seed, 300)
		h.requests = slices.DeleteFunc(h.requests, func(r request) bool { return r.manifest })
		views, cut := modelViews(h.requests, h.rules.Gap), h.IntN(len(h.requests)+1)
		state := setup{rules: h.rules}.layers(t, batchesOf(h.requests[:cut], 20), batchesOf(h.requests[cut:], 1+h.IntN(20)))
		for round := range 5 {
			r, from, to := h.randomRange(round)
			want := modelFigures(views, from, to, byVideo)
			ranked := slices.SortedFunc(maps.Keys(want), func(a, b string) int { return cmp.Or(cmp.Compare(want[b].Views, want[a].Views), strings.Compare(a, b)) })
			top, err := state.Top(api.TopRequest{Range: r, Limit: new(4)})
			testkit.Must(t, err)
			if !slices.EqualFunc(top.Videos, ranked[:min(4, len(ranked))], func(row api.Row, id string) bool {
				return row.Video == id && row.ViewsLow == want[id].Views && row.ViewsHigh == want[id].Views
			}) {
				t.Fatalf("seed %d, %+v: got %+v, want %v", seed, r, top.Videos, want)
			}
		}
	}
}
