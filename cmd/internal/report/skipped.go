package report

import (
	"cmp"
	"strings"

	"github.com/viewtally/viewtally/internal/best"
	"github.com/viewtally/viewtally/sketches"
)

// mostSkippedPaths is how many paths are summed exactly. Beyond that, the light ones are estimated.
const mostSkippedPaths = 1 << 16

// A SkippedPath is one whose requests were not taken for media.
type SkippedPath struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// SkippedPaths sums up the bytes sent for skipped paths. The zero value is ready to use.
type SkippedPaths struct {
	bytes *sketches.HeavyHitters[struct{}]
}

func (s *SkippedPaths) add(path string, bytes int64) {
	if s.bytes == nil {
		s.bytes = sketches.NewHeavyHitters[struct{}](mostSkippedPaths)
	}
	if bytes > 0 {
		s.bytes.Add(path, uint64(bytes))
	}
}

// Heaviest returns up to n paths, most bytes first.
func (s *SkippedPaths) Heaviest(n int) []SkippedPath {
	heaviest := best.New(n, func(a, b SkippedPath) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Path, b.Path))
	})
	if s.bytes != nil {
		for _, entry := range s.bytes.Entries() {
			heaviest.Offer(SkippedPath{entry.Key, int64(entry.Estimate())})
		}
	}
	return append([]SkippedPath{}, heaviest.Sorted()...)
}
