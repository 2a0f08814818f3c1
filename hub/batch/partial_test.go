package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func mixedBatches() (batches []*event.Batch) {
	random := rand.New(rand.NewPCG(3, 0))
	for number := range uint64(60) {
		events := make([]event.Event, 1000)
		for i := range events {
			path := []string{"/v/film%d.mp4", "/live/part%d.m3u8", "/live/part%d0.ts"}[random.IntN(3)]
			events[i] = event.Event{
				Viewer: random.Uint64N(100) << 57, Time: random.Int64N(2000) * 600_000, Path: fmt.Appendf(nil, path, random.Uint64N(2+number/10)),
				Status: []uint16{200, 206, 200, 404}[random.IntN(4)], Bytes: 4000, Host: fmt.Append(nil, random.IntN(3)),
			}
			if i%10 == 0 {
				events[i] = event.Event{Kind: event.Reading, Device: fmt.Append(nil, random.IntN(5)), Metric: []byte("temp"), Time: random.Int64N(500), Value: random.Float64()}
			}
		}
		batches = append(batches, event.BatchOf(events...))
		batches[number].Number = number
	}
	return batches
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestADamagedPartIsRefused(t *testing.T) {
	options := Options{Rules: rules.Default(), Path: filepath.Join(t.TempDir(), "g"), Workers: 1}
	var exported bytes.Buffer
	part := NewPart(options, &exported)
	defer part.Close()
	testkit.Must(t, errors.Join(part.Add(0, mixedBatches()[0]), part.Export()))
	for fromEnd := 1; fromEnd <= exported.Len(); fromEnd += 1 + fromEnd/3 {
		data := bytes.Clone(exported.Bytes())
		data[len(data)-fromEnd] ^= 4
		count := New(options)
		defer count.Close()
		err := count.Merge(sectionOf(data))
		if err == nil {
			_, err = count.Finish(t.Context())
		}
		if !errors.Is(err, envelope.ErrDamaged) {
			t.Errorf("with a bit flipped %d bytes from the end: %v", fromEnd, err)
		}
	}
}

func TestSplittingACountChangesNothing(t *testing.T) {
	countIn := func(parts, memory int) *generation.Generation {
		counts := make([]*Count, parts)
		exported := make([]bytes.Buffer, parts)
		for i := range counts {
			options := Options{Rules: rules.Default(), Path: filepath.Join(t.TempDir(), "g"), Workers: 2, Memory: memory}
			if counts[i] = New(options); i > 0 {
				counts[i] = NewPart(options, &exported[i])
			}
			defer counts[i].Close()
		}
		for i, batch := range mixedBatches() {
			testkit.Must(t, counts[(i+1)%parts].Add(i%2, batch))
		}
		for i := 1; i < parts; i++ {
			testkit.Must(t, counts[i].Export())
			testkit.Must(t, counts[0].Merge(sectionOf(exported[i].Bytes())))
		}
		g, err := counts[0].Finish(t.Context())
		testkit.Must(t, err)
		t.Cleanup(g.Release)
		return g
	}
	readings := func(g *generation.Generation) map[string]float64 {
		all := map[string]float64{}
		for name, series := range g.AllSeries("", "") {
			for i := range series.Len() {
				all[fmt.Sprint(name, " ", series.At(i).Time)] = series.At(i).Value
			}
		}
		return all
	}
	want := countIn(1, 0)
	if len(want.Views) < 1000 || want.Readings < 1000 || len(want.Failures()) == 0 {
		t.Fatalf("too little to compare: %+v", want.Stamp)
	}
	for _, memory := range []int{0, 1} {
		got := countIn(5, memory)
		if !slices.Equal(got.Views, want.Views) || !slices.Equal(got.Failures(), want.Failures()) || !maps.Equal(readings(got), readings(want)) {
			t.Errorf("in %d bytes: %d views and %d readings, against %d and %d", memory, len(got.Views), got.Readings, len(want.Views), want.Readings)
		}
	}
}
