package copies

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/internal/event"
)

// A mark is what comparing logs needs to know of one event. Its texts are hashed
// with no key, so marks that were made under two viewer keys differ only in viewer and user.
type mark struct {
	position uint64
	time     uint64
	request  uint32 // the method, host, path, parameters, user agent, referrer, status and size
	viewer   uint32
	user     uint32 // zero if none was signed in
	folder   uint16
	file     uint8
	verdict  verdict
}

// A verdict is an event's value in the column Repeat. The values are stored.
type verdict uint8

const (
	counts verdict = iota
	// A repeat is a request that is held already, with the same viewer.
	repeat
	// An alias is one that is held with another viewer, as after anonymising. It
	// does not count either, but later copies of its log are recognised by it.
	alias
)

// key stands for the event apart from its viewer.
func (m *mark) key() uint64 { return mix(m.time, uint64(m.request)) }

// exactKey stands for the event with its viewer.
func (m *mark) exactKey() uint64 { return mix(m.key(), uint64(m.viewer)) }

// isOtherUser reports whether two users share one address and player. Where the
// viewers differ, the users' hashes may be under two keys, and cannot be compared.
func (m *mark) isOtherUser(other *mark) bool {
	return m.viewer == other.viewer && m.user != other.user && m.user != 0 && other.user != 0
}

func byPosition(a, b mark) int { return cmp.Compare(a.position, b.position) }

// mix hashes two numbers into one, by folding their full product.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return high ^ low
}

// A piece is the part of one log that lies in one batch or segment.
type piece struct {
	origin        Origin
	name          uint32
	partlyUnnamed bool
	bounds
	marks []mark // in order of position

	groups []int // of its batch
	// blocks are the times of each blockSize marks, once they have been needed.
	blocks []interval
}

// near yields the indexes of the marks that may be of wanted times. Lines are
// logged nearly in order of time, so that leaves out most of the others.
func (p *piece) near(wanted func(interval) bool) iter.Seq[int] {
	if p.blocks == nil {
		for block := range slices.Chunk(p.marks, blockSize) {
			times := noInterval
			for i := range block {
				times = times.join(at(block[i].time))
			}
			p.blocks = append(p.blocks, times)
		}
	}
	return func(yield func(int) bool) {
		for block, times := range p.blocks {
			if !wanted(times) {
				continue
			}
			for i := block * blockSize; i < min((block+1)*blockSize, len(p.marks)); i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// split finds the pieces of a batch, and leaves them without marks. It reads only
// the columns in Outline.
func split(b *event.Batch) []*piece {
	var pieces []*piece
	var p *piece
	found := map[[2]uint64]*piece{}
	var current [2]uint64
	for group := range b.Groups() {
		if !event.Kind(b.Kind.Values[group]).Logged() {
			continue
		}
		if origin := [2]uint64{b.Agent.Values[group], b.Source.Values[group]}; p == nil || origin != current {
			current, p = origin, found[origin]
		}
		if p == nil {
			p = &piece{origin: Origin{b.Agent.Text(group), b.SourceOf(group)}, bounds: noBounds}
			found[current] = p
			pieces = append(pieces, p)
		}
		p.name = max(p.name, uint32(b.Log.Values[group]))
		p.partlyUnnamed = p.partlyUnnamed || b.Log.Values[group] == 0
		p.groups = append(p.groups, group)
		from, to := b.Rows(group)
		p.cover(b.Position.Values[from:to], b.Time.Values[from:to], b.Repeat.Values[from:to])
	}
	return pieces
}

// A marker makes marks. It holds only scratch space.
type marker struct {
	files, folders, hosts, params, userAgents, referrers []uint64 // the hashes of a batch's dictionaries

	present []uint64 // a bit for each position of a piece
	before  []uint32 // for each word of present, the bits set in those before it
}

// mark gives the pieces of a batch their marks, which it appends to store.
func (k *marker) mark(b *event.Batch, pieces []*piece, store []mark) []mark {
	if len(pieces) == 0 {
		return store
	}
	k.files = hashAll(k.files, b.File.Dict)
	k.folders = hashAll(k.folders, b.Folder.Dict)
	k.hosts = hashAll(k.hosts, b.Host.Dict)
	k.params = hashAll(k.params, b.Params.Dict)
	k.userAgents = hashAll(k.userAgents, b.UserAgent.Dict)
	k.referrers = hashAll(k.referrers, b.Referrer.Dict)
	store = slices.Grow(store, b.Len())
	for _, p := range pieces {
		start := len(store)
		store = store[:start+p.events]
		p.marks = slices.Clip(store[start:])
		k.markPiece(b, p)
	}
	return store
}

func hashAll(hashes []uint64, words []string) []uint64 {
	hashes = hashes[:0]
	for _, word := range words {
		hashes = append(hashes, xxh3.HashString(word))
	}
	return hashes
}

func (k *marker) markPiece(b *event.Batch, p *piece) {
	ranked := k.rank(b, p)
	next := 0
	for _, group := range p.groups {
		folder := k.folders[b.Folder.Values[group]]
		where := mix(mix(k.hosts[b.Host.Values[group]], folder), k.params[b.Params.Values[group]])
		how := mix(k.userAgents[b.UserAgent.Values[group]], k.referrers[b.Referrer.Values[group]]+b.Method.Values[group])
		shared, viewer := mix(where, how), uint32(mix(b.Viewer.Values[group], 0))
		user := uint32(b.User.Values[group])
		for row, end := b.Rows(group); row < end; row++ {
			position, file := b.Position.Values[row], k.files[b.File.Values[row]]
			if ranked {
				offset := position - p.positions.first
				next = int(k.before[offset/64]) + bits.OnesCount64(k.present[offset/64]&(1<<(offset%64)-1))
			}
			m := &p.marks[next]
			m.position, m.time = position, b.Time.Values[row]
			m.request = uint32(mix(shared+file, b.Bytes.Values[row]<<16+b.Status.Values[row]))
			m.viewer, m.user, m.folder, m.file = viewer, user, uint16(folder), uint8(file)
			m.verdict = verdict(b.Repeat.Values[row])
			next++
		}
	}
	if !ranked {
		slices.SortFunc(p.marks, byPosition)
	}
}

// rank prepares to put each mark straight in its place, which is ten times as
// fast as sorting. It reports false if the positions are far apart, or not all different.
func (k *marker) rank(b *event.Batch, p *piece) bool {
	words := (p.positions.last-p.positions.first)/64 + 1
	if words > 4*uint64(p.events) {
		return false
	}
	k.present = append(k.present[:0], make([]uint64, words)...)
	for _, group := range p.groups {
		from, to := b.Rows(group)
		for _, position := range b.Position.Values[from:to] {
			offset := position - p.positions.first
			k.present[offset/64] |= 1 << (offset % 64)
		}
	}
	k.before = k.before[:0]
	count := 0
	for _, word := range k.present {
		k.before = append(k.before, uint32(count))
		count += bits.OnesCount64(word)
	}
	return count == p.events
}
