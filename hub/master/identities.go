package master

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

// Identities is an exact set of events: for each agent and source, a compressed
// bitmap of positions. The zero value is empty. Any number of goroutines may
// read it while none writes.
type Identities struct {
	sets map[Origin]*roaring64.Bitmap
}

// An Origin is one source at one agent.
type Origin = copies.Origin

// Empty reports whether the set, which may be nil, has no events.
func (s *Identities) Empty() bool { return s == nil || len(s.sets) == 0 }

// Len returns the number of events.
func (s *Identities) Len() (n int64) {
	for _, set := range s.sets {
		n += int64(set.GetCardinality())
	}
	return n
}

// Origins lists the origins that have events, in a fixed order.
func (s *Identities) Origins() []Origin {
	return slices.SortedFunc(maps.Keys(s.sets), func(a, b Origin) int {
		return cmp.Or(strings.Compare(a.Agent, b.Agent), slices.Compare(a.Source[:], b.Source[:]))
	})
}

// Count returns how many positions within an agent's extent have an event, in any edition of its source.
func (s *Identities) Count(agent string, extent event.Extent) uint64 {
	var set *roaring64.Bitmap
	for n := 0; ; n++ {
		edition := s.sets[Origin{Agent: agent, Source: copies.Edition(extent.Source, n)}]
		if edition == nil {
			break
		}
		if set != nil {
			edition = roaring64.Or(set, edition)
		}
		set = edition
	}
	if set == nil || extent.Last < extent.First {
		return 0
	}
	count := set.Rank(extent.Last)
	if extent.First > 0 {
		count -= set.Rank(extent.First - 1)
	}
	return count
}

// Mask marks the rows of a batch that are in the set. It returns nil if none is.
func (s *Identities) Mask(b *event.Batch) (mask []bool) {
	if s.Empty() {
		return nil
	}
	for origin, groups := range byOrigin(b) {
		set := s.sets[origin]
		if set == nil {
			continue
		}
		for _, group := range groups {
			for row, end := b.Rows(group); row < end; row++ {
				if set.Contains(b.Position.Values[row]) {
					mask = mark(mask, b, row)
				}
			}
		}
	}
	return mask
}

// Add puts a batch's events in the set. It marks the rows that were there
// already, or that repeat an earlier row, and returns nil if there are none.
func (s *Identities) Add(b *event.Batch) (repeats []bool) {
	for origin, groups := range byOrigin(b) {
		set := s.setOf(origin)
		first, last, rows := ^uint64(0), uint64(0), 0
		for _, group := range groups {
			from, to := b.Rows(group)
			rows += to - from
			first, last = min(first, slices.Min(b.Position.Values[from:to])), max(last, slices.Max(b.Position.Values[from:to]))
		}
		// Rows are not in order of position, which a compressed bitmap takes
		// badly. So they go through a plain one, unless they are far apart.
		add, flush := set.CheckedAdd, func() {}
		if last-first < 64*uint64(min(b.Len(), 64*rows)) {
			w := newWindow(set, first, last)
			add, flush = w.add, w.flush
		}
		for _, group := range groups {
			for row, end := b.Rows(group); row < end; row++ {
				if !add(b.Position.Values[row]) {
					repeats = mark(repeats, b, row)
				}
			}
		}
		flush()
	}
	return repeats
}

// Merge adds every event of other, which may be nil.
func (s *Identities) Merge(other *Identities) {
	if other.Empty() {
		return
	}
	for origin, set := range other.sets {
		s.setOf(origin).Or(set)
	}
}

// Subtract removes every event of other, which may be nil.
func (s *Identities) Subtract(other *Identities) {
	if other.Empty() {
		return
	}
	for origin, set := range s.sets {
		if theirs := other.sets[origin]; theirs != nil {
			if set.AndNot(theirs); set.IsEmpty() {
				delete(s.sets, origin)
			}
		}
	}
}

// Remove takes a batch's events out of the set.
func (s *Identities) Remove(b *event.Batch) {
	var gone Identities
	gone.Add(b)
	s.Subtract(&gone)
}

func (s *Identities) agents() (names []string) {
	for _, origin := range s.Origins() {
		names = append(names, origin.Agent)
	}
	return slices.Compact(names)
}

