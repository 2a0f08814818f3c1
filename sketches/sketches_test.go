package sketches_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"testing"

	"github.com/viewtally/viewtally/sketches"
)

// zipf returns a source of keys from 0 to n, the i'th with a weight of 1/i^skew.
func zipf(random *rand.Rand, n int, skew float64) func() string {
	weights, sum := make([]float64, n), 0.0
	for i := range weights {
		sum += math.Pow(float64(i+1), -skew)
		weights[i] = sum
	}
	return func() string { return strconv.Itoa(sort.SearchFloat64s(weights, random.Float64()*sum)) }
}

func TestCountMinNeverCountsTooFewAndSeldomFarTooMany(t *testing.T) {
	const width, adds = 512, 50_000
	for seed := range uint64(5) {
		next, truth := zipf(rand.New(rand.NewPCG(seed, 0)), 5000, 1), map[string]uint64{}
		halves := [2]*sketches.CountMin{sketches.NewCountMin(width), sketches.NewCountMin(width)}
		for i := range adds {
			key := next()
			truth[key]++
			halves[i%2].Add(key, 1)
		}
		halves[0].Merge(halves[1])
		farOff := 0
		for key, count := range truth {
			bound := halves[0].Bound(key)
			if bound < count {
				t.Fatalf("seed %d: key %s is bounded by %d, and came %d times", seed, key, bound, count)
			}
			if float64(bound-count) > math.E/width*adds {
				farOff++
			}
		}
		if farOff > len(truth)/50 {
			t.Errorf("seed %d: %d of %d keys are off by more than promised", seed, farOff, len(truth))
		}
	}
}

func TestHeavyHittersBoundEveryKeyThroughEvictionsAndMerges(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		capacity, keys := 1+random.IntN(40), 1+random.IntN(300)
		next, truth := zipf(random, keys, 2*random.Float64()), map[string]uint64{}
		all := sketches.NewHeavyHitters[struct{}](capacity)
		add := func(to *sketches.HeavyHitters[struct{}]) {
			for range random.IntN(500) {
				key, n := next(), random.Uint64N(4)
				truth[key] += n
				to.Add(key, n)
			}
		}
		for range 4 {
			part := sketches.NewHeavyHitters[struct{}](capacity)
			add(part)
			all.Merge(part, func(_, _ *struct{}) {})
			add(all)
		}
		if len(all.Entries()) > capacity {
			t.Fatalf("seed %d: %d entries in a table of %d", seed, len(all.Entries()), capacity)
		}
		for key, count := range truth {
			bounds := all.Bounds(key)
			if count < bounds.Low || count > bounds.High || all.Complete() && bounds.Low != bounds.High {
				t.Fatalf("seed %d: key %s came %d times, and has the bounds %+v", seed, key, count, bounds)
			}
			if count > all.Ceiling() && all.Find(key) == nil {
				t.Fatalf("seed %d: key %s came %d times, above the ceiling of %d, and has no entry", seed, key, count, all.Ceiling())
			}
		}
	}
}

func TestHeavyHittersFindTheTopOfALongTail(t *testing.T) {
	next, truth := zipf(rand.New(rand.NewPCG(1, 0)), 1_000_000, 0.8), map[string]uint64{}
	sketch := sketches.NewHeavyHitters[struct{}](4096)
	for range 500_000 {
		key := next()
		truth[key]++
		sketch.Add(key, 1)
	}
	ranked := slices.SortedFunc(maps.Keys(truth), func(a, b string) int { return cmp.Compare(truth[b], truth[a]) })
	for _, key := range ranked[:100] {
		if bounds := sketch.Bounds(key); bounds.High-bounds.Low > truth[key]/20 {
			t.Errorf("key %s came %d times, and has the bounds %+v", key, truth[key], bounds)
		}
	}
}

func TestDistinctIsExactForFewAndCloseForMany(t *testing.T) {
	for _, n := range []int{0, 1, 256, 257, 5000, 300_000} {
		random := rand.New(rand.NewPCG(uint64(n), 0))
		var a, b sketches.Distinct
		for i := range n {
			hash := random.Uint64()
			if a.Add(hash); i%3 == 0 {
				a.Add(hash)
				b.Add(hash)
			}
		}
		b.Merge(&a)
		allowed := 0.0
		if n > 256 {
			allowed = 3 * 0.016 * float64(n)
		}
		if got := b.Estimate(); math.Abs(float64(got)-float64(n)) > allowed || b.Exact() != (n <= 256) {
			t.Errorf("%d values: got %d, exact: %v", n, got, b.Exact())
		}
	}
}

func ExampleHeavyHitters() {
	plays := sketches.NewHeavyHitters[struct{}](100)
	for _, video := range []string{"ocean", "city", "ocean"} {
		plays.Add(video, 1)
	}
	fmt.Printf("%+v\n", plays.Bounds("ocean"))
	// Output: {Low:2 High:2}
}

func BenchmarkHeavyHitters(b *testing.B) {
	next, keys := zipf(rand.New(rand.NewPCG(1, 0)), 1_000_000, 0.8), make([]string, 1<<20)
	for i := range keys {
		keys[i] = next()
	}
	sketch := sketches.NewHeavyHitters[struct{}](4096)
	for i := 0; b.Loop(); i++ {
		sketch.Add(keys[i%len(keys)], 1)
	}
}
