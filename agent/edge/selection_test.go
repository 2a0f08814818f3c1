package edge

import "testing"

func TestSelectionFollowsWhatDecidesWhichLinesAreKept(t *testing.T) {
	base := selectionOf(Options{Keep: []string{"a", "b"}})
	for _, tc := range []struct {
		options Options
		same    bool
	}{
		{Options{Keep: []string{"b", "a", "a"}}, true},
		{Options{Keep: []string{"a", "b"}, Host: "example.com", GeoIP: "x", KeepParams: []string{"id"}}, true},
		{Options{Keep: []string{"a b"}}, false},
		{Options{Keep: []string{"a"}, Drop: []string{"b"}}, false},
		{Options{Keep: []string{"a", "b"}, Format: "caddy"}, false},
	} {
		if same := selectionOf(tc.options) == base; same != tc.same {
			t.Errorf("%+v: the same is %v, want %v", tc.options, same, tc.same)
		}
	}
}
