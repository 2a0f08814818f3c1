package event

import (
	"unsafe"

	"github.com/viewtally/viewtally/internal/hashed"
)

const arenaSize = 16 << 10

// words fills the dictionaries of a Builder's columns. It is consulted for
// every event, where a Go map would take a fifth of an agent's time.
type words struct {
	known            [knownColumnCount]wordTable
	devices, metrics wordTable
	unknown          map[Tag]*wordTable
	size             int    // bytes in all dictionaries
	arena            []byte // only ever added to, since batches outlive a reset
}

// A wordTable has each text's place in one dictionary.
type wordTable = hashed.Table[uint32]

func (w *words) reset() {
	for i := range w.known {
		w.known[i].Clear()
	}
	w.devices.Clear()
	w.metrics.Clear()
	w.unknown, w.size = nil, 0
}

// text reads bytes as a string, until they change.
func text(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

func (w *words) placeOfBytes(c *Column, word []byte) uint64 {
	if len(word) == 0 {
		return 0
	}
	return w.placeOf(c, text(word))
}

// placeOf returns a text's place in the dictionary of c, adding a copy if need be.
func (w *words) placeOf(c *Column, word string) uint64 {
	if word == "" {
		return 0
	}
	table := w.tableOf(c.tag)
	table.Grow(1)
	place, isNew := table.Place(hashed.Of(word))
	if isNew {
		*place, c.Dict = uint32(len(c.Dict)), append(c.Dict, w.keep(word))
	}
	return uint64(*place)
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

// keep copies a text, many to one allocation.
func (w *words) keep(word string) string {
	if cap(w.arena)-len(w.arena) < len(word) {
		w.arena = make([]byte, 0, max(arenaSize, len(word)))
	}
	w.arena = append(w.arena, word...)
	w.size += len(word)
	return text(w.arena[len(w.arena)-len(word):])
}
