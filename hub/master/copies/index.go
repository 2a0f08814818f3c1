// Package copies finds the requests of a log that another log has given already.
//
// A log that is edited, trimmed, anonymised, moved or sent by another agent is a
// new source, so its events have new identities. They are recognised by content:
// each batch is aligned with the logs that hold like requests, one line to one
// line, and a request is a repeat only where the lines around it show that the
// two logs are one. In doubt both count.
//
// A repeat is flagged and stored like any event, so a wrong verdict destroys
// nothing, and a stored verdict is never made again. The index stores nothing of
// its own. It knows where each log lies in the segments, and reads them as needed.
package copies

import (
	"iter"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/internal/event"
)

// An Origin is one source at one agent.
type Origin struct {
	Agent  string
	Source event.Source
}

// A Reader decodes a segment, numbered from 1, and reports whether it could.
type Reader func(segment uint64, into *event.Batch) bool

// Outline lists the columns that Index.AddSegment reads.
var Outline = []event.Tag{
	event.AgentTag, event.SourceTag, event.KindTag, event.LogTag, event.PositionTag, event.TimeTag, event.RepeatTag,
}

const (
	// The caches hold about 16 MB each.
	cachedMarks   = 1 << 19
	cachedAnchors = 1 << 21
	// pieceCost is the memory that a piece takes besides its marks, in marks.
	pieceCost = 8
)

// An Index knows where the events of every log lie: in numbered segments, or in
// the tail that has yet to become one. It is not safe for concurrent use.
type Index struct {
	read  Reader
	lossy bool // whether a segment is lost

	byOrigin      map[Origin]*log
	logs          []*log
	logStarts     timeline // the times of their first lines
	logTimes      timeline // of the events that count, or are aliases
	segmentTimes  timeline
	originalTimes timeline // segmentTimes for the events that count, or are aliases

	tail        []*log // those that have pieces in it
	tailMarks   []mark
	tailAnchors map[uint32]*log

	pieces  *cache[map[Origin]*piece]
	anchors *cache[[]anchor]
	marker  marker
	scratch event.Batch
}

// A log is all that is held of one origin.
type log struct {
	Origin
	number int    // in Index.logs
	name   uint32 // the hash of its path; zero if its agent did not say
	// partlyUnnamed says that some of its events came without the name, from the first release.
	partlyUnnamed bool
	bounds
	spans []span
	tail  []*piece

	ends [2]end // its first and last events
	// partners are the logs that it was lately found to share lines with.
	partners []*log
	// judged is the number of its events that this index has judged.
	judged int
	// copying says that the last of its pieces to be judged had repeats.
	copying bool
}

// An end is a mark of which only the position and time are known until it is needed whole.
type end struct {
	mark
	whole bool
}

// A span says which of 64 neighbouring segments hold some of a log's events.
type span struct {
	bounds
	base     int
	segments uint64 // bit n stands for segment base + n
}

// spanEvents is the size up to which a span takes in further segments. It keeps
// a quiet log from costing a span for each.
const spanEvents = 4096

// NewIndex returns an empty index.
func NewIndex(read Reader) *Index {
	return &Index{
		read:        read,
		byOrigin:    map[Origin]*log{},
		tailAnchors: map[uint32]*log{},
		pieces:      newCache[map[Origin]*piece](cachedMarks),
		anchors:     newCache[[]anchor](cachedAnchors),
	}
}

// AddSegment notes a segment that was not made of the tail.
func (x *Index) AddSegment(number uint64, b *event.Batch) {
	for _, p := range split(b) {
		l := x.logOf(p)
		if p.positions.last > l.positions.last {
			l.judged = 0 // another index may have found it partners
		}
		x.extend(l, p)
		x.outlineEnds(l, p, b)
		x.place(l, p, int(number))
	}
}

// SetTail replaces the tail with a batch whose repeats are flagged already.
func (x *Index) SetTail(b *event.Batch) {
	x.clearTail()
	pieces := split(b)
	x.tailMarks = x.marker.mark(b, pieces, x.tailMarks)
	for _, p := range pieces {
		x.addToTail(p)
	}
}

// Seal notes that the whole tail has become a segment.
func (x *Index) Seal(number uint64) {
	for _, l := range x.tail {
		for _, p := range l.tail {
			x.place(l, p, int(number))
		}
	}
	x.keepAnchors(int(number), x.tailAnchors)
	x.clearTail()
}

// Forget notes that a segment is lost, so that its events are no longer taken to be held.
func (x *Index) Forget(number uint64) {
	x.pieces.remove(int(number))
	x.lossy = true
}

