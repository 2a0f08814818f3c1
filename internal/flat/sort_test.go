package flat

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortsAgreeWithTheLibrary(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		numbers, keys := make([]uint64, random.IntN(2000)), []uint64{}
		shift := random.IntN(64)
		for i := range numbers {
			numbers[i] = random.Uint64() >> shift
			keys = append(keys, Key(uint32(numbers[i]), i))
		}
		wantNumbers, wantKeys := slices.Sorted(slices.Values(numbers)), slices.Sorted(slices.Values(keys))
		numbers, spare := Sort(numbers, nil)
		if keys, _ = SortKeys(keys, spare); !slices.Equal(numbers, wantNumbers) || !slices.Equal(keys, wantKeys) {
			t.Fatalf("seed %d: the order is wrong", seed)
		}
	}
}
