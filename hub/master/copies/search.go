package copies

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

const (
	// anchorEvery is the number of events for each anchor, on average.
	anchorEvery = 128
	// mostProbes is the number of a piece's anchors that are looked for.
	mostProbes = 64
	// anchoredEvents is the length from which a piece of a copy all but surely shares an anchor with the original.
	anchoredEvents = 2048
	// longPiece is the length from which a piece comes from a backlog rather than from a log as it is written.
	longPiece = 256
	// openingEvents is for how long a log is searched for widely, however short its pieces are.
	openingEvents = 16
	mostPartners  = 8
	// cachedSegments is how many of the largest segments the cache of marks holds.
	cachedSegments = 6
)

// candidates returns the logs that may hold lines of a new piece, and whether
// there is cause to search further. A log that is simply being written has none,
// and finding that out must cost next to nothing.
func (x *Index) candidates(l *log, p *piece) (found []*log, doubtful bool) {
	found = slices.Concat(l.partners, x.sharingAnchors(p))
	var ends []logEnd
	for number := range x.logStarts.during(p.times) {
		ends = x.appendEnd(ends, x.logs[number], 0, p.times)
		if other := x.logs[number]; other.samePath(l) {
			found = append(found, other)
		}
	}
	unnamed := false // whether this agent has a log of that time whose path is not known
	if l.judged < openingEvents || p.events >= longPiece {
		for number := range x.logTimes.during(p.times) {
			other := x.logs[number]
			ends = x.appendEnd(ends, other, 1, p.times)
			if other.samePath(l) {
				found = append(found, other)
			}
			unnamed = unnamed || other.Agent == l.Agent && other.name == 0
		}
	}
	found = append(found, endingIn(p, ends)...)
	// Lines that fill a hole in a log may be held under another edition of it.
	late := p.positions.first < l.positions.last
	return found, late || l.judged == 0 && (unnamed || p.events < anchoredEvents)
}

func (l *log) samePath(other *log) bool { return l.Agent == other.Agent && l.name == other.name }

func (l *log) setPartner(other *log, is bool) {
	l.partners = slices.DeleteFunc(l.partners, func(partner *log) bool { return partner == other })
	if is {
		l.partners = append(l.partners[max(0, len(l.partners)+1-mostPartners):], other)
	}
}

// An anchor stands for three events in a row. Their content decides which events
// make anchors, so a copy has the same ones as its original, wherever it starts.
type anchor struct{ key, log uint32 }

// anchorsOf yields the key and the time of each anchor among some marks.
func anchorsOf(marks []mark) iter.Seq2[uint32, uint64] {
	return func(yield func(uint32, uint64) bool) {
		for i := 2; i < len(marks); i++ {
			if m := &marks[i]; (m.request+uint32(m.time>>8))%anchorEvery != 0 || m.verdict == repeat {
				continue
			}
			a, b, c := &marks[i-2], &marks[i-1], &marks[i]
			if !yield(uint32(mix(mix(a.exactKey(), b.exactKey()), c.exactKey())), c.time) {
				return
			}
			// Without its viewers, one live stream looks the same on every server.
			varied := a.folder != b.folder || b.folder != c.folder
			if varied && !yield(uint32(mix(mix(a.key(), b.key()), c.key())), c.time) {
				return
			}
		}
	}
}

func (x *Index) sharingAnchors(p *piece) (found []*log) {
	stride, seen := 1+2*p.events/(anchorEvery*mostProbes), 0
	for key, time := range anchorsOf(p.marks) {
		// Anchors mostly come in twos, and both of a pair are wanted.
		if seen++; seen/2%stride != 0 {
			continue
		}
		if l := x.tailAnchors[key]; l != nil {
			found = append(found, l)
		}
		for segment := range x.originalTimes.during(at(time)) {
			anchors := x.anchorsIn(segment)
			if i, has := slices.BinarySearchFunc(anchors, anchor{key: key}, byKey); has {
				found = append(found, x.logs[anchors[i].log])
			}
		}
	}
	return found
}

func byKey(a, b anchor) int { return cmp.Compare(a.key, b.key) }

func (x *Index) anchorsIn(segment int) []anchor {
	if anchors, found := x.anchors.get(segment); found {
		return anchors
	}
	logs := map[uint32]*log{}
	for origin, p := range x.load(segment) {
		l := x.byOrigin[origin]
		for key := range anchorsOf(p.marks) {
			if logs[key] == nil || logs[key].number < l.number {
				logs[key] = l
			}
		}
	}
	return x.keepAnchors(segment, logs)
}

