package event

import (
	"math/bits"
	"slices"

	"github.com/viewtally/viewtally/internal/hashed"
	"github.com/viewtally/viewtally/internal/short"
)

const (
	// FullRows is where a longer batch stops saving bytes on the wire.
	FullRows = 16384
	// fullText keeps even an incompressible batch inside one NATS message.
	fullText = 192 << 10

	fewestSlots, mostSlots = 1 << 12, 1 << 16
)

// A Builder gathers events into a Batch. The zero Builder is ready to use.
type Builder struct {
	open    Batch    // its rows are in order of arrival
	groupOf []uint32 // for each of those rows
	shared  []shared // for each group that Add made
	words   words

	// recent remembers the last group for each hash of viewer and texts. A
	// stale or colliding slot fails the comparison and only costs a new group.
	// It is sized by the batch before, to stay in the cache if it can.
	recent []uint32

	// Build's scratch space.
	next   []int
	places []uint32
}

// shared stands for a group's values, side by side, where they are quick to compare.
type shared struct {
	texts        textsKey
	viewer       uint64
	user         uint64
	source       Source
	kind         Kind
	method       Method
	userIsViewer bool
}

// A textsKey holds hashes under secret seeds, so two sets of texts never share one in practice.
type textsKey struct{ folder, rest uint64 }

// textsOf returns the key of all the texts that an event shares with its group.
func textsOf(e *Event, folderHash uint64) textsKey {
	salt := e.UserAgentHash
	if salt == 0 {
		salt = hashed.Mix(0, e.UserAgent)
	}
	salt = hashed.Mix(salt, e.Referrer)
	if len(e.Host)|len(e.Params)|len(e.Country) != 0 {
		salt = hashed.Mix(hashed.Mix(hashed.Mix(salt, e.Host), e.Params), e.Country)
	}
	return textsKey{folderHash, salt}
}

func (s *shared) fits(e *Event, texts textsKey) bool {
	return s.texts == texts && s.viewer == e.Viewer && s.source == e.Source && s.kind == e.Kind && s.method == e.Method &&
		s.user == e.User && s.userIsViewer == e.UserIsViewer
}

// Len returns the number of events gathered.
func (b *Builder) Len() int { return len(b.groupOf) }

// Full reports whether an agent should send the batch before adding more.
func (b *Builder) Full() bool { return b.Len() >= FullRows || b.words.size >= fullText }

// Crowded reports whether the events gathered have more unknown columns than one batch may.
func (b *Builder) Crowded() bool { return len(b.open.unknown) > maxUnknown }

// TextSize returns the bytes of distinct text gathered.
func (b *Builder) TextSize() int { return b.words.size }

// Reset empties the builder and keeps its memory.
func (b *Builder) Reset() {
	slots := min(max(8<<bits.Len(uint(b.open.Groups())), fewestSlots), mostSlots)
	if b.recent == nil {
		b.recent, slots = make([]uint32, mostSlots), mostSlots
	}
	b.recent = b.recent[:slots]
	clear(b.recent)
	b.open.reset()
	b.words.reset()
	b.groupOf, b.shared = b.groupOf[:0], b.shared[:0]
}

// Add copies one event, whose texts must be within MaxText.
func (b *Builder) Add(e *Event) {
	if b.recent == nil {
		b.Reset()
	}
	if e.Kind == Reading {
		b.addReading(e)
		return
	}
	hint := e.Folder
	if hint.Length == 0 {
		hint.Length = short.LastIndex(e.Path, '/') + 1
		hint.Hash = hashed.Mix(0, e.Path[:hint.Length])
	}
	folder, file := e.Path[:hint.Length], e.Path[hint.Length:]

	texts := textsOf(e, hint.Hash)
	slot := b.slot(texts.folder ^ texts.rest ^ e.Viewer ^ e.User)
	if int(*slot) >= len(b.shared) || !b.shared[*slot].fits(e, texts) {
		*slot = uint32(len(b.shared))
		b.addGroup(e, folder, texts)
	}
	b.addRow(*slot, e, file)
}

