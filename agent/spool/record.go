package spool

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

var (
	stateFormat = envelope.Format{Name: "spool state", Magic: "VTq", Version: 2}
	marksFormat = envelope.Format{Name: "record of marks", Magic: "VTp", Version: 2}
	batchFormat = envelope.Format{Name: "spooled batch", Magic: "VTe", Version: 1}
)

// versionOf returns the version of a record that has been opened.
func versionOf(record []byte) byte { return record[envelope.HeaderSize-1] }

// A Batch is an encoded event.Batch with the identities of its events.
type Batch struct {
	Data    []byte
	Extents []event.Extent
	direct  bool // it came through a Funnel; not stored
}

// A Packer gathers events and makes Batches of them. The zero Packer is ready to use.
type Packer struct {
	event.Builder
	built   event.Batch
	encoded []byte
	packed  []Batch

	source event.Source // of the last event
	inARow int          // events of that source
}

const (
	// A batch runs over rather than end fewer than fewestInARow events into a
	// source, since the hub needs some lines together to know a copy of a log.
	fewestInARow = 64
	// mostText ends it even so.
	mostText = 224 << 10
)

// Add copies one event.
func (p *Packer) Add(e *event.Event) {
	if e.Source != p.source {
		if p.Full() {
			p.pack()
		}
		p.source, p.inARow = e.Source, 0
	}
	p.Builder.Add(e)
	p.inARow++
	if p.Full() && (p.inARow >= fewestInARow || p.TextSize() >= mostText) {
		p.pack()
	}
}

// Packed returns the number of full batches that wait to be taken.
func (p *Packer) Packed() int { return len(p.packed) }

// Empty reports whether there is nothing to take.
func (p *Packer) Empty() bool { return p.Len() == 0 && len(p.packed) == 0 }

// Take returns all that was added since it was last called.
func (p *Packer) Take() []Batch {
	if p.Len() > 0 {
		p.pack()
	}
	batches := p.packed
	p.packed = nil
	return batches
}

func (p *Packer) pack() {
	p.Build(&p.built)
	p.Reset()
	p.encoded = p.built.Encode(p.encoded[:0])
	p.packed = append(p.packed, Batch{Data: append([]byte(nil), p.encoded...), Extents: p.built.Extents()})
}

func (b Batch) events() (n int64) {
	for _, extent := range b.Extents {
		n += int64(extent.Count)
	}
	return n
}

func sizeOf(batches []Batch) (size int) {
	for _, batch := range batches {
		size += len(batch.Data)
	}
	return size
}

// sizeField is the length of the number that starts a batch's payload. It gives
// the whole record's size, so that one can be found in a damaged file.
const sizeField = 4

func encodeBatch(index int, b Batch) []byte {
	record := batchFormat.Begin(make([]byte, 0, len(b.Data)+64))
	record = append(record, make([]byte, sizeField)...)
	record = binary.AppendUvarint(record, uint64(index))
	record = binary.AppendUvarint(record, uint64(len(b.Extents)))
	for _, extent := range b.Extents {
		record = envelope.AppendBytes(record, extent.Source[:])
		record = envelope.AppendUints(record, extent.First, extent.Last, extent.Count)
	}
	record = append(record, b.Data...)
	binary.LittleEndian.PutUint32(record[envelope.HeaderSize:], uint32(len(record)+envelope.ChecksumSize))
	return batchFormat.End(record, 0)
}

// decodeBatch returns a Batch whose Data points into the record.
func decodeBatch(record []byte) (index uint64, b Batch, err error) {
	payload, err := batchFormat.Open(record)
	if err != nil {
		return 0, b, err
	}
	r := envelope.NewReader(payload[min(sizeField, len(payload)):])
	index = r.Uint()
	b.Extents = make([]event.Extent, r.Int(len(payload)))
	for i := range b.Extents {
		extent := &b.Extents[i]
		copy(extent.Source[:], r.Bytes())
		extent.First, extent.Last, extent.Count = r.Uint(), r.Uint(), r.Uint()
	}
	b.Data = r.Rest()
	return index, b, r.Err()
}

func encodeMarks(marks Marks) []byte {
	record := marksFormat.Begin(nil)
	for key, value := range marks {
		record = envelope.AppendBytes(envelope.AppendBytes(record, key), value)
	}
	return marksFormat.End(record, 0)
}

// decodeMarks adds those of a record to marks.
func decodeMarks(record []byte, marks Marks) error {
	payload, err := marksFormat.Open(record)
	if err != nil {
		return err
	}
	r := envelope.NewReader(payload)
	if versionOf(record) == 1 { // which held one mark
		key := string(r.Bytes())
		marks[key] = bytes.Clone(r.Rest())
		return r.Err()
	}
	for len(r.Rest()) > 0 {
		key := string(r.Bytes())
		marks[key] = bytes.Clone(r.Bytes())
	}
	return r.Err()
}

// A state is rewritten by every commit. The newest file's speaks for the spool.
type state struct {
	Instance string    `json:"instance"`
	Owner    string    `json:"owner"`
	Created  time.Time `json:"created,omitzero"` // this file
	Batches  int       `json:"batches"`          // in this file
	Marks    int       `json:"marks"`
	Complete bool      `json:"complete,omitempty"` // the marks in earlier files are void
	Unsent   place     `json:"unsent"`             // the stream has acknowledged every batch before it
	Unsealed place     `json:"unsealed"`           // the hub has sealed every batch before it

	// Direct is this file's tally, and Earlier that of the last before it with batches, should that be damaged.
	Direct  tally `json:"direct,omitzero"`
	Earlier tally `json:"earlier,omitzero"`
}

// A place is one batch of one file.
type place struct {
	File  uint64 `json:"file"`
	Index int    `json:"index"`
}

// covers returns how many of a file's batches lie before the place.
func (p place) covers(f *file) int {
	switch {
	case f.number < p.File:
		return f.batches
	case f.number == p.File:
		return min(p.Index, f.batches)
	}
	return 0
}

func (s state) encode() []byte {
	payload, _ := json.Marshal(s) // strings and numbers always encode
	return stateFormat.Wrap(payload)
}

func decodeState(record []byte) (s state, err error) {
	payload, err := stateFormat.Open(record)
	if err != nil {
		return s, err
	}
	// At version 1 every file held all marks.
	s.Complete = versionOf(record) == 1
	err = json.Unmarshal(payload, &s)
	return s, err
}
