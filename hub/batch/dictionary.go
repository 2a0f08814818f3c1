package batch

import (
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

const dictionaryShards = 64

// A dictionary numbers strings for all workers at once. The numbers depend on
// who came first, so they are exchanged for ranks before anything is compared.
type dictionary struct {
	shards [dictionaryShards]struct {
		sync.Mutex
		numbers map[string]uint32
		_       [48]byte // to fill a cache line
	}
}

func newDictionary() *dictionary {
	d := new(dictionary)
	for i := range d.shards {
		d.shards[i].numbers = map[string]uint32{}
	}
	return d
}

func (d *dictionary) number(word string, hash uint64) uint32 {
	index := uint32(hash>>32) % dictionaryShards
	shard := &d.shards[index]
	shard.Lock()
	defer shard.Unlock()
	number, ok := shard.numbers[word]
	if !ok {
		number = uint32(len(shard.numbers))*dictionaryShards + index
		shard.numbers[strings.Clone(word)] = number
	}
	return number
}

// A ranking is a dictionary's words in bytewise order.
type ranking struct {
	words []string
	ranks []uint32 // by number
}

// sort ranks the words, and empties the dictionary.
func (d *dictionary) sort() ranking {
	type entry struct {
		word   string
		number uint32
	}
	var entries []entry
	longest := 0
	for i := range d.shards {
		shard := &d.shards[i]
		for word, number := range shard.numbers {
			entries = append(entries, entry{word, number})
		}
		longest, shard.numbers = max(longest, len(shard.numbers)), nil
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.word, b.word) })
	r := ranking{words: make([]string, len(entries)), ranks: make([]uint32, longest*dictionaryShards)}
	for rank, e := range entries {
		r.words[rank], r.ranks[e.number] = e.word, uint32(rank)
	}
	return r
}

// A lookup is one worker's way into a dictionary. It remembers recent words, so
// that workers seldom meet at a lock.
type lookup struct {
	*dictionary
	recent [1 << 13]struct {
		word   string
		number uint32
		set    bool
	}
}

func (l *lookup) of(word string) uint32 {
	hash := xxh3.HashString(word)
	slot := &l.recent[hash%uint64(len(l.recent))]
	if !slot.set || slot.word != word {
		slot.word, slot.number, slot.set = word, l.number(word, hash), true
	}
	return slot.number
}
