// Package envelope gives every stored format a name, a version and a checksum:
//
//	magic (3 bytes) | version (1) | payload | CRC-32C of all before (4, little-endian)
//
// Every version keeps this frame, so damage and a newer writer are told apart.
package envelope

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// The sizes of what surrounds a payload.
const (
	HeaderSize   = 4
	ChecksumSize = 4
)

var (
	// ErrDamaged means that data is not what was written.
	ErrDamaged = errors.New("damaged")
	// ErrNewer means that data is whole, but written by a later viewtally.
	ErrNewer = errors.New("written by a newer viewtally")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Format is one kind of stored data.
type Format struct {
	Name    string // for messages
	Magic   string // three bytes
	Version byte   // the one written, and the highest read
}

// Begin appends the header to dst.
func (f Format) Begin(dst []byte) []byte { return append(append(dst, f.Magic...), f.Version) }

// End appends the checksum of dst[start:], where Begin put the header.
func (f Format) End(dst []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(dst, Extend(0, dst[start:]))
}

// Wrap returns payload in its envelope.
func (f Format) Wrap(payload []byte) []byte { return f.End(append(f.Begin(nil), payload...), 0) }

// Open checks data and returns the payload inside it.
func (f Format) Open(data []byte) ([]byte, error) {
	if len(data) < HeaderSize+ChecksumSize || string(data[:len(f.Magic)]) != f.Magic {
		return nil, f.Damaged(errors.New("it does not start as one should"))
	}
	end := len(data) - ChecksumSize
	if Extend(0, data[:end]) != Checksum(data) {
		return nil, f.Damaged(errors.New("its checksum does not match"))
	}
	if version := data[len(f.Magic)]; version > f.Version {
		return nil, fmt.Errorf("%s was %w (format %d; this one reads up to %d): upgrade viewtally", f.Name, ErrNewer, version, f.Version)
	}
	return data[HeaderSize:end], nil
}

// Damaged returns an ErrDamaged that names the format and the cause.
func (f Format) Damaged(cause error) error {
	return fmt.Errorf("%s is %w: %w", f.Name, ErrDamaged, cause)
}

// Checksum returns the checksum that ends data, without checking it.
func Checksum(data []byte) uint32 {
	if len(data) < ChecksumSize {
		return 0
	}
	return binary.LittleEndian.Uint32(data[len(data)-ChecksumSize:])
}

// Extend returns a running checksum with data added, for writers that stream.
func Extend(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }
