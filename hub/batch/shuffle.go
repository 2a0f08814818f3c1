package batch

import (
	"io"
	"slices"

	"github.com/viewtally/viewtally/internal/flat"
)

const (
	partitionBits = 8
	partitions    = 1 << partitionBits
	chunkRecords  = 64
)

// A shuffle deals records into partitions by the top bits of their viewer, so
// that the partitions, one after another, are in the order of viewers.
type shuffle[T any] struct {
	aside  *aside
	budget int // in chunks, for each worker
	viewer func(*T) uint64
	hands  []*hand[T]
	// spilled has what the hands set aside, and then what each merged count did.
	spilled []*spilled[T]
}

// A hand is what one worker has dealt, and still holds.
type hand[T any] struct {
	piles  [partitions]pile[T]
	chunks int // that are full
	free   [][]T
	packed []byte // scratch space
	spills int
}

// A pile is one worker's part of one partition.
type pile[T any] struct {
	open []T
	full [][]T
}

// spilled is the records that one count has set aside.
type spilled[T any] struct {
	spillIndex
	file  io.ReaderAt
	adopt func(*T) // gives a record of another count this one's numbers
}

// A spillIndex says where the packed records of each partition lie.
type spillIndex struct {
	Stretches [partitions][]stretch
	Records   int
}

func newShuffle[T any](a *aside, workers, memory int, viewer func(*T) uint64) *shuffle[T] {
	s := &shuffle[T]{aside: a, budget: memory / workers / flat.Size[T]() / chunkRecords, viewer: viewer, spilled: []*spilled[T]{{file: a}}}
	for range workers {
		s.hands = append(s.hands, new(hand[T]))
	}
	return s
}

// next returns the place for a viewer's next record. It stays put until the worker spills.
func (s *shuffle[T]) next(worker int, viewer uint64) *T {
	h := s.hands[worker]
	p := &h.piles[viewer>>(64-partitionBits)]
	if len(p.open) == cap(p.open) {
		h.renew(p)
	}
	p.open = p.open[:len(p.open)+1]
	return &p.open[len(p.open)-1]
}

func (s *shuffle[T]) deal(worker int, records []T) {
	for i := range records {
		*s.next(worker, s.viewer(&records[i])) = records[i]
	}
}

func (h *hand[T]) renew(p *pile[T]) {
	if p.open != nil {
		p.full = append(p.full, p.open)
		h.chunks++
	}
	if last := len(h.free) - 1; last >= 0 {
		p.open, h.free = h.free[last][:0], h.free[:last]
	} else {
		p.open = make([]T, 0, chunkRecords)
	}
}

func (s *shuffle[T]) spills(worker int) int { return s.hands[worker].spills }

// makeRoom spills a worker's records, if they are over its budget.
func (s *shuffle[T]) makeRoom(worker int) error {
	if h := s.hands[worker]; h.chunks > s.budget {
		return s.spill(h)
	}
	return nil
}

func (s *shuffle[T]) spill(h *hand[T]) error {
	// Packing comes first, so that other workers need not wait for it.
	var ends [partitions]int
	packed, records := h.packed[:0], 0
	for i := range h.piles {
		if p := &h.piles[i]; p.open != nil {
			p.full = append(p.full, p.open)
			for _, chunk := range p.full {
				packed, records = flat.Pack(packed, chunk), records+len(chunk)
			}
			h.free, *p = append(h.free, p.full...), pile[T]{full: p.full[:0]}
		}
		ends[i] = len(packed)
	}
	h.packed, h.chunks, h.spills = packed, 0, h.spills+1
	return s.aside.use(func() {
		own, start := s.spilled[0], 0
		for i, end := range &ends {
			if end > start {
				own.Stretches[i] = append(own.Stretches[i], s.aside.put(packed[start:end]))
			}
			start = end
		}
		own.Records += records
	})
}

// len returns the number of records, until one is taken.
func (s *shuffle[T]) len() (n int) {
	for _, h := range s.hands {
		for i := range h.piles {
			n += len(h.piles[i].full)*chunkRecords + len(h.piles[i].open)
		}
	}
	for _, from := range s.spilled {
		n += from.Records
	}
	return n
}

// gather returns a partition's records, and lets go of them.
func (s *shuffle[T]) gather(partition int, into *sorter[T]) ([]T, error) {
	records := into.records[:0]
	for _, from := range s.spilled {
		start := len(records)
		for _, part := range from.Stretches[partition] {
			into.packed = slices.Grow(into.packed[:0], int(part.Bytes))[:part.Bytes]
			if err := part.fetch(from.file, into.packed); err != nil {
				return nil, err
			}
			records = flat.Unpack(records, into.packed)
		}
		for i := start; from.adopt != nil && i < len(records); i++ {
			from.adopt(&records[i])
		}
	}
	for _, h := range s.hands {
		p := &h.piles[partition]
		for _, chunk := range p.full {
			records = append(records, chunk...)
		}
		records, *p = append(records, p.open...), pile[T]{}
	}
	return records, nil
}

// A sorter holds the memory for taking one partition after another.
type sorter[T any] struct {
	packed      []byte
	records     []T
	order       []*T
	keys, spare []uint64
}

// take returns a partition's records, by viewer and then by compare, which
// must itself begin with the viewer. Each is passed to prepare first. The result
// lasts until the sorter's next use.
func (s *shuffle[T]) take(partition int, into *sorter[T], prepare func(*T), compare func(a, b *T) int) ([]*T, error) {
	records, err := s.gather(partition, into)
	if err != nil {
		return nil, err
	}
	// A radix pass on the viewer's next bits leaves little for comparisons to do.
	const orderBits = 22
	keys := into.keys[:0]
	for i := range records {
		prepare(&records[i])
		keys = append(keys, flat.Key(uint32(s.viewer(&records[i])<<partitionBits>>(64-orderBits)), i))
	}
	keys, into.spare = flat.SortKeys(keys, into.spare)
	sortTies(keys, func(a, b uint64) int { return compare(&records[uint32(a)], &records[uint32(b)]) })
	order := into.order[:0]
	for _, key := range keys {
		order = append(order, &records[uint32(key)])
	}
	into.records, into.keys, into.order = records, keys, order
	return order, nil
}

// sortTies sorts each run of keys that have the same order.
func sortTies(keys []uint64, compare func(a, b uint64) int) {
	for ties := range flat.Ties(keys) {
		slices.SortFunc(ties, compare)
	}
}
