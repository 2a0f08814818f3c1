package event

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/viewtally/viewtally/internal/envelope"
)

// Limits on what Decode accepts, so that a small message cannot claim much memory.
const (
	MaxRows    = 1 << 17
	maxColumns = 64
	maxBody    = 32 << 20
	// maxUnknown leaves room for every known column, so any one event that was read can be stored again.
	maxUnknown = 32
)

var decompressor = sync.OnceValue(func() *zstd.Decoder {
	// The options are constants that NewReader accepts.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxBody))
	return decoder
})

// A decoder holds the scratch space of one call to Decode.
type decoder struct {
	entries []entry
	frames  []frame
	body    []byte
}

// An entry is one column's line in the directory.
type entry struct {
	column            *Column
	base, unit        uint64
	width, length     int
	start, dict, stop int // in the body
}

// A frame is a stretch of the body, compressed unless it is as long. Its data is nil once inflated.
type frame struct {
	start, stop int
	data        []byte
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode replaces the batch with the one stored in data, reusing its memory.
// Columns named in skip are left without values; such a batch can be read, but
// not encoded or appended. The error wraps envelope.ErrDamaged or ErrNewer.
func (b *Batch) Decode(data []byte, skip ...Tag) error {
	b.reset()
	payload, err := format.Open(data)
	if err != nil {
		return err
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	if err := d.decode(b, envelope.NewReader(payload), skip); err != nil {
		b.reset()
		return format.Damaged(err)
	}
	return nil
}

// AllBut returns the tags to skip in order to decode only those given, which
// must not be those of readings.
func AllBut(wanted ...Tag) []Tag {
	all := slices.Concat(knownTags[1:], []Tag{DeviceTag, MetricTag, ValueTag, placesTag, digitsTag})
	return slices.DeleteFunc(all, func(t Tag) bool { return slices.Contains(wanted, t) })
}

func (d *decoder) decode(b *Batch, r *envelope.Reader, skip []Tag) error {
	groups, rows := r.Int(MaxRows), r.Int(MaxRows)
	if err := d.readDirectory(b, r, groups, rows); err != nil {
		return err
	}
	// The sizes come first, because chained columns depend on them.
	if len(d.entries) > 0 && d.entries[0].column == &b.size {
		if err := d.readColumn(d.entries[0], nil); err != nil {
			return err
		}
	}
	b.index()
	badSize := func(size uint64) bool { return size == 0 || size > MaxRows }
	if b.Groups() != groups || b.Len() != rows || slices.ContainsFunc(b.size.Values, badSize) {
		return errors.New("its groups do not add up to its rows")
	}
	for _, e := range d.entries {
		if e.column == &b.size || slices.Contains(skip, e.column.tag) {
			continue
		}
		if err := d.readColumn(e, b.starts); err != nil {
			return fmt.Errorf("column %d: %w", e.column.tag/number, err)
		}
	}
	for _, c := range b.known() {
		if !slices.Contains(skip, c.tag) {
			c.pad(lengthOf(c, groups, rows))
		}
	}
	b.restoreReadings(skip)
	return nil
}

func (d *decoder) readDirectory(b *Batch, r *envelope.Reader, groups, rows int) error {
	d.entries, d.frames = d.entries[:0], d.frames[:0]
	size := 0
	for range r.Int(maxColumns) {
		e := entry{column: b.column(Tag(r.Int(1<<16 - 1))), base: r.Uint(), start: size}
		scale := r.Uint()
		e.unit, e.width, e.length = scale>>4, int(scale&15), lengthOf(e.column, groups, rows)
		e.dict = e.start + e.width*e.length
		e.stop = e.dict
		if e.column.tag&textual != 0 {
			e.stop += r.Int(maxBody)
		}
		if size = e.stop; size > maxBody {
			return fmt.Errorf("it would take over %d MiB when decompressed", maxBody>>20)
		}
		if e.width > 8 || len(b.unknown) > maxUnknown || slices.ContainsFunc(d.entries, func(o entry) bool { return o.column == e.column }) {
			return errors.New("its directory is malformed")
		}
		d.entries = append(d.entries, e)
	}
	for covered := 0; covered < size && r.Err() == nil; {
		f := frame{start: covered, stop: covered + r.Int(size-covered)}
		if f.data = r.Bytes(); len(f.data) == 0 || f.start == f.stop {
			return errors.New("a frame is missing")
		}
		d.frames, covered = append(d.frames, f), f.stop
	}
	// The slack lets the decompressor use its fast path on the last frame.
	d.body = slices.Grow(d.body[:0], size+64)[:size]
	return r.Err()
}

// inflate makes body[start:stop] valid. Calls must come in the body's order,
// because the decompressor may scribble past the end of a frame.
func (d *decoder) inflate(start, stop int) error {
	for i := range d.frames {
		f := &d.frames[i]
		if f.data == nil || f.stop <= start || f.start >= stop {
			continue
		}
		out := f.data
		if len(out) != f.stop-f.start {
			var err error
			if out, err = decompressor().DecodeAll(f.data, d.body[f.start:f.start]); err != nil {
				return err
			}
		}
		if len(out) != f.stop-f.start {
			return errors.New("a frame has the wrong size")
		}
		if &out[0] != &d.body[f.start] {
			copy(d.body[f.start:], out)
		}
		f.data = nil
	}
	return nil
}

func (d *decoder) readColumn(e entry, starts []int) error {
	if err := d.inflate(e.start, e.stop); err != nil {
		return err
	}
	c := e.column
	c.Values = slices.Grow(c.Values[:0], e.length)[:e.length]
	joinPlanes(c.Values, d.body[e.start:e.dict])
	var highest uint64
	if c.tag&(chained|perRow) == chained|perRow {
		highest = unchain(c.Values, starts, e.base, e.unit)
	} else if e.base != 0 || e.unit != 1 || c.tag&textual != 0 {
		for i, v := range c.Values {
			v = v*e.unit + e.base
			c.Values[i], highest = v, max(highest, v)
		}
	}
	if c.tag == TimeTag && highest > MaxTime {
		return errors.New("a time is out of range")
	}
	if c.tag&textual == 0 {
		return nil
	}
	stored := d.body[e.dict:e.stop]
	words := string(stored)
	for at := 0; at < len(stored); {
		size, n := binary.Uvarint(stored[at:])
		if at += n; n <= 0 || size == 0 || size > uint64(min(MaxText, len(stored)-at)) || len(c.Dict) > MaxRows {
			return errors.New("its dictionary is malformed")
		}
		c.Dict = append(c.Dict, words[at:at+int(size)])
		at += int(size)
	}
	if highest >= uint64(len(c.Dict)) {
		return errors.New("a value is missing from its dictionary")
	}
	return nil
}

// joinPlanes sets values from the bytes that addColumn took apart, two planes at a time.
func joinPlanes(values []uint64, planes []byte) {
	n := len(values)
	if n == 0 {
		return
	}
	plane := func(i int) []byte { return planes[i*n:][:n] }
	width := len(planes) / n
	switch {
	case width == 0:
		clear(values)
	case width%2 == 1:
		for i, b := range plane(width - 1) {
			values[i] = uint64(b)
		}
		width--
	default:
		high, low := plane(width-1), plane(width-2)
		for i := range values {
			values[i] = uint64(high[i])<<8 | uint64(low[i])
		}
		width -= 2
	}
	for ; width > 0; width -= 2 {
		high, low := plane(width-1), plane(width-2)
		for i, v := range values {
			values[i] = v<<16 | uint64(high[i])<<8 | uint64(low[i])
		}
	}
}

// unchain undoes chain and rebase, and returns the highest value.
func unchain(values []uint64, starts []int, base, unit uint64) (highest uint64) {
	first := base
	for group, start := range starts[:len(starts)-1] {
		previous := first
		rows := values[start:starts[group+1]]
		for i, v := range rows {
			previous += unzigzag(v) * unit
			rows[i], highest = previous, max(highest, previous)
		}
		first = rows[0]
	}
	return highest
}
