package speed

import (
	"hash/maphash"
	"math"

	"github.com/viewtally/viewtally/hub/generation"
)

// forgotten is a sketch of how late the stretches ended that have been dropped for each key.
type forgotten struct {
	size  int
	cells []generation.Minute // by hash of key; one past the last minute, or zero
}

// note records that a stretch of a key, which ended at an instant, has been dropped.
func (f *forgotten) note(k key, end int64) {
	if f.cells == nil {
		f.cells = make([]generation.Minute, f.size)
	}
	for _, cell := range f.cellsOf(k) {
		*cell = max(*cell, generation.MinuteOf(end)+1)
	}
}

// until returns an instant that no dropped stretch of a key went beyond. It is
// seldom much later than it need be, and before all time if none was dropped.
func (f *forgotten) until(k key) int64 {
	if f.cells == nil {
		return math.MinInt64
	}
	cells := f.cellsOf(k)
	if end := min(*cells[0], *cells[1], *cells[2]); end > 0 {
		return end.Millis() - 1
	}
	return math.MinInt64
}

func (f *forgotten) cellsOf(k key) (cells [3]*generation.Minute) {
	hash := maphash.Comparable(seed, k)
	for i := range cells {
		cells[i] = &f.cells[(hash+uint64(i)*(hash>>32))%uint64(len(f.cells))]
	}
	return cells
}
