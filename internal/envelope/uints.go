package envelope

import "encoding/binary"

// AppendUints appends numbers to dst, each as Reader.Uint reads it.
func AppendUints(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}
