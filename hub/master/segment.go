// Package master keeps the master dataset: every event received, once.
//
// Events come from the intake stream, lose their repeats, and gather in a tail
// that is sealed into numbered segments. A segment is published to the master
// stream, where it stays for good, and kept as a local file, which is the second
// copy and the fast one. The tail is kept twice as well: each segment records how
// far it covers the intake stream, and a local journal has what was read since.
// Reading anything twice is harmless, because identities are exact.
//
// A request that comes again under another identity, from a copy of a log, is
// stored with a flag and never counted. Package copies finds those.
//
// Where both copies are gone, the dataset has a Gap. A ledger lists what each
// segment holds, so a gap closes exactly when its events have come again.
package master

import (
	"encoding/binary"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream/streams"
)

var segmentFormat = envelope.Format{Name: "segment", Magic: "VTs", Version: 1}

// Segments says where segments are kept.
var Segments = streams.Kind{
	Name: segmentFormat.Name, Stream: "VIEWTALLY_MASTER", Prefix: "viewtally.master.", Folder: "segments", Suffix: ".seg",
	Check: func(number uint64, data []byte) error {
		_, err := DecodeSegment(number, data)
		return err
	},
}

// A Checkpoint is a place in the intake stream. JetStream reuses sequence
// numbers after losing a tail, so the message's checksum goes with it.
type Checkpoint struct {
	Sequence uint64
	Checksum uint32 // zero if the message could not be read
}

// A Segment is one sealed part of the master dataset.
type Segment struct {
	Number uint64 // from 1, without holes
	// Intake is the last message whose events are all in this segment or an earlier one.
	Intake Checkpoint
	Sealed time.Time // to the second
	Batch  []byte    // an encoded event.Batch
}

func (s Segment) encode() []byte {
	data := segmentFormat.Begin(make([]byte, 0, len(s.Batch)+64))
	data = appendUints(data, s.Number, s.Intake.Sequence, uint64(s.Intake.Checksum), uint64(s.Sealed.Unix()))
	return segmentFormat.End(append(data, s.Batch...), 0)
}

// DecodeSegment checks the stored form of the segment with a number. The result points into data.
func DecodeSegment(number uint64, data []byte) (Segment, error) {
	r, err := segmentFormat.OpenNumbered(number, data)
	if err != nil {
		return Segment{}, err
	}
	s := Segment{Number: number, Intake: readCheckpoint(r), Sealed: time.Unix(int64(r.Uint()), 0), Batch: r.Rest()}
	if r.Err() != nil {
		return Segment{}, segmentFormat.Damaged(r.Err())
	}
	return s, nil
}

func readCheckpoint(r *envelope.Reader) Checkpoint {
	return Checkpoint{Sequence: r.Uint(), Checksum: uint32(r.Uint())}
}

func appendUints(dst []byte, values ...uint64) []byte {
	for _, value := range values {
		dst = binary.AppendUvarint(dst, value)
	}
	return dst
}
