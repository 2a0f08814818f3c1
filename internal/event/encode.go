package event

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/viewtally/viewtally/internal/envelope"
)

var format = envelope.Format{Name: "event batch", Magic: "VTb", Version: 1}

// frameSize is where a part of the body earns a compressed frame of its own,
// with its own entropy tables. Smaller parts share one.
const frameSize = 1024

var compressor = sync.OnceValue(func() *zstd.Encoder {
	// The options are constants that NewWriter accepts.
	encoder, _ := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(128<<10),
		zstd.WithEncoderCRC(false))
	return encoder
})

// An encoder holds the scratch space of one call to Encode.
type encoder struct {
	directory, frames []byte
	part, compressed  []byte
	values            []uint64
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Encode appends the batch's stored form to dst.
func (b *Batch) Encode(dst []byte) []byte {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.directory, e.frames = e.directory[:0], e.frames[:0]

	present := slices.DeleteFunc(b.columns(), func(c *Column) bool {
		return !slices.ContainsFunc(c.Values, func(v uint64) bool { return v != 0 })
	})
	e.note(uint64(b.Groups()), uint64(b.Len()), uint64(len(present)))
	for _, c := range present {
		e.addColumn(c, b.starts)
	}
	e.endPart(1)

	start := len(dst)
	dst = append(append(format.Begin(dst), e.directory...), e.frames...)
	return format.End(dst, start)
}

func (e *encoder) note(numbers ...uint64) {
	for _, n := range numbers {
		e.directory = binary.AppendUvarint(e.directory, n)
	}
}

func (e *encoder) addColumn(c *Column, starts []int) {
	e.values = append(e.values[:0], c.Values...)
	base, unit := rebase(e.values, c.tag == TimeTag)
	if c.tag&(chained|perRow) == chained|perRow {
		chain(e.values, starts)
	}
	var used uint64
	for _, v := range e.values {
		used |= v
	}
	width := (bits.Len64(used) + 7) / 8
	e.note(uint64(c.tag), base, unit<<4|uint64(width))

	// Bytes of equal weight go together: they compress better, and decode
	// without a branch.
	for plane := range width {
		start := len(e.part)
		e.part = slices.Grow(e.part, len(e.values))[:start+len(e.values)]
		out, shift := e.part[start:], uint(8*plane)&63
		for i, v := range e.values {
			out[i] = byte(v >> shift)
		}
		e.endPart(frameSize)
	}
	if c.tag&textual != 0 {
		start := len(e.part)
		for _, word := range c.Dict[1:] {
			e.part = append(binary.AppendUvarint(e.part, uint64(len(word))), word...)
		}
		e.note(uint64(len(e.part) - start))
		e.endPart(frameSize)
	}
}

// endPart compresses what has gathered, if it is at least size bytes.
func (e *encoder) endPart(size int) {
	if len(e.part) < size {
		return
	}
	e.compressed = compressor().EncodeAll(e.part, e.compressed[:0])
	e.frames = binary.AppendUvarint(e.frames, uint64(len(e.part)))
	e.frames = binary.AppendUvarint(e.frames, uint64(len(e.compressed)))
	e.frames = append(e.frames, e.compressed...)
	e.part = e.part[:0]
}

// rebase rewrites values as steps of unit from their minimum. Most logs give
// whole seconds, so times are tried in steps of a thousand.
func rebase(values []uint64, times bool) (base, unit uint64) {
	const second = 1000
	base = slices.Min(values)
	if times && !slices.ContainsFunc(values, func(v uint64) bool { return (v-base)%second != 0 }) {
		for i, v := range values {
			values[i] = (v - base) / second
		}
		return base, second
	}
	for i := range values {
		values[i] -= base
	}
	return base, 1
}

// chain replaces each value with its zigzag difference from the row before. A
// group's first row follows the first row of the group before.
func chain(values []uint64, starts []int) {
	var first uint64
	for group, start := range starts[:len(starts)-1] {
		previous := first
		first = values[start]
		rows := values[start:starts[group+1]]
		for i, v := range rows {
			difference := int64(v - previous)
			rows[i], previous = uint64(difference<<1^difference>>63), v
		}
	}
}
