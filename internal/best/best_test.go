package best

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAListHoldsWhatSortingWouldPutFirst(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		n, items := 1+random.IntN(20), make([]int, random.IntN(100))
		list := New(n, cmp.Compare[int])
		for i := range items {
			items[i] = random.IntN(50)
			list.Offer(items[i])
		}
		slices.Sort(items)
		if got, want := list.Sorted(), items[:min(n, len(items))]; !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
