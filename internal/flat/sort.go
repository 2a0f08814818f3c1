package flat

import (
	"iter"
	"math/bits"
	"slices"
)

const (
	digitBits = 11
	// radixFrom is the length at which clearing the counters starts to pay.
	radixFrom = 256
)

// Key returns a sort key for SortKeys: an order, and the index that it is for.
func Key(order uint32, index int) uint64 { return uint64(order)<<32 | uint64(index) }

// SortKeys sorts keys made by Key, which must come in order of index, in linear
// time. It returns the sorted keys and the other of the two buffers.
func SortKeys(keys, spare []uint64) (sorted, rest []uint64) { return sortAbove(32, keys, spare) }

// Sort is SortKeys for plain numbers.
func Sort(numbers, spare []uint64) (sorted, rest []uint64) { return sortAbove(0, numbers, spare) }

// Ties yields each run of two or more sorted keys that have the same order.
func Ties(keys []uint64) iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		for start, end := 0, 1; start < len(keys); end++ {
			if end < len(keys) && keys[end]>>32 == keys[start]>>32 {
				continue
			}
			if end > start+1 && !yield(keys[start:end]) {
				return
			}
			start = end
		}
	}
}

func sortAbove(lowestBit int, keys, spare []uint64) (sorted, rest []uint64) {
	if len(keys) < radixFrom {
		slices.Sort(keys)
		return keys, spare
	}
	var differing uint64
	for _, key := range keys {
		differing |= key ^ keys[0]
	}
	spare = slices.Grow(spare[:0], len(keys))[:len(keys)]
	for shift := lowestBit; shift < bits.Len64(differing); shift += digitBits {
		var next [1 << digitBits]uint32
		for _, key := range keys {
			next[key>>shift%(1<<digitBits)]++
		}
		start := uint32(0)
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, key := range keys {
			digit := key >> shift % (1 << digitBits)
			spare[next[digit]] = key
			next[digit]++
		}
		keys, spare = spare, keys
	}
	return keys, spare
}
