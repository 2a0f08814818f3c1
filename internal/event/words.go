package event

import (
	"hash/maphash"
	"unsafe"
)

const (
	firstSlots = 64
	arenaSize  = 16 << 10
)

// The seed is secret, since clients choose the paths that are hashed.
var wordSeed = maphash.MakeSeed()

// words fills the dictionaries of a Builder's columns. It is consulted for
// every event, where a Go map would take a fifth of an agent's time.
type words struct {
	known            [knownColumnCount]wordTable
	devices, metrics wordTable
	unknown          map[Tag]*wordTable
	size             int    // bytes in all dictionaries
	arena            []byte // only ever added to, since batches outlive a reset
}

// A wordTable is an open-addressed index of one dictionary, at most a quarter full.
// Place zero, that of the empty text, marks a free slot.
type wordTable []struct{ hash, place uint32 }

func (w *words) reset() {
	for _, table := range w.known {
		clear(table)
	}
	clear(w.devices)
	clear(w.metrics)
	w.unknown, w.size = nil, 0
}

func (w *words) placeOfBytes(c *Column, text []byte) uint64 {
	return w.placeOf(c, unsafe.String(unsafe.SliceData(text), len(text)))
}

// placeOf returns a text's place in the dictionary of c, adding a copy if need be.
func (w *words) placeOf(c *Column, text string) uint64 {
	if text == "" {
		return 0
	}
	table := w.tableOf(c.tag)
	if len(*table) < 4*len(c.Dict) {
		table.grow()
	}
	slots, hash := *table, uint32(maphash.String(wordSeed, text))
	for i := hash; ; i++ {
		switch slot := &slots[i&uint32(len(slots)-1)]; {
		case slot.place == 0:
			slot.hash, slot.place = hash, uint32(len(c.Dict))
			c.Dict = append(c.Dict, w.keep(text))
			return uint64(slot.place)
		case slot.hash == hash && c.Dict[slot.place] == text:
			return uint64(slot.place)
		}
	}
}

func (w *words) tableOf(tag Tag) *wordTable {
	if n := tag / number; n < knownColumnCount && knownTags[n] == tag {
		return &w.known[n]
	}
	switch tag {
	case DeviceTag:
		return &w.devices
	case MetricTag:
		return &w.metrics
	}
	if w.unknown == nil {
		w.unknown = map[Tag]*wordTable{}
	}
	if w.unknown[tag] == nil {
		w.unknown[tag] = new(wordTable)
	}
	return w.unknown[tag]
}

func (t *wordTable) grow() {
	grown := make(wordTable, max(2*len(*t), firstSlots))
	mask := uint32(len(grown) - 1)
	for _, slot := range *t {
		if slot.place == 0 {
			continue
		}
		i := slot.hash
		for grown[i&mask].place != 0 {
			i++
		}
		grown[i&mask] = slot
	}
	*t = grown
}

// keep copies a text, many to one allocation.
func (w *words) keep(text string) string {
	if cap(w.arena)-len(w.arena) < len(text) {
		w.arena = make([]byte, 0, max(arenaSize, len(text)))
	}
	w.arena = append(w.arena, text...)
	w.size += len(text)
	return unsafe.String(&w.arena[len(w.arena)-len(text)], len(text))
}
