package copies

import (
	"encoding/binary"
	"slices"

	"github.com/viewtally/viewtally/internal/event"
)

// Edition returns the source under which the n'th other text of a source is stored.
//
// A log that is edited after its first line keeps its source. A reader with no
// memory of the old text then sends other lines under positions that are held,
// and they must not be taken for the lines that came first.
func Edition(source event.Source, n int) event.Source {
	binary.BigEndian.PutUint32(source[8:], binary.BigEndian.Uint32(source[8:])+uint32(n))
	return source
}

func areEditions(a, b event.Source) bool {
	return a.SameContent(b) && [4]byte(a[12:]) == [4]byte(b[12:])
}

// editionOf returns the source for a new piece: the edition that has most of its
// lines and contradicts none, the latest of equals, or else a new one.
func (x *Index) editionOf(p *piece) event.Source {
	if p.name == 0 {
		return p.origin.Source
	}
	var best *log
	most := 0
	for n := 0; ; n++ {
		source := Edition(p.origin.Source, n)
		l := x.byOrigin[Origin{p.origin.Agent, source}]
		if l == nil && best == nil {
			return source
		}
		if l == nil {
			return best.Source
		}
		// An edit moves all the lines after it, so it shows in the newest segments.
		held := x.among(l, p.positions, nearSegments)
		if shared, agrees := l.agreement(p.marks, held); agrees && shared >= most {
			best, most = l, shared
		}
	}
}

// agreement counts the positions that new and held marks share, and reports
// whether both can be readings of one text.
func (l *log) agreement(marks, held []mark) (shared int, agrees bool) {
	if len(held) == 0 {
		return 0, true
	}
	confirmed := make([]bool, len(marks))
	displaced := map[uint64]bool{}
	for _, old := range held {
		i, found := slices.BinarySearchFunc(marks, old, byPosition)
		if found && l.isOtherLine(&marks[i], &old) {
			return 0, false
		}
		if found {
			shared++
			confirmed[i] = marks[i].key() == old.key()
		}
		if !found || !confirmed[i] {
			displaced[old.key()] = true
		}
	}
	for i := range marks {
		if !confirmed[i] && displaced[marks[i].key()] {
			return 0, false
		}
	}
	return shared, true
}

// isOtherLine reports whether a new mark differs from the log's own by more than
// reading one line with other options, in another time zone or after anonymising could explain.
func (l *log) isOtherLine(m, held *mark) bool {
	const quarterHour = 15 * 60 // of which every zone's offset is a multiple
	path := m.folder != held.folder || m.file != held.file
	time := seconds(m)%quarterHour != seconds(held)%quarterHour
	if l.partlyUnnamed {
		// The first release read fewer formats' addresses and times.
		return path && time
	}
	viewer := m.viewer != held.viewer
	return path && viewer || time && (path || viewer || m.time > l.times.last)
}
