package sketches

import (
	"cmp"
	"slices"
	"strings"
)

// Bounds enclose a true count.
type Bounds struct{ Low, High uint64 }

// Estimate returns the count that is least far from both bounds.
func (b Bounds) Estimate() uint64 { return b.Low + (b.High-b.Low)/2 }

// An Entry is a key in a HeavyHitters table. Data is the caller's, and lasts
// for as long as the key stays in the table.
type Entry[T any] struct {
	Key string
	Bounds
	Data T
}

// HeavyHitters keeps a table of the most frequent keys, counted exactly from
// the moment that they are admitted, and a CountMin of all the others. Until
// the table first fills, every count is exact and the CountMin takes no memory.
type HeavyHitters[T any] struct {
	capacity int
	entries  []Entry[T]
	places   map[string]int

	rest    *CountMin
	ceiling uint64 // no key outside the table has a higher count
}

// cellsPerEntry sizes the CountMin so that it takes about as much memory as the table.
const cellsPerEntry = 2

// NewHeavyHitters returns a sketch whose table holds up to capacity keys.
func NewHeavyHitters[T any](capacity int) *HeavyHitters[T] {
	return &HeavyHitters[T]{capacity: max(capacity, 1)}
}

// Add counts key n more times. It returns the key's entry, valid until the next
// change, or nil if the key is not frequent enough to have one.
func (h *HeavyHitters[T]) Add(key string, n uint64) *Entry[T] {
	if entry := h.Find(key); entry != nil {
		entry.Low += n
		entry.High += n
		return entry
	}
	if len(h.entries) == h.capacity {
		h.evict()
	}
	high := n
	if h.rest != nil {
		if high = min(h.rest.Add(key, n), h.ceiling+n); high <= h.ceiling {
			return nil
		}
	}
	return h.admit(Entry[T]{Key: strings.Clone(key), Bounds: Bounds{n, high}})
}

// Find returns key's entry, or nil if it has none.
func (h *HeavyHitters[T]) Find(key string) *Entry[T] {
	if place, ok := h.places[key]; ok {
		return &h.entries[place]
	}
	return nil
}

// Bounds returns the bounds of any key's count, in the table or not.
func (h *HeavyHitters[T]) Bounds(key string) Bounds {
	if entry := h.Find(key); entry != nil {
		return entry.Bounds
	}
	if h.rest == nil {
		return Bounds{}
	}
	return Bounds{High: min(h.rest.Bound(key), h.ceiling)}
}

// Entries returns the table, in no order. It holds every key whose count is above Ceiling.
func (h *HeavyHitters[T]) Entries() []Entry[T] { return h.entries }

// Ceiling returns the highest count that a key outside the table can have.
func (h *HeavyHitters[T]) Ceiling() uint64 { return h.ceiling }

// Complete reports whether every key ever added is still in the table.
func (h *HeavyHitters[T]) Complete() bool { return h.rest == nil }

// Merge adds the counts of other, which must have the same capacity and must
// not be used again. Where both have an entry, join merges their data.
func (h *HeavyHitters[T]) Merge(other *HeavyHitters[T], join func(into, from *T)) {
	for i := range h.entries {
		entry := &h.entries[i]
		bounds := other.Bounds(entry.Key)
		entry.Low += bounds.Low
		entry.High += bounds.High
	}
	for _, theirs := range other.entries {
		if ours := h.Find(theirs.Key); ours != nil {
			join(&ours.Data, &theirs.Data)
			continue
		}
		theirs.High += h.Bounds(theirs.Key).High
		h.admit(theirs)
	}
	if h.rest != nil && other.rest != nil {
		h.rest.Merge(other.rest)
	}
	h.rest = cmp.Or(h.rest, other.rest)
	h.ceiling += other.ceiling
	if len(h.entries) > h.capacity {
		h.evict()
	}
}

func (h *HeavyHitters[T]) admit(entry Entry[T]) *Entry[T] {
	if h.places == nil {
		h.places = map[string]int{}
	}
	h.places[entry.Key] = len(h.entries)
	h.entries = append(h.entries, entry)
	return &h.entries[len(h.entries)-1]
}

// evict frees a quarter of the table at once, which spares every Add the
// upkeep of a heap.
func (h *HeavyHitters[T]) evict() {
	if h.rest == nil {
		h.rest = NewCountMin(cellsPerEntry * h.capacity)
	}
	slices.SortFunc(h.entries, func(a, b Entry[T]) int { return cmp.Compare(b.High, a.High) })
	kept := h.capacity * 3 / 4
	h.ceiling = max(h.ceiling, h.entries[kept].High)
	for _, entry := range h.entries[kept:] {
		h.rest.Raise(entry.Key, entry.High)
		delete(h.places, entry.Key)
	}
	h.entries = slices.Delete(h.entries, kept, len(h.entries))
	for place := range h.entries {
		h.places[h.entries[place].Key] = place
	}
}
