//go:build !linux

package streams

// Prefetch does nothing here; on Linux it starts to read a record's file.
func (*Archive) Prefetch(uint64) {}
