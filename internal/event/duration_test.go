package event

import "testing"

func TestADurationSpansItsRequest(t *testing.T) {
	const at, week = 1_793_613_600_000, 7 * 24 * 3600 * 1000
	for _, tc := range []struct {
		name         string
		milliseconds int64
		timeIsStart  bool
		time         int64
		first, last  int64
	}{
		{"unknown", -1, true, at, at, at},
		{"instant", 0, false, at, at, at},
		{"under a second", 999, true, at, at, at},
		{"stamped at its end", 1999, false, at, at - 1000, at},
		{"stamped at its start", 5_400_000, true, at, at, at + 5_400_000},
		{"longer than a week", 1 << 62, false, at, at - week, at},
		{"begun before 1970", 9000, false, 5000, 0, 5000},
		{"ended after 2999", 9000, true, MaxTime, MaxTime, MaxTime},
	} {
		d := DurationOf(tc.milliseconds, tc.timeIsStart)
		if first, last := d.Span(tc.time); first != tc.first || last != tc.last {
			t.Errorf("%s: got %d to %d, want %d to %d", tc.name, first, last, tc.first, tc.last)
		}
		if d.Known() != (tc.milliseconds >= 0) || (d <= Brief) != (tc.milliseconds < 1000) {
			t.Errorf("%s: the stored value is %d", tc.name, d)
		}
	}
}
