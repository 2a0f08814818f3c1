package envelope

import "errors"

// OpenNumbered checks a record whose payload begins with its number, as a
// varint, and returns a Reader of the rest.
func (f Format) OpenNumbered(number uint64, data []byte) (*Reader, error) {
	payload, err := f.Open(data)
	if err != nil {
		return nil, err
	}
	r := NewReader(payload)
	if r.Uint() != number {
		return nil, f.Damaged(errors.New("it has another one's number"))
	}
	return r, nil
}
