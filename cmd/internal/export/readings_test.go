package export

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestReadingsThatCountAreExportedByDay(t *testing.T) {
	h, dir := hubtest.Start(t, hub.Config{}), t.TempDir()
	first, second := []readingRow{{5, "cam", "temp", 41.5}, {5, "kiosk", "up", 1}}, []readingRow{{9 * millisADay, "cam", "temp", -0.1}}
	events := []event.Event{{Kind: event.Message, Path: []byte("intro")}}
	for i, row := range slices.Concat(second, first, []readingRow{{5, "cam", "temp", 99}}) {
		events = append(events, event.Event{
			Position: uint64(i + 1), Kind: event.Reading, Time: row.Time, Device: []byte(row.Device), Metric: []byte(row.Metric), Value: row.Value,
		})
	}
	h.Send("edge1", events...)
	wrote, err := To(t.Context(), h.Client, dir)
	testkit.Must(t, err)
	if wrote != (Summary{Events: 1, Views: 1, Readings: 3}) {
		t.Errorf("wrote %+v", wrote)
	}
	for date, want := range map[string][]readingRow{"1970-01-01": first, "1970-01-10": second} {
		files, _ := filepath.Glob(filepath.Join(dir, "readings", "date="+date, "*"))
		if len(files) != 1 {
			t.Fatalf("%s has the files %v, want one", date, files)
		}
		if got, err := parquet.ReadFile[readingRow](files[0]); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", date, got, err, want)
		}
	}
}
