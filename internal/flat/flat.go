// Package flat handles tables of fixed-size records that hold no pointers, so
// that a table's bytes on disk are the table itself.
//
// The bytes are in the machine's own order. Only data that can be made again is
// kept this way.
package flat

import "unsafe"

// Bytes returns the memory of records.
func Bytes[T any](records []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(records))), len(records)*Size[T]())
}

// Records reads data, which must be aligned for T, as a table.
func Records[T any](data []byte) []T {
	if len(data) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/Size[T]())
}

// Size returns the bytes in one record.
func Size[T any]() int {
	var record T
	return int(unsafe.Sizeof(record))
}
