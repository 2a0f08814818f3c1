package alert

import (
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub/api"
)

func TestWhenAnAgentRaisesAnAlert(t *testing.T) {
	silent := api.AgentStatus{State: api.AgentSilent}
	spool := func(percent, backlog int64) api.AgentStatus {
		return api.AgentStatus{SpoolBytes: percent, SpoolMax: 100, Backlog: backlog}
	}
	for _, tc := range []struct {
		name      string
		agent     api.AgentStatus
		uptime    time.Duration
		was, want string
	}{
		{"silent", silent, time.Hour, "", api.AgentIsSilent},
		{"not heard yet by a hub that has just started", silent, time.Second, "", ""},
		{"silent before that start too", silent, time.Second, api.AgentIsSilent, api.AgentIsSilent},
		{"a spool with room", spool(79, 1), time.Hour, "", ""},
		{"a spool nearly full", spool(80, 1), time.Hour, "", api.SpoolFilling},
		{"a spool full of spare copies", spool(99, 0), time.Hour, "", ""},
		{"a spool that has barely shrunk", spool(70, 1), time.Hour, api.SpoolFilling, api.SpoolFilling},
		{"a spool that has shrunk", spool(59, 1), time.Hour, api.SpoolFilling, ""},
	} {
		now, got := time.Now(), ""
		for _, a := range OfAgents([]api.AgentStatus{tc.agent}, Set{{Kind: tc.was}}, now.Add(-tc.uptime), now) {
			got += a.Kind
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestWhenAVideoTrends(t *testing.T) {
	for _, tc := range []struct {
		views, usual int64
		was, want    bool
	}{
		{99, 0, false, false}, {100, 0, false, true}, {399, 100, false, false}, {400, 100, false, true},
		{200, 100, true, true}, {199, 100, true, false}, {49, 0, true, false},
	} {
		var raised Set
		if tc.was {
			raised = Set{{Kind: api.VideoTrending}}
		}
		if got := OfTrends([]api.Row{{Views: tc.views, Trend: new(float64(tc.views - tc.usual))}}, raised); len(got) == 1 != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestAnIDCannotCallAChatChannel(t *testing.T) {
	if got := noticeOf(api.Alert{Message: "<!channel> @all"}, time.Now()).Text; strings.Contains(got, "<!") || strings.Contains(got, "@all") {
		t.Errorf("got %q", got)
	}
}