func (x *Index) keepAnchors(segment int, logs map[uint32]*log) []anchor {
	const entryCost = 16 // in anchors
	anchors := make([]anchor, 0, len(logs))
	for key, l := range logs {
		anchors = append(anchors, anchor{key, uint32(l.number)})
	}
	slices.SortFunc(anchors, byKey)
	x.anchors.put(segment, anchors, len(anchors)+entryCost)
	return anchors
}

// A logEnd is the first or last event of a log. Where two logs overlap by too
// little to share an anchor, one of them holds an end of the other.
type logEnd struct {
	mark
	log *log
}

// appendEnd adds a log's first or last event, 0 or 1, if it lies within some times.
func (x *Index) appendEnd(ends []logEnd, l *log, which int, times interval) []logEnd {
	end := &l.ends[which]
	if !times.overlaps(at(end.time)) {
		return ends
	}
	if !end.whole {
		for p := range x.find(l, query{wanted: func(b bounds) bool { return b.positions.overlaps(at(end.position)) }}) {
			x.noteEnds(l, p)
		}
	}
	return append(ends, logEnd{end.mark, l})
}

// endingIn returns the logs that have one of their ends in a piece.
func endingIn(p *piece, ends []logEnd) (found []*log) {
	if len(ends) == 0 {
		return nil
	}
	wanted := newKeySet()
	for i := range ends {
		wanted.add(&ends[i].mark)
	}
	met := map[uint64]bool{}
	for i := range p.marks {
		if m := &p.marks[i]; wanted.has(m) {
			met[m.exactKey()] = true
		}
	}
	for _, end := range ends {
		if met[end.exactKey()] {
			found = append(found, end.log)
		}
	}
	return found
}

// edges returns the first and last marks of the first few series of marks that are not flagged.
func edges(marks []mark) (found []mark) {
	for i, m := range marks {
		isEdge := i == 0 || marks[i-1].verdict != counts || i == len(marks)-1 || marks[i+1].verdict != counts
		if m.verdict == counts && isEdge && len(found) < mostProbes {
			found = append(found, m)
		}
	}
	return found
}

// holding returns a few logs that have an event like one of some marks, and not as
// a repeat. It looks in the tail and a few segments. Those with the same viewer come first.
func (x *Index) holding(marks []mark) []*log {
	times, wanted := instantsOf(marks), newKeySet()
	for _, m := range marks {
		wanted.add(&m)
	}
	exact, alike := map[*log]bool{}, map[*log]bool{}
	search := func(p *piece) {
		if !times.anyIn(p.original) {
			return
		}
		for i := range p.near(times.anyIn) {
			if m := &p.marks[i]; m.verdict != repeat && wanted.hasLike(m) {
				l := x.byOrigin[p.origin]
				alike[l] = true
				if wanted.has(m) {
					exact[l] = true
				}
			}
		}
	}
	for _, l := range x.tail {
		for _, p := range l.tail {
			search(p)
		}
	}
	for _, segment := range x.segmentsAt(marks) {
		for _, p := range x.load(segment) {
			search(p)
		}
	}
	newestFirst := func(a, b *log) int { return cmp.Compare(b.number, a.number) }
	found := slices.Concat(slices.SortedFunc(maps.Keys(exact), newestFirst), slices.SortedFunc(maps.Keys(alike), newestFirst))
	return found[:min(len(found), 2*mostPartners)]
}

// segmentsAt returns the segments of some marks' times, the newest first, but no more than the cache holds.
func (x *Index) segmentsAt(marks []mark) (found []int) {
	for _, m := range marks {
		for segment := range x.originalTimes.during(at(m.time)) {
			if len(found) == cachedSegments {
				return found
			}
			if !slices.Contains(found, segment) {
				found = append(found, segment)
			}
		}
	}
	return found
}

// A keySet holds a few marks, and is quick to tell that most others are not among them.
type keySet struct {
	sieve [4096]bool
	keys  map[uint64]bool // both keys of each mark
}

func newKeySet() *keySet { return &keySet{keys: map[uint64]bool{}} }

func (s *keySet) add(m *mark) {
	s.sieve[m.request%4096] = true
	s.keys[m.key()] = true
	s.keys[m.exactKey()] = true
}

func (s *keySet) has(m *mark) bool     { return s.sieve[m.request%4096] && s.keys[m.exactKey()] }
func (s *keySet) hasLike(m *mark) bool { return s.sieve[m.request%4096] && s.keys[m.key()] }