// countOf returns the number of an agent's events.
func (s *Identities) countOf(agent string) (n int64) {
	for origin, set := range s.sets {
		if origin.Agent == agent {
			n += int64(set.GetCardinality())
		}
	}
	return n
}

func (s *Identities) setOf(origin Origin) *roaring64.Bitmap {
	if s.sets == nil {
		s.sets = map[Origin]*roaring64.Bitmap{}
	}
	if s.sets[origin] == nil {
		origin.Agent = strings.Clone(origin.Agent)
		s.sets[origin] = roaring64.New()
	}
	return s.sets[origin]
}

// Encode appends the set to dst.
func (s *Identities) Encode(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(s.sets)))
	for _, origin := range s.Origins() {
		set := s.sets[origin].Clone()
		set.RunOptimize()
		bitmap, _ := set.ToBytes() // it writes to memory
		dst = envelope.AppendBytes(envelope.AppendBytes(envelope.AppendBytes(dst, origin.Agent), origin.Source[:]), bitmap)
	}
	return dst
}

// DecodeIdentities reads what Encode wrote.
func DecodeIdentities(data []byte) (*Identities, error) {
	s, r := new(Identities), envelope.NewReader(data)
	for range r.Int(len(data)) {
		origin := Origin{Agent: string(r.Bytes())}
		copy(origin.Source[:], r.Bytes())
		if err := readBitmap(s.setOf(origin), r.Bytes()); err != nil {
			return nil, fmt.Errorf("read a set of events: %w", cmp.Or(r.Err(), err))
		}
	}
	return s, r.Err()
}

// readBitmap adds a stored bitmap to set. The library takes its sizes and order on
// trust, and its own check is quadratic, so the positions are added afresh.
func readBitmap(set *roaring64.Bitmap, data []byte) error {
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)) {
		return errors.New("a bitmap is cut short")
	}
	stored := roaring64.New()
	if err := stored.UnmarshalBinary(data); err != nil {
		return err
	}
	positions := make([]uint64, min(stored.GetCardinality(), 4096))
	for all, n := stored.ManyIterator(), len(positions); n > 0; set.AddMany(positions[:n]) {
		n = all.NextMany(positions)
	}
	if set.IsEmpty() {
		return errors.New("a bitmap is empty")
	}
	set.RunOptimize()
	return nil
}

func mark(mask []bool, b *event.Batch, row int) []bool {
	if mask == nil {
		mask = make([]bool, b.Len())
	}
	mask[row] = true
	return mask
}

// byOrigin sorts out a batch's groups.
func byOrigin(b *event.Batch) map[Origin][]int {
	groups := map[Origin][]int{}
	for start, end := 0, 0; start < b.Groups(); start = end {
		origin := Origin{Agent: b.Agent.Text(start), Source: b.SourceOf(start)}
		list := groups[origin]
		for ; end < b.Groups() && b.Agent.Values[end] == b.Agent.Values[start] && b.Source.Values[end] == b.Source.Values[start]; end++ {
			list = append(list, end)
		}
		groups[origin] = list
	}
	return groups
}

// A window is a plain copy of a stretch of a compressed bitmap.
type window struct {
	set   *roaring64.Bitmap
	first uint64
	words []uint64
}

func newWindow(set *roaring64.Bitmap, first, last uint64) *window {
	w := &window{set: set, first: first, words: make([]uint64, (last-first)/64+1)}
	if !set.IsEmpty() && set.Maximum() >= first {
		known := set.Iterator()
		for known.AdvanceIfNeeded(first); known.HasNext() && known.PeekNext() <= last; {
			w.add(known.Next())
		}
	}
	return w
}

func (w *window) add(position uint64) (isNew bool) {
	word, bit := &w.words[(position-w.first)/64], uint64(1)<<((position-w.first)%64)
	isNew = *word&bit == 0
	*word |= bit
	return isNew
}

func (w *window) flush() {
	positions := make([]uint64, 0, 1024)
	for i, word := range w.words {
		for ; word != 0; word &= word - 1 {
			positions = append(positions, w.first+uint64(64*i+bits.TrailingZeros64(word)))
		}
		if len(positions) > cap(positions)-64 || i == len(w.words)-1 {
			w.set.AddMany(positions)
			positions = positions[:0]
		}
	}
}
