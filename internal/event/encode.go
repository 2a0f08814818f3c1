package event

import (
	"bytes"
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

	present := slices.DeleteFunc(b.storedColumns(), func(c *Column) bool { return !c.used() })
	e.note(uint64(b.Groups()), uint64(b.Len()), uint64(len(present)))
	for _, c := range present {
		e.addColumn(c, b.starts)
	}
	e.endPart(1)

	start := len(dst)
	dst = append(append(format.Begin(dst), e.directory...), e.frames...)
	return format.End(dst, start)
}

// used reports whether the column says anything: one of zeros is the same as none.
func (c *Column) used() bool {
	return slices.ContainsFunc(c.Values, func(v uint64) bool { return v != 0 })
}

func (e *encoder) note(numbers ...uint64) {
	for _, n := range numbers {
		e.directory = binary.AppendUvarint(e.directory, n)
	}
}

func (e *encoder) addColumn(c *Column, starts []int) {
	e.values = slices.Grow(e.values[:0], len(c.Values))[:len(c.Values)]
	base, unit, used := rebase(e.values, c.Values, c.tag == TimeTag)
	if c.tag&(chained|perRow) == chained|perRow {
		used = chain(e.values, starts)
	}
	width := (bits.Len64(used) + 7) / 8
	e.note(uint64(c.tag), base, unit<<4|uint64(width))

	// Bytes of equal weight go together: they compress better, and decode
	// without a branch.
	for plane := range width {
		start := len(e.part)
		e.part = slices.Grow(e.part, len(e.values))[:start+len(e.values)]
		copyPlane(e.part[start:], e.values, uint(8*plane))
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
	frame := e.part
	if !isNoise(e.part) {
		if e.compressed = compressor().EncodeAll(e.part, e.compressed[:0]); len(e.compressed) < len(frame) {
			frame = e.compressed
		}
	}
	e.frames = binary.AppendUvarint(e.frames, uint64(len(e.part)))
	e.frames = binary.AppendUvarint(e.frames, uint64(len(frame)))
	e.frames = append(e.frames, frame...)
	e.part = e.part[:0]
}

// isNoise reports whether a sample of a part has as many different bytes as random
// ones would. Such are viewers, and the low bytes of sizes.
func isNoise(part []byte) bool {
	const sample, ofRandom = 512, 205 // 221 on average
	if len(part) < sample {
		return false
	}
	var seen [256]uint8
	for i, step := 0, len(part)/sample; i < sample; i++ {
		seen[part[i*step]] = 1
	}
	return bytes.Count(seen[:], []byte{1}) >= ofRandom
}

func copyPlane(out []byte, values []uint64, shift uint) {
	shift &= 63
	for len(values) >= 4 && len(out) >= 4 {
		out[0], out[1], out[2], out[3] = byte(values[0]>>shift), byte(values[1]>>shift), byte(values[2]>>shift), byte(values[3]>>shift)
		out, values = out[4:], values[4:]
	}
	for i, v := range values {
		out[i] = byte(v >> shift)
	}
}

// rebase writes values to out as steps of unit from their minimum, and returns
// the bits in use. Most logs give whole seconds, so times are tried in steps
// of a thousand.
func rebase(out, values []uint64, times bool) (base, unit, used uint64) {
	const second = 1000
	base, out = minimum(values), out[:len(values)]
	if times {
		var remainders uint64
		for i, v := range values {
			out[i] = (v - base) / second
			used, remainders = used|out[i], remainders|(v-base)%second
		}
		if remainders == 0 {
			return base, second, used
		}
		used = 0
	}
	for i, v := range values {
		out[i] = v - base
		used |= v - base
	}
	return base, 1, used
}

// minimum is slices.Min in two lanes, so that no step waits for the one before.
func minimum(values []uint64) uint64 {
	even, odd := values[0], values[len(values)-1]
	for i := 1; i < len(values); i += 2 {
		even, odd = min(even, values[i-1]), min(odd, values[i])
	}
	return min(even, odd)
}

// chain replaces each value with its zigzag difference from the row before. A
// group's first row follows the first row of the group before. It returns the
// bits in use.
func chain(values []uint64, starts []int) (used uint64) {
	var first uint64
	for group, start := range starts[:len(starts)-1] {
		previous := first
		first = values[start]
		rows := values[start:starts[group+1]]
		for i, v := range rows {
			rows[i], previous = zigzag(v-previous), v
			used |= rows[i]
		}
	}
	return used
}

// zigzag makes a small difference a small number, whatever its sign.
func zigzag(difference uint64) uint64 { return difference<<1 ^ uint64(int64(difference)>>63) }

func unzigzag(v uint64) uint64 { return v>>1 ^ -(v & 1) }
