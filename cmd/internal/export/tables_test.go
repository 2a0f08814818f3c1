package export

import (
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestEventsAreExportedWithTheirUserAndDuration(t *testing.T) {
	h, dir := hubtest.Start(t, hub.Config{}), t.TempDir()
	plain := event.Event{Position: 1, Time: 100_000, Status: 200, Path: []byte("/a.mp4")}
	long := plain
	long.Position, long.User, long.UserIsViewer, long.Duration = 2, 0xabc, true, event.DurationOf(90_500, false)
	h.Send("edge1", plain, long)
	_, err := To(t.Context(), h.Client, dir)
	testkit.Must(t, err)

	files, err := filepath.Glob(filepath.Join(dir, "events", "*", "*"))
	testkit.Must(t, err)
	rows := map[int64]eventRow{}
	for _, file := range files {
		read, err := parquet.ReadFile[eventRow](file)
		testkit.Must(t, err)
		for _, row := range read {
			rows[row.Position] = row
		}
	}
	if row := rows[1]; row.User != "" || row.UserIsViewer || row.Duration != nil || row.Started != 100_000 {
		t.Errorf("with neither: got %+v", row)
	}
	if row := rows[2]; row.User != "0000000000000abc" || !row.UserIsViewer || row.Duration == nil || *row.Duration != 90 || row.Started != 10_000 {
		t.Errorf("with both: got %+v", row)
	}
}
