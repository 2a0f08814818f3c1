package flat

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A packed table is its length, its first record, a mask of the two-byte
// columns in which any other record differs, and those columns one after another.
// Most columns of a few dozen records are high bytes or absent fields, so this
// leaves a third, at a small part of a compressor's cost.
const packHeader = 8 + 8

// Pack appends a table whose records are whole words, of 128 bytes at most.
func Pack[T any](dst []byte, table []T) []byte {
	if len(table) == 0 {
		return dst
	}
	data, size := Bytes(table), Size[T]()
	mask := differing(Records[uint64](data), size/8)
	dst = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(dst, uint64(len(table))), mask)
	dst = append(dst, data[:size]...)
	for ; mask != 0; mask &= mask - 1 {
		start := len(dst)
		dst = slices.Grow(dst, 2*len(table))[:start+2*len(table)]
		gather(Records[uint16](dst[start:]), Records[uint16](data)[bits.TrailingZeros64(mask):], size/2)
	}
	return dst
}

// Unpack appends the records of all the tables that Pack has appended to packed.
func Unpack[T any](records []T, packed []byte) []T {
	for size := Size[T](); len(packed) > 0; {
		n, mask := int(binary.NativeEndian.Uint64(packed)), binary.NativeEndian.Uint64(packed[8:])
		start := len(records)
		records = slices.Grow(records, n)[:start+n]
		data := Bytes(records[start:])
		for filled := copy(data, packed[packHeader:][:size]); filled < len(data); {
			filled += copy(data[filled:], data[:filled])
		}
		for packed = packed[packHeader+size:]; mask != 0; mask &= mask - 1 {
			scatter(Records[uint16](data)[bits.TrailingZeros64(mask):], Records[uint16](packed[:2*n]), size/2)
			packed = packed[2*n:]
		}
	}
	return records
}

func differing(words []uint64, stride int) (mask uint64) {
	var differs [16]uint64
	first := words[:stride]
	for words = words[stride:]; len(words) >= stride; words = words[stride:] {
		for i, word := range words[:len(first)] {
			differs[i%len(differs)] |= word ^ first[i]
		}
	}
	for i, column := range Records[uint16](Bytes(differs[:stride])) {
		mask |= uint64(min(column, 1)) << i
	}
	return mask
}

func gather(column, table []uint16, stride int) {
	for i := range column {
		column[i] = table[i*stride]
	}
}

func scatter(table, column []uint16, stride int) {
	for i, value := range column {
		table[i*stride] = value
	}
}
