package axis

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestNarrowingASeriesLosesNoViews(t *testing.T) {
	var detail api.Detail
	for i := range 197 {
		detail.Series = append(detail.Series, api.Point{Time: time.Unix(int64(i)*900, 0), Views: 1})
	}
	for limit := 1; limit < 220; limit++ {
		series, sum := Views(detail, time.UTC, limit), int64(0)
		for _, views := range series.Values {
			sum += views
		}
		if sum != 197 || len(series.Values) > limit {
			t.Errorf("limit %d: %d views in %d values", limit, sum, len(series.Values))
		}
	}
}

func TestTicksStayRoundWhenTheClocksChange(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	testkit.Must(t, err)
	series := Series{time.Date(2026, time.October, 24, 17, 0, 0, 0, berlin), time.Hour, make([]int64, 24)}
	var labels []string
	for _, tick := range series.Ticks(4) {
		labels = append(labels, tick.Label)
	}
	if want := []string{"18:00", "25 Oct", "06:00", "12:00"}; !slices.Equal(labels, want) {
		t.Errorf("got %q, want %q", labels, want)
	}
}
