package batch

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRanksAreInBytewiseOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var d dictionary
	numbers := map[string]uint32{}
	for range 20_000 {
		word := []string{"", "/videos/2026/"}[random.IntN(2)]
		for range random.IntN(10) {
			word += []string{"\x00", "a", "\xff"}[random.IntN(3)]
		}
		number := d.Number(word)
		if before, known := numbers[word]; known && before != number {
			t.Fatalf("%q was number %d, and is now %d", word, before, number)
		}
		numbers[word] = number
	}
	sorted := d.sort()
	if !slices.Equal(sorted.words, slices.Sorted(maps.Keys(numbers))) {
		t.Fatal("the words are not each there once, in order")
	}
	for word, number := range numbers {
		if got := sorted.words[sorted.ranks[number]]; got != word {
			t.Fatalf("%q has the rank of %q", word, got)
		}
	}
}
