// Package sketches counts streams of keys in fixed memory.
//
// Counts come with bounds that hold always, not just with some probability:
// chance decides only how wide they are. No type here is safe for concurrent use.
package sketches

import (
	"hash/maphash"
	"math/bits"
)

// One seed for the process lets sketches merge, and keeps outsiders from
// choosing keys that collide.
var seed = maphash.MakeSeed()

const countMinDepth = 4

// A CountMin gives an upper bound on each key's count. It updates
// conservatively, raising only the cells that would otherwise be too low.
type CountMin struct {
	width uint64
	cells []uint64
}

// NewCountMin returns a sketch of four rows of width cells. With probability
// 98%, a key's bound exceeds its count by less than e/width of all counts.
func NewCountMin(width int) *CountMin {
	width = max(width, 1)
	return &CountMin{width: uint64(width), cells: make([]uint64, countMinDepth*width)}
}

// Add counts key n more times, and returns its new bound.
func (c *CountMin) Add(key string, n uint64) uint64 {
	places := c.places(key)
	bound := c.lowest(places) + n
	c.raise(places, bound)
	return bound
}

// Raise makes key's bound at least count.
func (c *CountMin) Raise(key string, count uint64) { c.raise(c.places(key), count) }

// Bound returns a number that key's count does not exceed.
func (c *CountMin) Bound(key string) uint64 { return c.lowest(c.places(key)) }

// Merge adds the counts of other. It panics if their widths differ.
func (c *CountMin) Merge(other *CountMin) {
	if c.width != other.width {
		panic("sketches: merging count-min sketches of different widths")
	}
	for i, count := range other.cells {
		c.cells[i] += count
	}
}

func (c *CountMin) places(key string) (places [countMinDepth]uint64) {
	hash := maphash.String(seed, key)
	step := bits.RotateLeft64(hash, 32) | 1
	for row := range places {
		column, _ := bits.Mul64(hash, c.width)
		places[row] = uint64(row)*c.width + column
		hash += step
	}
	return places
}

func (c *CountMin) lowest(places [countMinDepth]uint64) uint64 {
	return min(c.cells[places[0]], c.cells[places[1]], c.cells[places[2]], c.cells[places[3]])
}

func (c *CountMin) raise(places [countMinDepth]uint64, count uint64) {
	for _, place := range places {
		c.cells[place] = max(c.cells[place], count)
	}
}
