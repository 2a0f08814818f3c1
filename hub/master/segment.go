// Package master keeps the master dataset: every event received, once.
//
// Events come from the intake stream, lose their repeats, and gather in a tail
// that is sealed into numbered segments. A segment is published to the master
// stream, where it stays for good, and kept as a local file, which is the second
// copy and the fast one. The tail needs no storage of its own: each segment
// records how far it covers the intake stream, and after a crash the rest is read
// again. Reading anything twice is harmless, because identities are exact.
package master

import (
	"encoding/binary"
	"errors"

	"github.com/viewtally/viewtally/internal/envelope"
)

var segmentFormat = envelope.Format{Name: "segment", Magic: "VTs", Version: 1}

// A Checkpoint is a place in the intake stream. JetStream reuses sequence
// numbers after losing a tail, so the message's checksum goes with it.
type Checkpoint struct {
	Sequence uint64
	Checksum uint32
}

// A Segment is one sealed part of the master dataset.
type Segment struct {
	Number uint64 // from 1, without holes
	// Intake is the last message whose events are all in this segment or an earlier one.
	Intake Checkpoint
	Batch  []byte // an encoded event.Batch
}

func (s Segment) encode() []byte {
	data := segmentFormat.Begin(make([]byte, 0, len(s.Batch)+64))
	for _, n := range []uint64{s.Number, s.Intake.Sequence, uint64(s.Intake.Checksum)} {
		data = binary.AppendUvarint(data, n)
	}
	return segmentFormat.End(append(data, s.Batch...), 0)
}

// DecodeSegment checks the stored form of the segment with a number. The result points into data.
func DecodeSegment(number uint64, data []byte) (Segment, error) {
	payload, err := segmentFormat.Open(data)
	if err != nil {
		return Segment{}, err
	}
	r := envelope.NewReader(payload)
	s := Segment{Number: r.Uint(), Intake: Checkpoint{Sequence: r.Uint(), Checksum: uint32(r.Uint())}, Batch: r.Rest()}
	if s.Number != number {
		return Segment{}, segmentFormat.Damaged(errors.New("it has another segment's number"))
	}
	return s, nil
}
