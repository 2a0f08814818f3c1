package batch

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/viewtally/viewtally/internal/flat"
	"github.com/viewtally/viewtally/internal/hashed"
)

const dictionaryShards = 32

// A dictionary numbers strings for all workers at once. The numbers depend on
// who came first, so they are exchanged for ranks before anything is compared.
type dictionary struct {
	shards [dictionaryShards]shard
	adding sync.Mutex
	words  []string // by number
}

type shard struct {
	sync.Mutex
	numbers hashed.Table[uint32]
	_       [24]byte // to fill a cache line
}

// Words returns the words so far, by number.
func (d *dictionary) Words() []string {
	d.adding.Lock()
	defer d.adding.Unlock()
	return d.words
}

// Number returns a word's number, adding the word if it is new.
func (d *dictionary) Number(word string) uint32 {
	key := hashed.Of(word)
	s := &d.shards[key.Short()%dictionaryShards]
	s.Lock()
	defer s.Unlock()
	return d.place(s, key, word)
}

// numbers is Number for many words. It takes each lock once, so that the waits for memory overlap.
func (d *dictionary) numbers(words []string) []uint32 {
	keys, numbers := make([]hashed.Key, len(words)), make([]uint32, len(words))
	// Each shard's words form a list, whose links are an index plus one.
	var last [dictionaryShards]uint32
	before := make([]uint32, len(words))
	for i, word := range words {
		keys[i] = hashed.Of(word)
		link := &last[keys[i].Short()%dictionaryShards]
		before[i], *link = *link, uint32(i+1)
	}
	for n, first := range last {
		if first == 0 {
			continue
		}
		s := &d.shards[n]
		s.Lock()
		s.numbers.Grow(1)
		for link := first; link != 0; link = before[link-1] {
			numbers[link-1] = s.numbers.Guess(keys[link-1])
		}
		for link := first; link != 0; link = before[link-1] {
			numbers[link-1] = d.place(s, keys[link-1], words[link-1])
		}
		s.Unlock()
	}
	return numbers
}

func (d *dictionary) place(s *shard, key hashed.Key, word string) uint32 {
	s.numbers.Grow(1)
	number, isNew := s.numbers.Place(key)
	if isNew {
		word = strings.Clone(word)
		d.adding.Lock()
		*number, d.words = uint32(len(d.words)), append(d.words, word)
		d.adding.Unlock()
	}
	return *number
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
