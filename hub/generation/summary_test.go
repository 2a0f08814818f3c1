package generation

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/viewtally/viewtally/internal/event"
)

func TestAMeanIsExactHoweverReadingsAreGrouped(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var summary Summary
		var sum big.Rat
		for at := range int64(2 + random.IntN(30)) {
			value := []float64{
				random.NormFloat64(), math.MaxFloat64, -math.MaxFloat64, math.Ldexp(random.NormFloat64(), random.IntN(2090)-1074),
			}[random.Uint64N(1+seed%4)]
			sum.Add(&sum, new(big.Rat).SetFloat64(value))
			point := []event.Point{{Time: at, Value: value}}
			if random.IntN(2) == 0 {
				summary.Add(point)
				continue
			}
			var other Summary
			other.Add(point)
			summary.merge(&other)
		}
		if want, _ := sum.Quo(&sum, big.NewRat(summary.Count, 1)).Float64(); summary.Mean() != want {
			t.Errorf("seed %d: got %v, want %v", seed, summary.Mean(), want)
		}
	}
}
