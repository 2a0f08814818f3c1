package event

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	// FullRows is where a longer batch stops saving bytes on the wire.
	FullRows = 16384
	// fullText keeps even an incompressible batch inside one NATS message.
	fullText = 192 << 10

	recentSlots = 1 << 16
)

// A Builder gathers events into a Batch. The zero Builder is ready to use.
type Builder struct {
	open    Batch    // its rows are in order of arrival
	groupOf []uint32 // for each of those rows
	shared  []shared // for each group that Add made
	words   words

	// recent remembers the last group for each hash of viewer and folder. A
	// stale or colliding slot fails the comparison and only costs a new group.
	recent *[recentSlots]uint32

	// Build's scratch space.
	next   []int
	places []uint32
}

// shared repeats a group's values side by side, where they are quick to compare.
type shared struct {
	viewer uint64
	source Source
	kind   Kind
	method Method

	folder, userAgent, referrer, host, params, country string
}

func (s *shared) fits(e *Event, folder []byte) bool {
	return s.viewer == e.Viewer && s.source == e.Source && s.kind == e.Kind && s.method == e.Method &&
		equal(s.folder, folder) && equal(s.userAgent, e.UserAgent) && equal(s.referrer, e.Referrer) &&
		equal(s.host, e.Host) && equal(s.params, e.Params) && equal(s.country, e.Country)
}

// equal saves a call for the many texts that are empty.
func equal(s string, b []byte) bool { return len(s)|len(b) == 0 || s == string(b) }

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
	if b.recent == nil {
		b.recent = new([recentSlots]uint32)
	}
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
	cut := bytes.LastIndexByte(e.Path, '/') + 1
	folder, file := e.Path[:cut], e.Path[cut:]

	slot := &b.recent[(xxh3.Hash(folder)^e.Viewer)%recentSlots]
	if int(*slot) >= len(b.shared) || !b.shared[*slot].fits(e, folder) {
		*slot = uint32(len(b.shared))
		b.addGroup(e, folder)
	}
	b.addRow(*slot, e, file)
}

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
}

func (b *Builder) addGroup(e *Event, folder []byte) {
	o := &b.open
	number := func(c *Column, value uint64) { c.Values = append(c.Values, value) }
	text := func(c *Column, value []byte) string {
		place := b.words.placeOfBytes(c, value)
		number(c, place)
		return c.Dict[place]
	}
	number(&o.size, 0)
	number(&o.Viewer, e.Viewer)
	number(&o.Kind, uint64(e.Kind))
	number(&o.Method, uint64(e.Method))
	text(&o.Agent, nil)
	text(&o.Source, e.Source[:])
	b.shared = append(b.shared, shared{
		viewer: e.Viewer, source: e.Source, kind: e.Kind, method: e.Method,
		folder:    text(&o.Folder, folder),
		userAgent: text(&o.UserAgent, e.UserAgent),
		referrer:  text(&o.Referrer, e.Referrer),
		host:      text(&o.Host, e.Host),
		params:    text(&o.Params, e.Params),
		country:   text(&o.Country, e.Country),
	})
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
