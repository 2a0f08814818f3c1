package main

import (
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub/api"
)

func TestEveryKindOfFaultIsSurvived(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the real programs")
	}
	if err := run(t.Context(), options{faults: len(faults()), seed: 1, sites: 4, quick: true}, t.TempDir(), t.Output()); err != nil {
		t.Fatal(err)
	}
}

func TestTheCheckerCatchesEachKindOfWrongReply(t *testing.T) {
	earlier := &truth{4, map[string]figures{"a": {2, 2, 4, 40}}}
	written := &truth{10, map[string]figures{"a": {5, 4, 10, 100}}}
	reply := func(exact bool, low, high, requests int64) api.Top {
		return api.Top{Basis: api.Basis{Exact: exact}, Total: api.Total{Requests: requests}, Videos: []api.Row{
			{Video: "a", Views: low, ViewsLow: low, ViewsHigh: high, Viewers: min(low, 4), Requests: requests, Bytes: 10 * requests},
		}}
	}
	for _, tc := range []struct {
		top  api.Top
		want string
	}{
		{reply(true, 5, 5, 10), ""},
		{reply(true, 3, 3, 7), ""},
		{reply(false, 1, 1, 3), ""},
		{reply(false, 4, 6, 10), ""},
		{reply(false, 5, 5, 11), "only 10 were made"},
		{reply(true, 2, 2, 5), "had received 6"},
		{reply(false, 3, 4, 10), "bounded by"},
		{reply(false, 6, 7, 7), "bounded by"},
		{reply(false, 0, 1, 7), "bounded by"},
		{reply(true, 4, 5, 10), "should have"},
		{api.Top{Basis: api.Basis{Exact: true}, Total: api.Total{Requests: 10}}, "should have"},
	} {
		if err := judge(tc.top, had{6, earlier}, written); (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v, want %q", tc.top.Videos, err, tc.want)
		}
	}
}

func TestTheSoakTellsALeakFromWarmingUp(t *testing.T) {
	if err := (&gauge{values: []float64{1, 3, 5, 5, 5, 9, 5, 5}}).growth(); err != nil {
		t.Error(err)
	}
	if (&gauge{slack: 1, values: []float64{1, 2, 3, 4, 5, 6, 7, 8}}).growth() == nil {
		t.Error("steady growth passed")
	}
}
