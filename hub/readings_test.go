package hub_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

var readingsEpoch = time.Date(2026, 11, 2, 0, 0, 0, 0, time.UTC)

type readingKey struct {
	device, metric string
	second         int
}

// A readingsRig sends readings to a hub, and keeps a plain model of them.
type readingsRig struct {
	*hubtest.Hub
	t        *testing.T
	first    map[readingKey]float64
	pending  []event.Event
	position uint64
}

func newReadingsRig(t *testing.T, config hub.Config) *readingsRig {
	return &readingsRig{Hub: hubtest.Start(t, config), t: t, first: map[readingKey]float64{}}
}

func (r *readingsRig) add(key readingKey, value float64) {
	if _, repeat := r.first[key]; !repeat {
		r.first[key] = value
	}
	r.position++
	r.pending = append(r.pending, event.Event{
		Position: r.position, Kind: event.Reading, Device: []byte(key.device), Metric: []byte(key.metric),
		Time: readingsEpoch.UnixMilli() + int64(key.second)*1000, Value: value,
	})
}

func (r *readingsRig) flush(agent string) {
	r.Send(agent, r.pending...)
	r.pending = nil
}

func (r *readingsRig) ask(request api.ReadingsRequest) api.Readings {
	r.t.Helper()
	reply, err := r.Readings(r.t.Context(), request)
	testkit.Must(r.t, err)
	return reply
}

// model answers for the minutes in [from, to), in steps of so many minutes if that is not zero.
func (r *readingsRig) model(device, metric string, from, to, step int) (rows []api.Summary) {
	var sum big.Rat
	for _, key := range slices.SortedFunc(maps.Keys(r.first), func(a, b readingKey) int {
		return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.metric, b.metric), a.second-b.second)
	}) {
		if cmp.Or(device, key.device) != key.device || cmp.Or(metric, key.metric) != key.metric || key.second < from*60 || key.second >= to*60 {
			continue
		}
		value, at := r.first[key], readingsEpoch.Add(time.Duration(key.second)*time.Second)
		next := api.Summary{Device: key.device, Metric: key.metric, Min: value, Max: value, FirstSeen: at}
		if step > 0 {
			next.Time = at.Truncate(time.Duration(step) * time.Minute)
		}
		if n := len(rows) - 1; n < 0 || rows[n].Device != next.Device || rows[n].Metric != next.Metric || !rows[n].Time.Equal(next.Time) {
			rows, sum = append(rows, next), big.Rat{}
		}
		row := &rows[len(rows)-1]
		row.Count, row.Min, row.Max, row.Last, row.LastSeen = row.Count+1, min(row.Min, value), max(row.Max, value), value, at
		row.Mean, _ = new(big.Rat).Quo(sum.Add(&sum, new(big.Rat).SetFloat64(value)), big.NewRat(row.Count, 1)).Float64()
	}
	return rows
}

func (r *readingsRig) check(device, metric string, from, to, step int) {
	r.t.Helper()
	minute := func(m int) string { return readingsEpoch.Add(time.Duration(m) * time.Minute).Format(time.RFC3339) }
	request := api.ReadingsRequest{Device: device, Metric: metric, Range: api.Range{To: minute(to)}}
	if from > 0 {
		request.From = minute(from)
	}
	if step > 0 {
		request.Step = fmt.Sprint(step, "m")
	}
	got, want := r.ask(request), r.model(device, metric, from, to, step)
	if !got.Exact || !slices.Equal(got.Readings, want) {
		r.t.Fatalf("%+v: got exact %v and\n%.2000s\nwant\n%.2000s", request, got.Exact, fmt.Sprint(got.Readings), fmt.Sprint(want))
	}
}

