package draw

import (
	"strings"
	"testing"
)

func TestALongPathKeepsWhatTellsItApart(t *testing.T) {
	for path, want := range map[string]string{
		"/vod/ocean":                 "/vod/ocean",
		"/archive/2026/vod/ocean":    "…/vod/ocean",
		"/videos/lesson-twelve":      "lesson-twelve",
		"/videos/a-long-lesson-no-7": "a-long-…n-no-7",
		"/東京の夜景を空から見る":               "東京の… ら見る",
	} {
		if got := strings.TrimSpace(Block{Plain.Path(path, 14)}.String()); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
