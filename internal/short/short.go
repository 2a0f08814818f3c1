// Package short searches the texts of a few dozen bytes that a log line is made
// of. It looks at sixteen bytes a step, so that its branches seldom depend on
// where the byte is. The bytes package is quicker only on longer texts.
package short

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	ones = 0x0101010101010101
	lows = 0x7F7F7F7F7F7F7F7F
	step = 16
)

// matches sets the top bit of each byte of word that is c.
func matches(word uint64, c byte) uint64 {
	word ^= uint64(c) * ones
	return ^(word&lows + lows | word | lows)
}

// IndexEither returns the index of the first a or b in s, or -1.
func IndexEither(s []byte, a, b byte) int {
	if len(s) < step {
		return slices.IndexFunc(s, func(c byte) bool { return c == a || c == b })
	}
	for at := 0; ; at = min(at+step, len(s)-step) {
		words := s[at : at+step]
		low, high := binary.LittleEndian.Uint64(words), binary.LittleEndian.Uint64(words[8:])
		low, high = matches(low, a)|matches(low, b), matches(high, a)|matches(high, b)
		if low|high != 0 {
			first := bits.TrailingZeros64(low)
			return at + (first+bits.TrailingZeros64(high)&-(first>>6))/8
		}
		if at+step == len(s) {
			return -1
		}
	}
}

// LastIndex returns the index of the last c in s, or -1.
func LastIndex(s []byte, c byte) int {
	for ; len(s) >= step; s = s[:len(s)-step] {
		words := s[len(s)-step:]
		low, high := matches(binary.LittleEndian.Uint64(words), c), matches(binary.LittleEndian.Uint64(words[8:]), c)
		if low|high != 0 {
			last := bits.LeadingZeros64(high)
			return len(s) - 1 - (last+bits.LeadingZeros64(low)&-(last>>6))/8
		}
	}
	return bytes.LastIndexByte(s, c)
}
