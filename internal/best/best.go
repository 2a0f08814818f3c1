// Package best picks the first n of many items without sorting them all.
package best

import "slices"

// A List keeps the n first items offered, in the order of compare.
type List[T any] struct {
	n       int
	compare func(a, b T) int
	items   []T
	full    bool // items[n-1] is the worst of n sorted items
}

// New returns a list of n items at most; n must be positive.
func New[T any](n int, compare func(a, b T) int) *List[T] { return &List[T]{n: n, compare: compare} }

// Offer adds an item if it may be among the first n.
func (l *List[T]) Offer(item T) {
	if l.full && l.compare(item, l.items[l.n-1]) >= 0 {
		return
	}
	if l.items = append(l.items, item); len(l.items)/2 >= l.n || !l.full && len(l.items) == l.n {
		l.Sorted()
	}
}

// Worst returns an item that any other must beat to be kept, if there is one yet.
func (l *List[T]) Worst() (item T, full bool) {
	if l.full {
		item = l.items[l.n-1]
	}
	return item, l.full
}

// Sorted returns the first n items, in order.
func (l *List[T]) Sorted() []T {
	slices.SortFunc(l.items, l.compare)
	l.items = l.items[:min(len(l.items), l.n)]
	l.full = len(l.items) == l.n
	return l.items
}
