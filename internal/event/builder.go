package event

import (
	"bytes"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	// fullRows is where a longer batch stops saving bytes on the wire.
	fullRows = 8192
	// fullText keeps even an incompressible batch inside one NATS message.
	fullText = 192 << 10

	recentSlots = 1 << 16
)

// A Builder gathers events into a Batch. The zero Builder is ready to use.
type Builder struct {
	open    Batch    // its rows are in order of arrival
	groupOf []uint32 // for each of those rows
	text    int      // bytes in all dictionaries

	// words finds a text's place in its column's dictionary.
	words map[Tag]map[string]uint64
	files map[string]uint64 // words[FileTag], needed for every row
	// recent remembers the last group for each hash of viewer and folder. A
	// stale or colliding slot fails the comparison and only costs a new group.
	recent *[recentSlots]uint32
}

// Len returns the number of events gathered.
func (b *Builder) Len() int { return len(b.groupOf) }

// Full reports whether an agent should send the batch before adding more.
func (b *Builder) Full() bool { return b.Len() >= fullRows || b.text >= fullText }

// TextSize returns the bytes of distinct text gathered.
func (b *Builder) TextSize() int { return b.text }

// Reset empties the builder and keeps its memory.
func (b *Builder) Reset() {
	if b.recent == nil {
		b.recent = new([recentSlots]uint32)
		b.files = map[string]uint64{}
		b.words = map[Tag]map[string]uint64{FileTag: b.files}
	}
	b.open.reset()
	b.groupOf, b.text = b.groupOf[:0], 0
	for _, words := range b.words {
		clear(words)
	}
}

// Add copies one event, whose texts must be within MaxText.
func (b *Builder) Add(e *Event) {
	if b.recent == nil {
		b.Reset()
	}
	o := &b.open
	cut := bytes.LastIndexByte(e.Path, '/') + 1
	folder, file := e.Path[:cut], e.Path[cut:]

	slot := &b.recent[(xxh3.Hash(folder)^e.Viewer)%recentSlots]
	if !b.belongs(e, folder, int(*slot)) {
		*slot = uint32(o.Groups())
		b.addGroup(e, folder)
	}
	o.size.Values[*slot]++
	b.groupOf = append(b.groupOf, *slot)

	fileIndex, seen := b.files[string(file)]
	if !seen {
		fileIndex = intern(b, &o.File, file)
	}
	o.File.Values = append(o.File.Values, fileIndex)
	o.Position.Values = append(o.Position.Values, e.Position)
	o.Time.Values = append(o.Time.Values, uint64(e.Time))
	o.Status.Values = append(o.Status.Values, uint64(e.Status))
	o.Bytes.Values = append(o.Bytes.Values, uint64(e.Bytes+1))
	o.CMCD.Values = append(o.CMCD.Values, intern(b, &o.CMCD, e.CMCD))
}

func (b *Builder) belongs(e *Event, folder []byte, group int) bool {
	o := &b.open
	return group < o.Groups() &&
		o.Viewer.Values[group] == e.Viewer &&
		o.Kind.Values[group] == uint64(e.Kind) &&
		o.Method.Values[group] == uint64(e.Method) &&
		o.Folder.Text(group) == string(folder) &&
		o.Source.Text(group) == string(e.Source[:]) &&
		o.UserAgent.Text(group) == string(e.UserAgent) &&
		o.Referrer.Text(group) == string(e.Referrer) &&
		o.Host.Text(group) == string(e.Host) &&
		o.Params.Text(group) == string(e.Params) &&
		o.Country.Text(group) == string(e.Country)
}

func (b *Builder) addGroup(e *Event, folder []byte) {
	o := &b.open
	number := func(c *Column, value uint64) { c.Values = append(c.Values, value) }
	text := func(c *Column, value []byte) { number(c, intern(b, c, value)) }
	number(&o.size, 0)
	number(&o.Viewer, e.Viewer)
	number(&o.Kind, uint64(e.Kind))
	number(&o.Method, uint64(e.Method))
	text(&o.Agent, nil)
	text(&o.Source, e.Source[:])
	text(&o.Host, e.Host)
	text(&o.Folder, folder)
	text(&o.Params, e.Params)
	text(&o.UserAgent, e.UserAgent)
	text(&o.Referrer, e.Referrer)
	text(&o.Country, e.Country)
}

// intern returns a text's place in the dictionary of c, adding it if need be.
func intern[T string | []byte](b *Builder, c *Column, text T) uint64 {
	if len(text) == 0 {
		return 0
	}
	words := b.words[c.tag]
	if index, seen := words[string(text)]; seen {
		return index
	}
	if words == nil {
		words = map[string]uint64{}
		b.words[c.tag] = words
	}
	word := strings.Clone(string(text))
	words[word] = uint64(len(c.Dict))
	c.Dict = append(c.Dict, word)
	b.text += len(word)
	return uint64(len(c.Dict) - 1)
}

// Build fills a batch with the events gathered, reusing that batch's memory.
// The builder is unchanged.
func (b *Builder) Build(batch *Batch) {
	batch.reset()
	batch.size.Values = append(batch.size.Values, b.open.size.Values...)
	batch.index()

	next := slices.Clone(batch.starts)
	places := make([]uint32, b.Len())
	for row, group := range b.groupOf {
		places[row] = uint32(next[group])
		next[group]++
	}
	if len(places) == 0 {
		return
	}
	for _, from := range b.open.columns()[1:] {
		to := batch.column(from.tag)
		to.Dict = append(to.Dict[:0], from.Dict...)
		if from.tag&perRow == 0 {
			to.Values = append(to.Values, from.Values...)
			continue
		}
		to.Values = slices.Grow(to.Values, len(places))[:len(places)]
		for row, value := range from.Values {
			to.Values[places[row]] = value
		}
	}
}