func (x *Index) logOf(p *piece) *log {
	l := x.byOrigin[p.origin]
	if l == nil {
		l = &log{Origin: Origin{strings.Clone(p.origin.Agent), p.origin.Source}, number: len(x.logs), bounds: noBounds}
		x.byOrigin[l.Origin] = l
		x.logs = append(x.logs, l)
	}
	l.name = max(l.name, p.name)
	l.partlyUnnamed = l.partlyUnnamed || p.partlyUnnamed
	return l
}

func (x *Index) extend(l *log, p *piece) {
	l.add(p.bounds)
	x.logTimes.widen(l.number, p.original)
}

func (x *Index) place(l *log, p *piece, segment int) {
	x.segmentTimes.widen(segment, p.times)
	x.originalTimes.widen(segment, p.original)
	last := len(l.spans) - 1
	if last < 0 || l.spans[last].events >= spanEvents || segment >= l.spans[last].base+64 {
		l.spans = append(l.spans, span{bounds: noBounds, base: segment})
		last++
	}
	s := &l.spans[last]
	s.add(p.bounds)
	s.segments |= 1 << (segment - s.base)
}

func (x *Index) addToTail(p *piece) {
	l := x.logOf(p)
	x.extend(l, p)
	x.noteEnds(l, p)
	if len(l.tail) == 0 {
		x.tail = append(x.tail, l)
	}
	p.origin, p.groups = l.Origin, nil // neither may keep its batch in memory
	l.tail = append(l.tail, p)
	for key := range anchorsOf(p.marks) {
		x.tailAnchors[key] = l
	}
}

// noteEnds takes those ends of a log that lie in a piece with marks.
func (x *Index) noteEnds(l *log, p *piece) {
	x.offerEnd(l, end{p.marks[0], true})
	x.offerEnd(l, end{p.marks[len(p.marks)-1], true})
}

// outlineEnds is noteEnds for a piece of a batch that has only its outline.
func (x *Index) outlineEnds(l *log, p *piece, b *event.Batch) {
	for _, group := range p.groups {
		for row, stop := b.Rows(group); row < stop; row++ {
			if position := b.Position.Values[row]; position == l.positions.first || position == l.positions.last {
				x.offerEnd(l, end{mark: mark{position: position, time: b.Time.Values[row]}})
			}
		}
	}
}

func (x *Index) offerEnd(l *log, e end) {
	if e.position == l.positions.first {
		l.ends[0] = e
		x.logStarts.widen(l.number, at(e.time))
	}
	if e.position == l.positions.last {
		l.ends[1] = e
	}
}

func (x *Index) clearTail() {
	for _, l := range x.tail {
		l.tail = nil
	}
	x.tail, x.tailMarks = x.tail[:0], x.tailMarks[:0]
	clear(x.tailAnchors)
}

// load returns the pieces of a segment, or none if it cannot be read.
func (x *Index) load(segment int) map[Origin]*piece {
	byOrigin, found := x.pieces.get(segment)
	if found || !x.read(uint64(segment), &x.scratch) {
		return byOrigin
	}
	pieces := split(&x.scratch)
	marks := x.marker.mark(&x.scratch, pieces, nil)
	byOrigin = make(map[Origin]*piece, len(pieces))
	for _, p := range pieces {
		p.groups = nil
		byOrigin[p.origin] = p
	}
	x.pieces.put(segment, byOrigin, cap(marks)+pieceCost*(1+len(pieces)))
	return byOrigin
}

// A query selects pieces of a log.
type query struct {
	// wanted is also asked about wider bounds than a piece's, and must not refuse those if it wants the piece.
	wanted func(bounds) bool
	// segments is the most to look in. Zero is no limit.
	segments int
}

// find yields the pieces of a log that a query wants, the last received first.
func (x *Index) find(l *log, q query) iter.Seq[*piece] {
	return func(yield func(*piece) bool) {
		if !q.wanted(l.bounds) {
			return
		}
		for _, p := range slices.Backward(l.tail) {
			if q.wanted(p.bounds) && !yield(p) {
				return
			}
		}
		looked := 0
		for segment := range x.segmentsOf(l, q.wanted) {
			if p := x.load(segment)[l.Origin]; p != nil && q.wanted(p.bounds) && !yield(p) {
				return
			}
			if looked++; looked == q.segments {
				return
			}
		}
	}
}

// segmentsOf yields the segments that may have a wanted piece of a log, the newest first.
func (x *Index) segmentsOf(l *log, wanted func(bounds) bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, s := range slices.Backward(l.spans) {
			if !wanted(s.bounds) {
				continue
			}
			for offset := 63; offset >= 0; offset-- {
				if s.segments&(1<<offset) == 0 {
					continue
				}
				narrower := s.bounds
				narrower.times = x.segmentTimes.items[s.base+offset]
				if wanted(narrower) && !yield(s.base+offset) {
					return
				}
			}
		}
	}
}
