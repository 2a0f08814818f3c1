package copies

import "slices"

const (
	// contextEvents is how many of a log's earlier events are compared along with a batch.
	contextEvents = 1024
	// longestContext applies to a context that is drawn out to hold all lines of one instant.
	longestContext = 1 << 16
	// nearSegments is the most that are read for a context, or for a look that is only a sample.
	nearSegments = 4
)

// An excerpt is a new piece among the held lines of its log.
type excerpt struct {
	*log
	lines []mark  // in order of position
	fresh []*mark // for each line, the new piece's mark, or nil
	// positions are those of the whole log, with the new piece.
	positions interval
	keys      map[uint64]bool
	times     instants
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
	}
	e.times = instantsOf(e.lines)
	return e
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
	opening := -1 // the line that opens the piece received after the one in hand
	for p := range x.find(l, query{wanted: func(b bounds) bool { return own.times.anyIn(b.times) }}) {
		if opening >= 0 {
			c.lines[opening].previous = p.positions.last
		}
		opening = -1
		for i := range p.near(own.times.anyIn) {
			m := &p.marks[i]
			if !own.keys[m.key()] {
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
