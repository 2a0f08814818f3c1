package batch

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/viewtally/viewtally/internal/flat"
	"github.com/viewtally/viewtally/internal/hashed"
)

const dictionaryShards = 64

// A dictionary numbers strings for all workers at once. The numbers depend on
// who came first, so they are exchanged for ranks before anything is compared.
type dictionary struct {
	shards [dictionaryShards]struct {
		sync.Mutex
		numbers hashed.Table[uint32]
		_       [24]byte // to fill a cache line
	}
	adding sync.Mutex
	words  []string // by number
}

func (d *dictionary) number(word string) uint32 {
	key := hashed.Of(word)
	shard := &d.shards[key.Short()%dictionaryShards]
	shard.Lock()
	defer shard.Unlock()
	shard.numbers.Grow(1)
	number, isNew := shard.numbers.Place(key)
	if isNew {
		word = strings.Clone(word)
		d.adding.Lock()
		*number, d.words = uint32(len(d.words)), append(d.words, word)
		d.adding.Unlock()
	}
	return *number
}

func (d *dictionary) numbers(words []string) []uint32 {
	numbers := make([]uint32, len(words))
	for i, word := range words {
		numbers[i] = d.number(word)
	}
	return numbers
}

// A ranking is a dictionary's words in bytewise order.
type ranking struct {
	words []string
	ranks []uint32 // by number
}

// sort ranks the words, and empties the dictionary.
func (d *dictionary) sort() ranking {
	words := d.words
	*d = dictionary{}
	keys := make([]uint64, len(words))
	for number := range keys {
		keys[number] = uint64(number)
	}
	sortWords(words, 0, keys, make([]uint64, len(keys)))
	r := ranking{words: make([]string, len(words)), ranks: make([]uint32, len(words))}
	for rank, key := range keys {
		r.words[rank], r.ranks[uint32(key)] = words[uint32(key)], uint32(rank)
	}
	return r
}

// sortWords sorts keys whose low halves index words with the same first bytes.
// It goes four bytes at a time, since comparing would fetch each word twenty times.
func sortWords(words []string, same int, keys, spare []uint64) {
	longest := 0
	for i, key := range keys {
		var next [4]byte
		word := words[uint32(key)]
		copy(next[:], word[min(same, len(word)):])
		keys[i], longest = flat.Key(binary.BigEndian.Uint32(next[:]), int(uint32(key))), max(longest, len(word))
	}
	if longest <= same {
		slices.SortFunc(keys, func(a, b uint64) int { return len(words[uint32(a)]) - len(words[uint32(b)]) })
		return
	}
	sorted, _ := flat.SortKeys(keys, spare)
	copy(keys, sorted)
	for ties := range flat.Ties(keys) {
		sortWords(words, same+4, ties, spare)
	}
}
