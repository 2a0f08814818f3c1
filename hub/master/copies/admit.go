package copies

import (
	"slices"

	"github.com/viewtally/viewtally/internal/event"
)

const (
	// contextEvents is how many of a log's earlier events are compared along with a batch.
	contextEvents = 1024
	// longestContext applies to a context that is drawn out to hold all lines of one instant.
	longestContext = 1 << 16
	// nearSegments is the most that are read for a context, or for a look that is only a sample.
	nearSegments = 4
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
			b.Source.Dict[b.Source.Values[p.groups[0]]] = string(source[:])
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
	for _, m := range p.marks {
		b.Repeat.Values[m.row] = uint64(m.verdict)
		if m.verdict != repeat {
			p.original = p.original.join(at(m.time))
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

// An excerpt is a new piece among the held lines of its log.
type excerpt struct {
	*log
	lines []mark  // in order of position
	fresh []*mark // for each line, the new piece's mark, or nil
	// positions are those of the whole log, with the new piece.
	positions interval
	keys      map[uint64]bool
	times     []uint64 // sorted
}

func (x *Index) excerptAround(l *log, p *piece) *excerpt {
	e := &excerpt{log: l, positions: l.positions.join(p.positions)}
	onwards := p.positions.join(at(p.positions.last + contextEvents))
	e.lines = slices.Concat(x.before(l, p), p.marks, x.among(l, onwards, 0))
	slices.SortFunc(e.lines, byPosition)

	e.fresh = make([]*mark, len(e.lines))
	e.keys = make(map[uint64]bool, len(e.lines))
	next := 0
	for i, m := range e.lines {
		if next < len(p.marks) && m.position == p.marks[next].position {
			e.fresh[i] = &p.marks[next]
			next++
		}
		e.keys[m.key()] = true
		e.times = append(e.times, m.time)
	}
	slices.Sort(e.times)
	e.times = slices.Compact(e.times)
	return e
}

// flag passes verdicts on the new piece's lines among some proven pairs, and returns how many it flags anew.
func (x *Index) flag(own *excerpt, proven []pair) (added int) {
	for _, p := range proven {
		m := own.fresh[p.line]
		// A line can stand in for another only if its request counts somewhere.
		if m == nil || p.other.verdict == repeat || p.other.verdict == alias && x.lossy {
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

// before returns the held marks that lead up to a piece. They include all of its
// first instant, or else two identical lines could both be matched with one.
func (x *Index) before(l *log, p *piece) (marks []mark) {
	first := p.marks[0]
	earlier := query{wanted: func(b bounds) bool { return b.positions.first < first.position }, segments: nearSegments}
	for held := range x.find(l, earlier) {
		end, _ := slices.BinarySearchFunc(held.marks, first, byPosition)
		for _, m := range slices.Backward(held.marks[:end]) {
			if len(marks) >= contextEvents && m.time != first.time || len(marks) == longestContext {
				return marks
			}
			marks = append(marks, m)
		}
	}
	return marks
}

// among returns a log's held marks within some positions, from the tail and at most so many segments.
func (x *Index) among(l *log, positions interval, segments int) (marks []mark) {
	overlapping := query{wanted: func(b bounds) bool { return b.positions.overlaps(positions) }, segments: segments}
	for held := range x.find(l, overlapping) {
		start, _ := slices.BinarySearchFunc(held.marks, mark{position: positions.first}, byPosition)
		for _, m := range held.marks[start:] {
			if m.position > positions.last {
				break
			}
			marks = append(marks, m)
		}
	}
	return marks
}

// hasTimeIn reports whether any of the excerpt's lines is of some times.
func (e *excerpt) hasTimeIn(times interval) bool {
	i, _ := slices.BinarySearch(e.times, times.first)
	return i < len(e.times) && e.times[i] <= times.last
}

// A counterpart is the lines of another log that are like some line of an excerpt.
type counterpart struct {
	*log
	lines []likeLine // in order of position
}

// A likeLine is one line of a counterpart.
type likeLine struct {
	mark
	previous uint64 // the position of its log's event before it, like or not
}

func (x *Index) counterpart(l *log, own *excerpt) *counterpart {
	c := &counterpart{log: l}
	times := interval{own.times[0], own.times[len(own.times)-1]}
	opening := -1 // the line that opens the piece received after the one in hand
	for p := range x.find(l, query{wanted: func(b bounds) bool { return own.hasTimeIn(b.times) }}) {
		if opening >= 0 {
			c.lines[opening].previous = p.positions.last
		}
		opening = -1
		for i := range p.marks {
			m := &p.marks[i]
			if !times.overlaps(at(m.time)) || !own.keys[m.key()] {
				continue
			}
			line := likeLine{mark: *m}
			if i > 0 {
				line.previous = p.marks[i-1].position
			} else {
				opening = len(c.lines)
			}
			c.lines = append(c.lines, line)
		}
	}
	slices.SortFunc(c.lines, func(a, b likeLine) int { return byPosition(a.mark, b.mark) })
	return c
}
