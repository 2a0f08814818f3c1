package mqttin

import "testing"

func TestFiltersThatOverlapAreRefused(t *testing.T) {
	for _, tc := range []struct {
		a, b    string
		refused bool
	}{
		{"sensors/+device/#", "sensors/cam/temp", true},
		{"+/temp", "hall/+metric", true},
		{"hall/#", "hall", true},
		{"$share/group/hall/#", "hall/+", true},
		{"hall/+", "hall/+", false}, // one subscription
		{"hall/+", "hall", false},
		{"hall/+", "hall/+/+", false},
		{"hall/#", "yard/#", false},
		{"#", "$SYS/load", false},
	} {
		for _, texts := range [][]string{{tc.a, tc.b}, {tc.b, tc.a}} {
			if _, err := parsePatterns(texts); (err != nil) != tc.refused {
				t.Errorf("%q: got %v", texts, err)
			}
		}
	}
}
