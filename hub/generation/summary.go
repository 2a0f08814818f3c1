package generation

import (
	"math"
	"math/big"

	"github.com/viewtally/viewtally/internal/event"
)

// A Summary sums up readings of one series, each at a different time. It is the
// same in whatever order and groups they are added. The zero Summary has none.
type Summary struct {
	Count       int64
	Min, Max    float64
	First, Last event.Point
	sum         exactSum
}

// Add takes in readings, which are in order of time.
func (s *Summary) Add(points []event.Point) {
	if len(points) == 0 {
		return
	}
	lowest, highest := points[0].Value, points[0].Value
	for _, p := range points {
		lowest, highest = min(lowest, p.Value), max(highest, p.Value)
		s.sum.add(p.Value)
	}
	s.widen(int64(len(points)), lowest, highest, points[0], points[len(points)-1])
}

func (s *Summary) merge(other *Summary) {
	s.sum.merge(&other.sum)
	s.widen(other.Count, other.Min, other.Max, other.First, other.Last)
}

func (s *Summary) widen(count int64, lowest, highest float64, first, last event.Point) {
	if s.Count == 0 {
		s.Min, s.Max, s.First, s.Last = lowest, highest, first, last
	}
	s.Count, s.Min, s.Max = s.Count+count, min(s.Min, lowest), max(s.Max, highest)
	if first.Time < s.First.Time {
		s.First = first
	}
	if last.Time > s.Last.Time {
		s.Last = last
	}
}

// Mean returns the float64 nearest to the true mean of one or more readings.
func (s *Summary) Mean() float64 {
	if s.Min == s.Max {
		return s.Min
	}
	mean, _ := new(big.Float).SetPrec(53).Quo(s.sum.value(), new(big.Float).SetInt64(s.Count)).Float64()
	return mean
}

// An exactSum is a fixed-point number wide enough for any float64, so adding
// never rounds or overflows. Each limb has room for two billion carries.
type exactSum [68]int64

const (
	limbBits     = 32
	fractionBits = 52
	lowestPower  = -1074 // of two, in a float64
)

func (s *exactSum) add(value float64) {
	bits := math.Float64bits(value)
	mantissa, shift := bits&(1<<fractionBits-1), bits<<1>>(fractionBits+1)
	if shift > 0 {
		mantissa, shift = mantissa|1<<fractionBits, shift-1
	}
	sign, limb, within := int64(bits)>>63|1, shift/limbBits, shift%limbBits
	upper := mantissa >> (limbBits - within)
	s[limb] += sign * int64(uint32(mantissa<<within))
	s[limb+1] += sign * int64(uint32(upper))
	s[limb+2] += sign * int64(upper>>limbBits)
}

func (s *exactSum) merge(other *exactSum) {
	var carry int64
	for i := range s {
		total := s[i] + other[i] + carry
		s[i], carry = total%(1<<limbBits), total/(1<<limbBits)
	}
}

func (s *exactSum) value() *big.Float {
	var whole, limb big.Int
	lowest := 0
	for i := len(s) - 1; i >= 0; i-- {
		if s[i] != 0 {
			whole.Lsh(&whole, uint(max(lowest-i, 0))*limbBits).Add(&whole, limb.SetInt64(s[i]))
			lowest = i
		}
	}
	sum := new(big.Float).SetInt(&whole)
	return sum.SetMantExp(sum, lowest*limbBits+lowestPower)
}
