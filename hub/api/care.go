package api

import "github.com/viewtally/viewtally/jetstream"

// The subjects on which an admin looks after the stored data.
const (
	SealSubject = jetstream.AdminPrefix + "seal"
	ReadSubject = jetstream.AdminPrefix + "read"
)

// StreamStatus describes what the hub has received.
type StreamStatus struct {
	LastSequence uint64 `json:"last_sequence"` // of the intake stream
	ReadSequence uint64 `json:"read_sequence"` // how far the hub has read it
	IntakeBytes  int64  `json:"intake_bytes"`

	Events       int64 `json:"events"` // free of repeats
	SealedEvents int64 `json:"sealed_events"`
	Segments     int64 `json:"segments"`
	SegmentBytes int64 `json:"segment_bytes"`

	// Since the hub started.
	Repeats int64 `json:"repeats"` // events dropped as already received
	Junk    int64 `json:"junk"`    // messages that were not batches
}

// Holdings say how many records of each kind a hub has, once it has sealed all that it received.
type Holdings struct {
	Segments uint64   `json:"segments"`
	Lost     []uint64 `json:"lost,omitempty"` // segments of which no copy is left
	Events   int64    `json:"events"`
	Settings uint64   `json:"settings"`
}

// A ReadRequest asks for one segment or one settings record, by its number from
// 1. The reply is not JSON but the record as it is stored.
type ReadRequest struct {
	Segment uint64 `json:"segment,omitempty"`
	Setting uint64 `json:"setting,omitempty"`
}
