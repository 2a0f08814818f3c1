package sketches

import (
	"slices"

	"github.com/axiomhq/hyperloglog"
)

const (
	// precision gives 4 KiB of registers and a standard error of 1.6%.
	precision = 12
	// exactUpTo hashes take half the memory of the registers.
	exactUpTo = 256
)

// A Distinct counts distinct values: exactly up to 256, and from there with a
// HyperLogLog of 4 KiB whose standard error is 1.6%. The zero value is empty.
type Distinct struct {
	few  []uint64
	many *hyperloglog.Sketch
}

// Add counts a value, given as a well-mixed 64-bit hash.
func (d *Distinct) Add(hash uint64) {
	switch {
	case d.many != nil:
		d.many.InsertHash(hash)
	case !slices.Contains(d.few, hash):
		if d.few = append(d.few, hash); len(d.few) > exactUpTo {
			d.grow()
		}
	}
}

// Exact reports whether Estimate is the true count.
func (d *Distinct) Exact() bool { return d.many == nil }

// Estimate returns the number of distinct values. Unless Exact, it reads every
// register, so callers in a hurry should keep the result.
func (d *Distinct) Estimate() uint64 {
	if d.many == nil {
		return uint64(len(d.few))
	}
	return d.many.Estimate()
}

// Merge adds the values of other.
func (d *Distinct) Merge(other *Distinct) {
	for _, hash := range other.few {
		d.Add(hash)
	}
	if other.many != nil {
		d.grow()
		_ = d.many.Merge(other.many) // fails only if precisions differ
	}
}

func (d *Distinct) grow() {
	if d.many == nil {
		d.many, _ = hyperloglog.NewSketch(precision, false) // fails only for a precision out of range
	}
	for _, hash := range d.few {
		d.many.InsertHash(hash)
	}
	d.few = nil
}
