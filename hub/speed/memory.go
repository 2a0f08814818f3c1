package speed

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sort"

	"github.com/viewtally/viewtally/hub/generation"
)

// A stretch is the time between two instants, both included, with a mark whose
// meaning is up to the memory's owner.
type stretch struct {
	from, to int64
	mark     uint32
}

func (s stretch) near(other stretch, gap int64) bool {
	return other.from-s.to <= gap && s.from-other.to <= gap
}

// A key is a viewer and a hash of something of theirs: a video, or a sort of step.
type key struct{ viewer, of uint64 }

var seed = maphash.MakeSeed()

func pairKey(viewer uint64, video string) key { return key{viewer, maphash.String(seed, video)} }

// maxStretches bounds what one key can hold, such as a monitor that plays all day.
const maxStretches = 64

// A memory keeps stretches of time for the keys last used. Of the others it
// keeps only a bound on how late their stretches ended, in a sketch.
type memory struct {
	half          int
	recent, older map[key][]stretch
	forgotten     forgotten
}

func newMemory(size int) *memory {
	half := max(size/2, 1)
	return &memory{half: half, recent: map[key][]stretch{}, forgotten: forgotten{size: 16 * half}}
}

func (m *memory) isUnused() bool { return len(m.recent) == 0 && m.older == nil }

// recall returns a key's stretches, by start.
func (m *memory) recall(k key) []stretch {
	if stretches, ok := m.recent[k]; ok {
		return stretches
	}
	return m.older[k]
}

// remember adds a stretch to those just recalled for a key, joining it to any
// with the same mark within gap.
func (m *memory) remember(k key, known []stretch, s stretch, gap int64) {
	known = slices.DeleteFunc(known, func(other stretch) bool {
		joins := other.mark == s.mark && other.near(s, gap)
		if joins {
			s.from, s.to = min(s.from, other.from), max(s.to, other.to)
		}
		return joins
	})
	known = slices.Insert(known, sort.Search(len(known), func(i int) bool { return known[i].from > s.from }), s)
	if len(known) > maxStretches {
		m.forget(k, known[:1])
		known = slices.Delete(known, 0, 1)
	}
	if m.recent[k] = known; m.older != nil {
		delete(m.older, k)
	}
	if len(m.recent) >= m.half {
		for k, stretches := range m.older {
			m.forget(k, stretches)
		}
		m.older, m.recent = m.recent, map[key][]stretch{}
	}
}

func (m *memory) forget(k key, stretches []stretch) {
	for _, s := range stretches {
		m.forgotten.note(k, s.to)
	}
}

// mayHaveForgotten is true whenever a forgotten stretch of the key reached an
// instant or beyond, and seldom otherwise.
func (m *memory) mayHaveForgotten(k key, since int64) bool { return m.forgotten.until(k) >= since }

// neighbours appends the views within gap of a run, oldest first. Each of the
// layer's own stretches is a whole view, and has swallowed any of the
// generation's that it overlaps.
func neighbours(found []stretch, counted []generation.View, own []stretch, run stretch, gap int64) []stretch {
	for _, s := range own {
		if s.near(run, gap) {
			found = append(found, s)
		}
	}
	mine := len(found)
	first := sort.Search(len(counted), func(i int) bool { return run.from-counted[i].Last <= gap })
	for i := first; i < len(counted) && counted[i].First-run.to <= gap; i++ {
		view := stretch{from: counted[i].First, to: counted[i].Last}
		if !slices.ContainsFunc(found[:mine], func(s stretch) bool { return s.near(view, gap) }) {
			found = append(found, view)
		}
	}
	slices.SortFunc(found, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	return found
}
