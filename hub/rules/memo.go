package rules

import (
	"slices"
	"strings"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/hashed"
)

// A memo forgets all once it has more texts than this.
const memoLimit = 1 << 16

// A memo holds what read made of the texts of one column.
//
// Its table is searched for a whole dictionary at once, so that the waits for
// memory overlap. With a map they were a third of a recount.
type memo[T any] struct {
	read func(string) T
	key  func(string) hashed.Key // may be the same for texts that read makes the same of

	table hashed.Table[*T]
	slab  []T // where new values go, many to one allocation

	values  []uint64 // the column's
	keys    []hashed.Key
	byIndex []*T
}

// take makes column the one that at reads.
func (m *memo[T]) take(column *event.Column) {
	if m.table.Len() > memoLimit {
		m.table.Clear()
	}
	m.table.Grow(len(column.Dict))
	m.values, m.keys = column.Values, m.keys[:0]
	for _, text := range column.Dict {
		m.keys = append(m.keys, m.key(text))
	}
	m.byIndex = slices.Grow(m.byIndex[:0], len(m.keys))[:len(m.keys)]
	for i, key := range m.keys {
		m.byIndex[i] = m.table.Guess(key)
	}
	for i, key := range m.keys {
		value, isNew := m.table.Place(key)
		if isNew {
			*value = m.keep(m.read(strings.Clone(column.Dict[i])))
		}
		m.byIndex[i] = *value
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
