package envelope

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A Reader takes varints and byte strings from a payload. After its first
// failure it returns zeros, so callers check Err once.
type Reader struct {
	rest []byte
	err  error
}

// NewReader returns a Reader of payload.
func NewReader(payload []byte) *Reader { return &Reader{rest: payload} }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Rest returns what has not been read.
func (r *Reader) Rest() []byte { return r.rest }

// Uint reads one unsigned varint.
func (r *Reader) Uint() uint64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail(errors.New("it ends too soon"))
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

// Int reads one unsigned varint, which must not exceed limit.
func (r *Reader) Int(limit int) int {
	value := r.Uint()
	if value > uint64(limit) {
		r.fail(fmt.Errorf("it gives a size of %d where %d is the most allowed", value, limit))
		return 0
	}
	return int(value)
}

// Bytes reads what AppendBytes wrote. The result points into the payload.
func (r *Reader) Bytes() []byte {
	size := r.Uint()
	if size > uint64(len(r.rest)) {
		r.fail(errors.New("it ends too soon"))
		return nil
	}
	value := r.rest[:size]
	r.rest = r.rest[size:]
	return value
}

// AppendBytes appends value to dst, after its length.
func AppendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}
