package copies

import "container/list"

// A cache keeps what was last used of the segments, up to a total size.
type cache[T any] struct {
	limit, size int
	entries     map[int]*list.Element
	byUse       list.List // of cached[T], the latest first
}

type cached[T any] struct {
	segment, size int
	value         T
}

func newCache[T any](limit int) *cache[T] {
	return &cache[T]{limit: limit, entries: map[int]*list.Element{}}
}

func (c *cache[T]) get(segment int) (value T, found bool) {
	entry := c.entries[segment]
	if entry == nil {
		return value, false
	}
	c.byUse.MoveToFront(entry)
	return entry.Value.(cached[T]).value, true
}

func (c *cache[T]) put(segment int, value T, size int) {
	c.remove(segment)
	c.entries[segment] = c.byUse.PushFront(cached[T]{segment, size, value})
	c.size += size
	for c.size > c.limit && c.byUse.Len() > 1 {
		c.remove(c.byUse.Back().Value.(cached[T]).segment)
	}
}

func (c *cache[T]) remove(segment int) {
	if entry := c.entries[segment]; entry != nil {
		c.size -= c.byUse.Remove(entry).(cached[T]).size
		delete(c.entries, segment)
	}
}
