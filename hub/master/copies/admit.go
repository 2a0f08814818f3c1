package copies

import (
	"slices"

	"github.com/viewtally/viewtally/internal/event"
)

// Identities is the exact set of the events that are held.
type Identities interface {
	// Add puts a batch's events in the set, and marks the rows that were there already.
	Add(*event.Batch) []bool
}

// Admit takes a batch of one agent into the tail and into held. It drops the
// events that are held under their own identity, and flags those that are held
// under another. It reports whether it changed any flag or source.
func (x *Index) Admit(b *event.Batch, held Identities) (altered bool) {
	altered = Flagged(b) != nil // by the sender, which is not its business
	clear(b.Repeat.Values)
	pieces := split(b)
	marks := x.marker.mark(b, pieces, x.tailMarks)
	for _, p := range pieces {
		if source := x.editionOf(p); source != p.origin.Source {
			b.Source.Dict = append(b.Source.Dict, string(source[:]))
			for _, group := range p.groups {
				b.Source.Values[group] = uint64(len(b.Source.Dict) - 1)
			}
			p.origin.Source, altered = source, true
		}
	}
	if known := held.Add(b); known != nil {
		b.Drop(known)
		pieces = split(b)
		marks = x.marker.mark(b, pieces, x.tailMarks)
	}
	x.tailMarks = marks
	for _, p := range pieces {
		if p.name != 0 && x.judge(p) {
			p.flagRows(b)
			altered = true
		}
		x.addToTail(p)
	}
	return altered
}

// Flagged marks the rows of a batch that are repeats. It returns nil if none is.
func Flagged(b *event.Batch) (rows []bool) {
	for row, flag := range b.Repeat.Values {
		if flag == 0 {
			continue
		}
		if rows == nil {
			rows = make([]bool, b.Len())
		}
		rows[row] = true
	}
	return rows
}

// flagRows carries the flags of a piece's marks over to its batch and its bounds.
func (p *piece) flagRows(b *event.Batch) {
	p.original = noInterval
	var votes [alias + 1]int
	for _, m := range p.marks {
		votes[m.verdict]++
		if m.verdict != repeat {
			p.original = p.original.join(at(m.time))
		}
	}
	// Most marks have one verdict, so only the others need looking up.
	usual := verdict(slices.Index(votes[:], slices.Max(votes[:])))
	unusual := slices.DeleteFunc(slices.Clone(p.marks), func(m mark) bool { return m.verdict == usual })
	for _, group := range p.groups {
		for row, end := b.Rows(group); row < end; row++ {
			b.Repeat.Values[row] = uint64(usual)
			if i, found := slices.BinarySearchFunc(unusual, mark{position: b.Position.Values[row]}, byPosition); found {
				b.Repeat.Values[row] = uint64(unusual[i].verdict)
			}
		}
	}
}

// judge flags the marks of a new piece that repeat another log's, and reports whether any do.
func (x *Index) judge(p *piece) bool {
	l := x.logOf(p)
	var own *excerpt
	var tried []*log
	repeats := 0
	try := func(candidates []*log) (progress bool) {
		for _, other := range candidates {
			if other == l || !other.original.overlaps(p.times) || slices.Contains(tried, other) {
				continue
			}
			if own == nil {
				own = x.excerptAround(l, p)
			}
			proven, related := compare(own, x.counterpart(other, own))
			repeats += x.flag(own, proven)
			l.setPartner(other, related)
			if related {
				other.setPartner(l, true)
			}
			tried, progress = append(tried, other), true
		}
		return progress
	}
	candidates, doubtful := x.candidates(l, p)
	try(candidates)
	// Where a copy goes on past its original, the next lines may be from a later copy.
	for more := doubtful || l.copying || repeats > 0; more; {
		more = try(x.holding(edges(p.marks)))
	}
	l.judged += p.events
	l.copying = repeats > 0
	return l.copying
}

// flag passes verdicts on the new piece's lines among some proven pairs, and returns how many it flags anew.
func (x *Index) flag(own *excerpt, proven []pair) (added int) {
	for _, p := range proven {
		m := own.fresh[p.line]
		// A flagged line shows that its request counts elsewhere, unless that may have been lost.
		if m == nil || p.other.verdict != counts && x.lossy {
			continue
		}
		if m.verdict == counts {
			m.verdict = alias
			added++
		}
		if m.viewer == p.other.viewer {
			m.verdict = repeat
		}
	}
	return added
}