func (b *Builder) slot(hash uint64) *uint32 { return &b.recent[hash&uint64(len(b.recent)-1)] }

func (b *Builder) addRow(group uint32, e *Event, file []byte) {
	o := &b.open
	o.size.Values[group]++
	b.groupOf = append(b.groupOf, group)

	o.File.Values = append(o.File.Values, b.words.placeOfBytes(&o.File, file))
	o.Position.Values = append(o.Position.Values, e.Position)
	o.Time.Values = append(o.Time.Values, uint64(e.Time))
	o.Status.Values = append(o.Status.Values, uint64(e.Status))
	o.Bytes.Values = append(o.Bytes.Values, uint64(e.Bytes+1))
	o.CMCD.Values = append(o.CMCD.Values, b.words.placeOfBytes(&o.CMCD, e.CMCD))
	if e.Duration.Known() {
		// Most logs have no durations, so the other rows get their zeros only when needed.
		o.Duration.pad(b.Len())
		o.Duration.Values[b.Len()-1] = uint64(e.Duration)
	}
}

func (b *Builder) addGroup(e *Event, folder []byte, texts textsKey) {
	o := &b.open
	number := func(c *Column, value uint64) { c.Values = append(c.Values, value) }
	word := func(c *Column, value []byte) { number(c, b.words.placeOfBytes(c, value)) }
	number(&o.size, 0)
	number(&o.Viewer, e.Viewer)
	number(&o.User, e.User)
	number(&o.UserIsViewer, 0)
	if e.UserIsViewer {
		o.UserIsViewer.Values[o.Groups()-1] = 1
	}
	number(&o.Log, uint64(e.Log))
	number(&o.Kind, uint64(e.Kind))
	number(&o.Method, uint64(e.Method))
	word(&o.Agent, nil)
	word(&o.Source, e.Source[:])
	word(&o.Folder, folder)
	word(&o.UserAgent, e.UserAgent)
	word(&o.Referrer, e.Referrer)
	word(&o.Host, e.Host)
	word(&o.Params, e.Params)
	word(&o.Country, e.Country)
	b.shared = append(b.shared, shared{texts, e.Viewer, e.User, e.Source, e.Kind, e.Method, e.UserIsViewer})
}

// Build fills a batch with the events gathered, reusing that batch's memory.
// The builder keeps its events.
func (b *Builder) Build(batch *Batch) {
	batch.reset()
	batch.size.Values = append(batch.size.Values, b.open.size.Values...)
	batch.index()

	b.next = append(b.next[:0], batch.starts...)
	b.places = slices.Grow(b.places[:0], b.Len())
	next, places := b.next, b.places[:b.Len()]
	for row, group := range b.groupOf {
		places[row] = uint32(next[group])
		next[group]++
	}
	if len(places) == 0 {
		return
	}
	if b.open.readings {
		b.open.padReadings(b.Len())
	}
	for _, from := range b.open.columns()[1:] {
		to := batch.column(from.tag)
		to.Dict = append(to.Dict[:0], from.Dict...)
		if from.tag&perRow == 0 {
			to.Values = append(to.Values, from.Values...)
			continue
		}
		if !from.used() {
			to.pad(len(places))
			continue
		}
		from.pad(len(places))
		to.Values = slices.Grow(to.Values, len(places))[:len(places)]
		scatter(to.Values, from.Values, places)
	}
}

func scatter(to, from []uint64, places []uint32) {
	for row, place := range places {
		to[place] = from[row]
	}
}

// BatchOf returns a batch of the given events.
func BatchOf(events ...Event) *Batch {
	var builder Builder
	for i := range events {
		builder.Add(&events[i])
	}
	batch := new(Batch)
	builder.Build(batch)
	return batch
}
