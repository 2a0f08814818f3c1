package batch

import (
	"bufio"
	"fmt"
	"os"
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
	dir    string
	budget int // in chunks, for each worker
	viewer func(*T) uint64
	hands  []*hand[T]
}

// A hand is what one worker has dealt.
type hand[T any] struct {
	piles  [partitions]pile[T]
	chunks int
	free   [][]T
	file   *os.File
	size   int64
	spills int
}

// A pile is one worker's part of one partition.
type pile[T any] struct {
	open    []T
	full    [][]T
	spilled []stretch
}

type stretch struct {
	offset  int64
	records int
}

func newShuffle[T any](dir string, workers, memory int, viewer func(*T) uint64) *shuffle[T] {
	s := &shuffle[T]{dir: dir, budget: memory / workers / flat.Size[T]() / chunkRecords, viewer: viewer}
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

// spill moves a worker's full chunks to its file, if they are over its budget.
func (s *shuffle[T]) spill(worker int) (err error) {
	h := s.hands[worker]
	if h.chunks <= s.budget {
		return nil
	}
	if h.file == nil {
		if h.file, err = scratchFile(s.dir); err != nil {
			return fmt.Errorf("set runs aside: %w", err)
		}
	}
	out := bufio.NewWriterSize(h.file, 256<<10)
	for i := range h.piles {
		p := &h.piles[i]
		p.spilled = append(p.spilled, stretch{h.size, len(p.full) * chunkRecords})
		for _, chunk := range p.full {
			n, _ := out.Write(flat.Bytes(chunk)) // the error stays for Flush
			h.size += int64(n)
		}
		h.free, p.full = append(h.free, p.full...), p.full[:0]
	}
	h.chunks = 0
	h.spills++
	if err := out.Flush(); err != nil {
		return fmt.Errorf("set runs aside: %w", err)
	}
	return nil
}

// scratchFile returns a file without a name, so its space comes back even after a crash.
func scratchFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "*.partial")
	if err == nil {
		os.Remove(file.Name())
	}
	return file, err
}

// A sorter holds the memory for reading one partition after another.
type sorter[T any] struct {
	records     []T
	order       []*T
	keys, spare []uint64
}

// read returns a partition's records, by viewer and then by compare, which
// must itself begin with the viewer. Each is passed to prepare first. The result
// lasts until the sorter's next use.
func (s *shuffle[T]) read(partition int, into *sorter[T], prepare func(*T), compare func(a, b *T) int) ([]*T, error) {
	records := into.records[:0]
	for _, h := range s.hands {
		p := &h.piles[partition]
		for _, part := range p.spilled {
			start := len(records)
			records = slices.Grow(records, part.records)[:start+part.records]
			if _, err := h.file.ReadAt(flat.Bytes(records[start:]), part.offset); err != nil {
				return nil, fmt.Errorf("read runs back: %w", err)
			}
		}
		for _, chunk := range p.full {
			records = append(records, chunk...)
		}
		records = append(records, p.open...)
	}

	// A radix pass on the viewer's next bits leaves little for comparisons to do.
	const orderBits = 22
	keys := into.keys[:0]
	for i := range records {
		prepare(&records[i])
		keys = append(keys, flat.Key(uint32(s.viewer(&records[i])<<partitionBits>>(64-orderBits)), i))
	}
	keys, into.spare = flat.SortKeys(keys, into.spare)
	order, start := into.order[:0], 0
	for i, key := range keys {
		order = append(order, &records[uint32(key)])
		if i+1 == len(keys) || keys[i+1]>>32 != key>>32 {
			if i > start {
				slices.SortFunc(order[start:], compare)
			}
			start = i + 1
		}
	}
	into.records, into.keys, into.order = records, keys, order
	return order, nil
}

func (s *shuffle[T]) close() {
	for _, h := range s.hands {
		if h.file != nil {
			h.file.Close()
		}
	}
	s.hands = nil
}
