package rules

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/internal/event"
)

const memoLimit = 1 << 16

// A random seed keeps outsiders from choosing texts whose hashes collide.
var memoSeed = rand.Uint64()

// A memo holds what read made of the texts of one column.
//
// Its table is searched by hash alone, for a whole dictionary at once, so that
// the waits for memory overlap. With a map they were a third of a recount.
type memo[T any] struct {
	read func(string) T

	slots []slot[T] // open addressing, at most half full
	used  int
	slab  []T // where new values go, many to one allocation

	values  []uint64 // the column's
	hashes  []xxh3.Uint128
	byIndex []*T
}

type slot[T any] struct {
	hash  xxh3.Uint128
	value *T
}

// take makes column the one that at reads.
func (m *memo[T]) take(column *event.Column) {
	m.makeRoom(len(column.Dict))
	m.values, m.hashes = column.Values, m.hashes[:0]
	for _, text := range column.Dict {
		m.hashes = append(m.hashes, xxh3.HashString128Seed(text, memoSeed))
	}
	m.byIndex = slices.Grow(m.byIndex[:0], len(m.hashes))[:len(m.hashes)]
	mask := uint64(len(m.slots) - 1)
	for i, hash := range m.hashes {
		m.byIndex[i] = m.slots[hash.Lo&mask].value // a guess, which fetches the slot
	}
	for i, hash := range m.hashes {
		s := m.find(hash)
		if s.value == nil {
			s.hash, s.value = hash, m.keep(m.read(strings.Clone(column.Dict[i])))
			m.used++
		}
		m.byIndex[i] = s.value
	}
}

func (m *memo[T]) keep(value T) *T {
	if len(m.slab) == cap(m.slab) {
		m.slab = make([]T, 0, min(2*cap(m.slab)+1, 256))
	}
	m.slab = append(m.slab, value)
	return &m.slab[len(m.slab)-1]
}

// at returns what the column's i'th value stands for.
func (m *memo[T]) at(i int) *T { return m.byIndex[m.values[i]] }

// find returns the slot that has a hash, or the empty one where it belongs.
func (m *memo[T]) find(hash xxh3.Uint128) *slot[T] {
	mask := uint64(len(m.slots) - 1)
	for i := hash.Lo; ; i++ {
		if s := &m.slots[i&mask]; s.value == nil || s.hash == hash {
			return s
		}
	}
}

// makeRoom grows the table for n more texts, and forgets all once there are too many.
func (m *memo[T]) makeRoom(n int) {
	if m.used > memoLimit {
		clear(m.slots)
		m.used = 0
	}
	size := max(len(m.slots), 16)
	for size < 2*(m.used+n) {
		size *= 2
	}
	if size == len(m.slots) {
		return
	}
	old := m.slots
	m.slots = make([]slot[T], size)
	for _, s := range old {
		if s.value != nil {
			*m.find(s.hash) = s
		}
	}
}
