package api

import (
	"context"
	"time"

	"github.com/viewtally/viewtally/jetstream"
)

// The subjects on which an admin looks after the stored data.
const (
	SealSubject   = jetstream.AdminPrefix + "seal"
	ReadSubject   = jetstream.AdminPrefix + "read"
	VerifySubject = jetstream.AdminPrefix + "verify"
)

// StreamStatus describes what the hub has received.
type StreamStatus struct {
	LastSequence uint64 `json:"last_sequence"` // of the intake stream
	ReadSequence uint64 `json:"read_sequence"` // how far the hub has read it
	IntakeBytes  int64  `json:"intake_bytes"`
	Consumers    int    `json:"consumers"` // of the intake stream: one for each hub

	Events       int64 `json:"events"` // free of repeats
	SealedEvents int64 `json:"sealed_events"`
	Segments     int64 `json:"segments"`
	SegmentBytes int64 `json:"segment_bytes"`

	// Gaps are the events known to be missing. While there is one, no reply is exact.
	Gaps []Gap `json:"gaps,omitempty"`

	FreeBytes   int64 `json:"free_bytes"`    // on the disk of the hub's data folder
	BytesPerDay int64 `json:"bytes_per_day"` // growth over the last week
	// DaysUntilFull is at that growth, and nil without any.
	DaysUntilFull *float64 `json:"days_until_full,omitempty"`

	// Since the hub started.
	Repeats int64 `json:"repeats"` // events dropped as already received
	Junk    int64 `json:"junk"`    // messages that were not batches
}

// A Gap is some events that the hub was sent and does not count. What is not known of them is left out.
type Gap struct {
	// Cause is "lost" if no copy is left, "unread" if the agents still have them,
	// and "newer" if they wait for an upgrade of the hub.
	Cause   string    `json:"cause"`
	Agent   string    `json:"agent,omitempty"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
	Events  int64     `json:"events,omitempty"`
	Message string    `json:"message"` // all that and the remedy, for people
}

// Holdings say how many records of each kind a hub has, once it has sealed all that it received.
type Holdings struct {
	Segments uint64   `json:"segments"`
	Lost     []uint64 `json:"lost,omitempty"` // segments of which no copy is left
	Events   int64    `json:"events"`
	Settings uint64   `json:"settings"`
	Gaps     []Gap    `json:"gaps,omitempty"`
}

// Seal has the hub seal all that it has received. The records up to the numbers
// returned never change, so Read gives one moment of the hub. It needs an admin's invite.
func (c *Client) Seal(ctx context.Context) (Holdings, error) {
	return Call[Holdings](ctx, c, SealSubject, Empty{})
}

// A ReadRequest asks for one stored thing; records go by their numbers, from 1.
// The reply is not JSON but the thing as it is stored.
type ReadRequest struct {
	Segment   uint64 `json:"segment,omitempty"`
	Inventory uint64 `json:"inventory,omitempty"` // that of a segment
	Setting   uint64 `json:"setting,omitempty"`
	Invite    bool   `json:"invite,omitempty"` // the hub's admin.invite
	Gaps      bool   `json:"gaps,omitempty"`   // its list of those that no lost segment explains
}

// A VerifyRequest has the hub check all that it stores.
type VerifyRequest struct {
	Repair bool `json:"repair,omitempty"`
	// AcceptLoss closes every gap for good, so that replies can be exact without those events.
	AcceptLoss bool `json:"accept_loss,omitempty"`
}

// A Verification is what a check of all stored data found.
type Verification struct {
	// Whole is true if no damage and no gap is left.
	Whole bool `json:"whole"`

	// How many were checked.
	Segments    int64 `json:"segments"`
	Settings    int64 `json:"settings"`
	Messages    int64 `json:"messages"` // of the intake stream
	Generations int64 `json:"generations"`

	Damaged  int64    `json:"damaged"`
	Repaired int64    `json:"repaired"`
	Damage   []Damage `json:"damage"` // the first hundred
	Gaps     []Gap    `json:"gaps,omitempty"`
	Accepted []Gap    `json:"accepted,omitempty"` // by this request
}

// Damage is what is wrong with one stored thing.
type Damage struct {
	What     string `json:"what"`
	Problem  string `json:"problem"`
	Repaired bool   `json:"repaired"`
}
