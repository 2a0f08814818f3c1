package page

import (
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

func render(t *testing.T, top api.Top) string {
	t.Helper()
	var page strings.Builder
	testkit.Must(t, Write(&page, top))
	return page.String()
}

func TestThePageShowsChangesAndKeepsTextHarmless(t *testing.T) {
	const hostile = `"><script>alert(1)</script>`
	from := time.Date(2026, time.November, 2, 0, 0, 0, 0, time.UTC)
	page := render(t, api.Top{
		Basis: api.Basis{From: from, To: from.Add(48 * time.Hour), Warnings: []string{hostile}},
		Total: api.Total{Views: 200, PreviousViews: new(int64(180))},
		Videos: []api.Row{
			{Video: "/a", Title: hostile, Views: 150, PreviousViews: new(int64(100)), Estimated: true},
			{Video: hostile, Views: 40, PreviousViews: new(int64(80))},
			{Video: "/c", Views: 10, PreviousViews: new(int64(0))},
		},
		Detail: &api.Detail{
			Series:     []api.Point{{Time: from, Views: 120}, {Time: from.Add(24 * time.Hour), Views: 60}},
			Breakdowns: map[api.Dimension][]api.Share{api.DimReferrer: {{Value: hostile, Views: 200}}},
		},
	})
	for _, want := range []string{"2 Nov 2026 00:00 to 4 Nov 2026 00:00 UTC", "▲ 50%", "▼ 50%", ">new<", "~150", "Views per day", "height:140px", "height:70px"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	for _, unwanted := range []string{"<script", "src=", "href=", "url(", "ZgotmplZ"} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
	if got := strings.Count(page, "&lt;script&gt;"); got != 4 {
		t.Errorf("the hostile text shows %d times, want 4", got)
	}
}

func TestAnEmptyRankingSaysSo(t *testing.T) {
	if page := render(t, api.Top{}); !strings.Contains(page, "No views in this period") {
		t.Error(page)
	}
}
