package batch

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/flat"
)

// Readings are not partitioned as views are, since one series may hold nearly
// all of them. Each worker sorts them a pileful at a time, and the piles are merged.

// A sample is a reading on its way to the generation.
type sample struct {
	event.Point
	series uint32 // its number in the dictionary
	batch  uint32 // which settles who was first, between batches
}

func (s *sample) compare(other *sample) int {
	switch {
	case s.series != other.series:
		return cmp.Compare(s.series, other.series)
	case s.Time != other.Time:
		return cmp.Compare(s.Time, other.Time)
	}
	return cmp.Compare(s.batch, other.batch)
}

func (s *sample) repeats(other *sample) bool { return s.series == other.series && s.Time == other.Time }

func (s stretch) samples() int { return int(s.Bytes) / flat.Size[sample]() }

// A sampler is one worker's share of the readings.
type sampler struct {
	names  *dictionary
	aside  *aside
	budget int // samples in memory

	held, sorted []sample
	keys, spare  []uint64
	spilled      []stretch
}

func newSampler(names *dictionary, a *aside, memory int) *sampler {
	return &sampler{names: names, aside: a, budget: memory / (2*flat.Size[sample]() + 2*flat.Size[uint64]())}
}

func (s *sampler) add(b *event.Batch) error {
	for group := range b.ReadingGroups() {
		name := string(generation.NameSeries(b.Device.Text(group), b.Metric.Text(group)))
		series := s.names.Number(name)
		for p := range b.Points(group) {
			s.held = append(s.held, sample{p, series, uint32(b.Number)})
		}
	}
	return s.makeRoom()
}

func (s *sampler) makeRoom() error {
	if len(s.held) <= s.budget {
		return nil
	}
	return s.spill()
}

// sort empties held into sorted, keeping the first received of each series and time.
func (s *sampler) sort() {
	held, keys := s.held, s.keys[:0]
	for i := range held {
		keys = append(keys, flat.Key(held[i].series, i))
	}
	s.keys, s.spare = flat.SortKeys(keys, s.spare)
	sortTies(s.keys, func(a, b uint64) int { return cmp.Or(held[uint32(a)].compare(&held[uint32(b)]), cmp.Compare(a, b)) })

	s.held, s.sorted = held[:0], slices.Grow(s.sorted[:0], len(held))
	for _, key := range s.keys {
		if next := &held[uint32(key)]; len(s.sorted) == 0 || !next.repeats(&s.sorted[len(s.sorted)-1]) {
			s.sorted = append(s.sorted, *next)
		}
	}
}

func (s *sampler) spill() error {
	s.sort()
	return s.aside.use(func() { s.spilled = append(s.spilled, s.aside.put(flat.Bytes(s.sorted))) })
}

// adopt takes in a pile that another count has set aside, given this one's number for each of its series.
func (s *sampler) adopt(from io.ReaderAt, pile stretch, series []uint32) error {
	start := len(s.held)
	s.held = append(s.held, make([]sample, pile.samples())...)
	if err := pile.fetch(from, flat.Bytes(s.held[start:])); err != nil {
		return err
	}
	for i := start; i < len(s.held); i++ {
		s.held[i].series = series[s.held[i].series]
	}
	return s.makeRoom()
}

// A cursor reads one sorted pile.
type cursor struct {
	next, buffer []sample
	file         io.ReaderAt
	unread       stretch
}

func (c *cursor) refill() error {
	if len(c.next) > 0 || c.unread.Bytes == 0 {
		return nil
	}
	c.next = c.buffer[:min(len(c.buffer), c.unread.samples())]
	n, err := c.file.ReadAt(flat.Bytes(c.next), c.unread.Offset)
	if err != nil {
		return fmt.Errorf("read readings back: %w", err)
	}
	c.unread = stretch{Offset: c.unread.Offset + int64(n), Bytes: c.unread.Bytes - uint32(n)}
	return nil
}

// cursors is a heap, by their next samples. It only ever shrinks.
type cursors []*cursor

func (c cursors) Len() int           { return len(c) }
func (c cursors) Less(i, j int) bool { return c[i].next[0].compare(&c[j].next[0]) < 0 }
func (c cursors) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *cursors) Push(any)          {}
func (c *cursors) Pop() any          { *c = (*c)[:len(*c)-1]; return nil }

// cursors returns one for each of the sampler's piles. Their buffers share the memory that sorting has used.
func (s *sampler) cursors() (piles cursors, err error) {
	const fewest = 64
	s.sort()
	s.held, s.keys, s.spare = nil, nil, nil
	if len(s.sorted) > 0 {
		piles = append(piles, &cursor{next: s.sorted})
	}
	for _, pile := range s.spilled {
		c := &cursor{buffer: make([]sample, max(s.budget/len(s.spilled), fewest)), file: s.aside, unread: pile}
		if err := c.refill(); err != nil {
			return nil, err
		}
		piles = append(piles, c)
	}
	return piles, nil
}

// writeReadings merges all piles into the generation.
func (c *Count) writeReadings(ctx context.Context, out *generation.Writer) error {
	var piles cursors
	for _, w := range c.workers {
		own, err := w.sampler.cursors()
		if err != nil {
			return err
		}
		piles = append(piles, own...)
	}
	names := c.series.sort()
	out.ExpectSeries(names.words)
	last := sample{Point: event.Point{Time: -1}}
	for heap.Init(&piles); len(piles) > 0; {
		top := piles[0]
		if next := &top.next[0]; !next.repeats(&last) {
			last = *next
			out.AddPoint(names.ranks[last.series], last.Point)
		}
		if top.next = top.next[1:]; len(top.next) == 0 {
			if err := cmp.Or(ctx.Err(), top.refill()); err != nil {
				return err
			}
		}
		if len(top.next) == 0 {
			heap.Pop(&piles)
		} else {
			heap.Fix(&piles, 0)
		}
	}
	return nil
}
