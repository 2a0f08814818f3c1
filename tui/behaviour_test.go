package tui

import (
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func TestTheSelectionFollowsItsVideo(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 80, 24)
	u.keys("jjjjjjj")
	u.sees("▸", " 8 ", "/vod/lesson-8 ")
	hub.rows[7], hub.rows[59] = hub.rows[59], hub.rows[7]
	u.wait(1)
	u.sees("▸", " 60 ", "▼52", "/vod/lesson-8 ")
	u.keys("G")
	u.sees("▸", "100", "/vod/lesson-100 ")
	u.keys("g")
	u.sees("▸", "/vod/lesson-1 ")
}

func TestADashboardLeftAloneKeepsShowingTheLeaders(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 80, 24)
	slices.Reverse(hub.rows[:100])
	u.wait(1)
	u.sees("▸", " 1 ", "/vod/lesson-100 ")
}

func TestAClimbAddsUpAndThenFades(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 80, 24)
	for row := 10; row > 7; row-- {
		hub.rows[row], hub.rows[row-1] = hub.rows[row-1], hub.rows[row]
		u.wait(1)
	}
	u.sees("▲3", "/vod/lesson-11 ")
	u.wait(int(moveLasts / time.Second))
	u.misses("▲")
}

func TestARecountVisiblySettlesEstimates(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 120, 24)
	u.sees("Coral", "~4,560", "4,500", "+60", "■□")
	hub.basis = api.Basis{Exact: true, Generation: 13}
	for i := range hub.rows {
		hub.rows[i].ViewsCounted, hub.rows[i].Estimated = hub.rows[i].Views, false
	}
	u.wait(1)
	u.sees("Coral", "✓4,560")
	u.sees("Recount 13")
	u.misses("~")
	u.wait(int(toastLasts / time.Second))
	u.misses("✓")
}

func TestSearchReachesBeyondTheTopHundred(t *testing.T) {
	u := open(t, busyHub(), 80, 24)
	u.keys("/ -117q")
	u.sees(`No video of all time matches "-117q"`)
	u.keys("backspace enter enter")
	u.sees("[2 Video]")
	u.sees("/vod/lesson-117")
	u.keys("esc esc")
	u.sees("▸", "/vod/lesson-1 ")
}

func TestKeysAndClicksChangeTheQuestion(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 80, 24)
	u.keys("rr o")
	if last := hub.asked[len(hub.asked)-1]; last.Last != "24h" || last.By != api.ByViewers {
		t.Errorf("asked for %+v", last)
	}
	u.send(tea.MouseClickMsg{X: 7, Y: 1, Button: tea.MouseLeft})
	u.sees("[1h]", "[viewers]")
	u.send(tea.MouseWheelMsg{Button: tea.MouseWheelDown})
	u.sees("▸", "Coral")
	u.keys("tab tab")
	u.sees("[3 Fleet]")
}

func TestPauseHoldsTheFigures(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 80, 24)
	u.keys("p")
	hub.rows[0].Views = 9999
	u.wait(30)
	u.sees("paused 30s")
	u.misses("9,999")
	u.misses("No answer")
	u.keys("p")
	u.sees("9,999")
}

func TestTheLastFiguresOutlastTheHub(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 80, 24)
	hub.err, hub.rows[0].Views = api.ErrNoHub, 9999
	u.wait(42)
	u.sees("42s old", "No answer from the hub")
	u.sees("9,000", "/vod/lesson-1 ")
	hub.err = nil
	u.wait(1)
	u.sees("● live")
	u.sees("9,999")
}

func TestAHubThatHangsIsAskedOnceAndFlagged(t *testing.T) {
	u := open(t, busyHub(), 80, 24)
	u.time = u.time.Add(time.Second)
	u.Update(answer(func() {})) // its questions are never answered
	u.time = u.time.Add(9 * time.Second)
	if _, command := u.Update(tea.KeyPressMsg{Code: tea.KeyDown}); command != nil {
		t.Error("it asked again")
	}
	u.View()
	u.sees("10s old")
	u.sees("▸", "Coral")
}

func TestOnlyAnAdminStartsARecount(t *testing.T) {
	for role, want := range map[jetstream.Role]int{jetstream.Admin: 1, jetstream.Reader: 0} {
		hub := busyHub()
		hub.role = role
		open(t, hub, 80, 24).keys("4 c")
		if hub.recounts != want {
			t.Errorf("%s: %d recounts, want %d", role, hub.recounts, want)
		}
	}
}

func TestASnapshotIsPlainText(t *testing.T) {
	var out strings.Builder
	testkit.Must(t, Snapshot(t.Context(), &out, busyHub(), 100))
	if got := out.String(); strings.ContainsAny(got, "\x1b\a\u202e") || !strings.Contains(got, "/vod/lesson-100") || !strings.Contains(got, "tokyo has been silent") {
		t.Errorf("got\n%q", got)
	}
}