func TestReadingsEqualAPlainModelUnderLateAndRepeatedOnes(t *testing.T) {
	r, random := newReadingsRig(t, hub.Config{}), rand.New(rand.NewPCG(7, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for round := range 40 {
		for range 1 + random.IntN(3) {
			for range 1 + random.IntN(250) {
				r.add(readingKey{pick("cam", "cam-7", "kiosk"), pick("temp", "fps"), random.IntN(100 * (round + 1))}, float64(random.IntN(9000)-4000)/100)
			}
			r.flush(pick("edge1", "edge2"))
		}
		switch random.IntN(8) {
		case 0, 1:
			r.check("", "", 0, 99, 0)
			r.RunBatch()
		case 2:
			hubtest.Ask[api.Holdings](r.Hub, api.SealSubject, api.Empty{})
		case 3:
			r.Stop()
			r.Resume()
			r.Settle()
		}
		from := random.IntN(round + 1)
		r.check(pick("", "cam", "kiosk", "ca"), pick("", "temp"), from, from+1+random.IntN(60), []int{0, 1, 15}[random.IntN(3)])
	}
	r.RunBatch()
	r.check("", "", 0, 99, 0)
	r.check("", "", 0, 99, 30)
}

func TestReadingsAreNotViewsAndLeaveTheRankingExact(t *testing.T) {
	r := newReadingsRig(t, hub.Config{})
	r.Send("edge1", event.Event{Source: event.Source{1}, Kind: event.Message, Path: []byte("intro"), Time: readingsEpoch.UnixMilli()})
	r.RunBatch()
	r.add(readingKey{"cam", "/v/intro.mp4", 0}, 1)
	r.flush("edge1")
	for range 2 {
		if top := r.All(); !top.Exact || top.Total.Views != 1 || top.Total.Requests != 1 || top.Total.Videos != 1 {
			t.Errorf("got %+v, want exactly one view", top)
		}
		r.RunBatch()
	}
}

func TestPastTheLiveLimitsRepliesSaySoAndTheRecountIsExact(t *testing.T) {
	for _, sizes := range []speed.Sizes{{Series: 50}, {Readings: 100}} {
		r := newReadingsRig(t, hub.Config{Sizes: sizes})
		for i := range 8000 { // more than one page
			r.add(readingKey{fmt.Sprint("cam", i), "temp", 0}, 1)
			r.add(readingKey{fmt.Sprint("cam", i), "temp", 1}, float64(i))
		}
		r.flush("edge1")
		r.add(readingKey{"cam0", "temp", 600}, 41.5)
		r.flush("edge1")
		live := r.ask(api.ReadingsRequest{})
		if live.Exact || len(live.Readings) != 50 || live.Readings[0].Last != 41.5 || !strings.Contains(fmt.Sprint(live.Warnings), "batch run") {
			t.Errorf("%+v: got %d series and %+v, want 50 that are fresh, not exact, and a warning", sizes, len(live.Readings), live.Basis)
		}
		r.RunBatch()
		r.check("", "", 0, 99, 0)
	}
}

func TestRetractedReadingsGiveWayToTheirRepeats(t *testing.T) {
	r := newReadingsRig(t, hub.Config{})
	r.Send("edge1", event.Event{Source: event.Source{1}, Kind: event.Message, Path: []byte("intro"), Time: readingsEpoch.UnixMilli()})
	for value, agent := range []string{"edge1", "edge2"} {
		for _, key := range []readingKey{{"cam", "temp", 0}, {"cam", "fps", 0}, {"kiosk", "temp", 0}} {
			r.add(key, float64(value))
		}
		r.flush(agent)
	}
	before := maps.Clone(r.first)
	retract := func(request api.RetractRequest) api.Change {
		request.Reason, request.Yes = "a loose probe", true
		return hubtest.Ask[api.Change](r.Hub, api.RetractSubject, request)
	}
	retract(api.RetractRequest{Agent: "edge1", Device: "cam", Metric: "temp"})
	r.first[readingKey{"cam", "temp", 0}] = 1
	r.check("", "", 0, 9, 0)

	if c := retract(api.RetractRequest{Device: "kiosk"}); c.ReadingsBefore != 3 || c.ReadingsAfter != 2 || c.After.Views != 1 {
		t.Errorf("got %+v, want one reading fewer and the view left alone", c)
	}
	delete(r.first, readingKey{"kiosk", "temp", 0})
	r.check("", "", 0, 9, 0)

	for id := range uint64(2) {
		hubtest.Ask[api.Change](r.Hub, api.RetractUndoSubject, api.UndoRequest{ID: id + 1})
	}
	r.first = before
	r.check("", "", 0, 9, 0)
}
