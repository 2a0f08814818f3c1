package copies

import (
	"iter"
	"math"
	"slices"
)

// An interval is a range of times or of positions, with both ends included.
type interval struct{ first, last uint64 }

var noInterval = interval{first: math.MaxUint64}

func at(value uint64) interval { return interval{value, value} }

func (i interval) join(other interval) interval {
	return interval{min(i.first, other.first), max(i.last, other.last)}
}

func (i interval) overlaps(other interval) bool {
	return max(i.first, other.first) <= min(i.last, other.last)
}

// Instants are times in order, each once.
type instants []uint64

func instantsOf(marks []mark) instants {
	times := make([]uint64, len(marks))
	for i := range marks {
		times[i] = marks[i].time
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func (s instants) anyIn(times interval) bool {
	i, _ := slices.BinarySearch(s, times.first)
	return i < len(s) && s[i] <= times.last
}

// Bounds sum up some events of one log.
type bounds struct {
	positions, times interval
	original         interval // the times of those that count, or are aliases
	events           int
}

var noBounds = bounds{positions: noInterval, times: noInterval, original: noInterval}

func (b *bounds) add(other bounds) {
	b.positions = b.positions.join(other.positions)
	b.times = b.times.join(other.times)
	b.original = b.original.join(other.original)
	b.events += other.events
}

// cover adds some rows, given as three columns.
func (b *bounds) cover(positions, times, verdicts []uint64) {
	where, when, original := b.positions, b.times, b.original
	for i, position := range positions {
		where = where.join(at(position))
		when = when.join(at(times[i]))
		if verdict(verdicts[i]) != repeat {
			original = original.join(at(times[i]))
		}
	}
	b.positions, b.times, b.original = where, when, original
	b.events += len(positions)
}

// A timeline finds the numbered things, such as segments, that overlap a time.
// Neighbours are mostly close in time, so it can pass over whole blocks of them.
type timeline struct {
	items, blocks []interval
}

const blockSize = 64

func (t *timeline) widen(item int, times interval) {
	for len(t.items) <= item {
		t.items = append(t.items, noInterval)
	}
	for len(t.blocks) <= item/blockSize {
		t.blocks = append(t.blocks, noInterval)
	}
	t.items[item] = t.items[item].join(times)
	t.blocks[item/blockSize] = t.blocks[item/blockSize].join(times)
}

// during yields the things that overlap some times, the highest number first.
func (t *timeline) during(times interval) iter.Seq[int] {
	return func(yield func(int) bool) {
		for item := len(t.items) - 1; item >= 0; item-- {
			if !t.blocks[item/blockSize].overlaps(times) {
				item -= item % blockSize
			} else if t.items[item].overlaps(times) && !yield(item) {
				return
			}
		}
	}
}
