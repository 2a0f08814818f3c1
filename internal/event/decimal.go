package event

import (
	"math"
	"slices"
)

// Devices mostly report short decimals, whose bits as a float64 look random. So
// a value is stored as digits, which are divided by ten to the power of its
// group's places, and as how far its bits lie from the result's. That distance
// is nearly always zero, and brings back any float64 exactly.

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func digitsOf(bits, places uint64) uint64 {
	digits := math.Round(math.Float64frombits(bits) * powersOfTen[places])
	if math.Abs(digits) < 1<<53 {
		return uint64(int64(digits))
	}
	return 0
}

func bitsOf(digits, places uint64) uint64 {
	return math.Float64bits(float64(int64(digits)) / powersOfTen[places%uint64(len(powersOfTen))])
}

func distance(bits, places uint64) uint64 {
	return zigzag(bits - bitsOf(digitsOf(bits, places), places))
}

// placesOf returns the decimal places that suit all the values that are decimals.
func placesOf(values []uint64) (places uint64) {
	const near = 16 // allows for the rounding errors of a device's arithmetic
	for _, bits := range values {
		for more := places; more < uint64(len(powersOfTen)); more++ {
			if distance(bits, more) < near {
				places = more
				break
			}
		}
	}
	return places
}

// storedColumns returns the batch's columns, with Value as it is stored.
func (b *Batch) storedColumns() []*Column {
	columns := b.columns()
	if !b.readings {
		return columns
	}
	places := &Column{tag: placesTag, Values: make([]uint64, b.Groups())}
	digits := &Column{tag: digitsTag, Values: make([]uint64, b.Len())}
	distances := &Column{tag: ValueTag, Values: make([]uint64, b.Len())}
	for group := range places.Values {
		from, to := b.Rows(group)
		p := placesOf(b.Value.Values[from:to])
		places.Values[group] = p
		for row := from; row < to; row++ {
			bits := b.Value.Values[row]
			digits.Values[row], distances.Values[row] = digitsOf(bits, p), distance(bits, p)
		}
	}
	columns[slices.Index(columns, &b.Value)] = distances
	return append(columns, places, digits)
}

// restoreReadings undoes storedColumns, and adds the columns that were left out for being all zero.
func (b *Batch) restoreReadings(skip []Tag) {
	isPart := func(c *Column) bool { return c.tag == placesTag || c.tag == digitsTag }
	if !b.readings && !slices.Contains(b.Kind.Values, uint64(Reading)) && !slices.ContainsFunc(b.unknown, isPart) {
		return
	}
	places, digits := b.column(placesTag), b.column(digitsTag)
	b.unknown = slices.DeleteFunc(b.unknown, isPart)
	if slices.Contains(skip, KindTag) || slices.Contains(skip, ValueTag) {
		b.readings = false
		return
	}
	b.allowReadings()
	b.padReadings(b.Len())
	places.pad(b.Groups())
	digits.pad(b.Len())
	for group, p := range places.Values {
		for row, end := b.Rows(group); row < end; row++ {
			b.Value.Values[row] = bitsOf(digits.Values[row], p) + unzigzag(b.Value.Values[row])
		}
	}
}
