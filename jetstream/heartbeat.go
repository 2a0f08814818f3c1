package jetstream

import (
	"time"

	"github.com/viewtally/viewtally/internal/event"
)

const (
	// HeartbeatInterval is the longest that a connected agent stays quiet.
	HeartbeatInterval = 2 * time.Second
	// MaxExtents is the most that one heartbeat may ask about, and likewise of deliveries.
	MaxExtents = 4096
)

// A Heartbeat is an agent's JSON request on HeartbeatPrefix + its name. The
// reply is a Receipt.
type Heartbeat struct {
	// Report is nil from an import, which only asks about what it sent and is
	// not expected to stay.
	Report *AgentReport `json:"report,omitempty"`
	// Sent asks what became of events that the stream acknowledged.
	Sent []event.Extent `json:"sent,omitempty"`
	// Audit is nil from an import, and from an agent that keeps no deliveries.
	Audit *Audit `json:"audit,omitempty"`
}

// Deliveries returns those that a heartbeat asks about.
func (h Heartbeat) Deliveries() []Delivery {
	if h.Audit == nil {
		return nil
	}
	return h.Audit.Deliveries
}

// An Audit asks whether the hub still has events that have left an agent's spool.
type Audit struct {
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// Complete lists the epochs in which the agent has found nothing lacking that
	// it could still send, unless the answer to this heartbeat shows some.
	Complete []string `json:"complete,omitempty"`
}

// A Delivery is the least that a hub should have of one source.
type Delivery struct {
	event.Extent
	// The events were sent between these times, in Unix seconds.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Lacking is how many of them the agent has tried in vain to read again.
	Lacking uint64 `json:"lacking,omitempty"`
}

// Shortfall returns how many of the events a hub lacks.
func (d Delivery) Shortfall(held Count) uint64 { return d.Count - min(held.Received, d.Count) }

// A Count is how many of a delivery's events a hub has.
type Count struct {
	Received uint64 `json:"received"`
	Sealed   uint64 `json:"sealed"` // of those
}

// An AgentReport is what an agent says about itself. Counts of lines and events
// run from the start of the process.
type AgentReport struct {
	Instance string    `json:"instance"` // random for each spool, to tell two agents under one name apart
	Version  string    `json:"version"`
	Clock    time.Time `json:"clock"`
	Logs     []string  `json:"logs,omitempty"` // absolute paths, without rotation suffixes

	// HandshakeSeconds is how long it took to connect. Over a slow link, heartbeats come further apart.
	HandshakeSeconds float64 `json:"handshake_seconds,omitempty"`

	Events     int64 `json:"events"`
	Backlog    int64 `json:"backlog"` // events in the spool that the stream does not have yet
	SpoolBytes int64 `json:"spool_bytes"`
	SpoolMax   int64 `json:"spool_max"`

	LinesRead       int64 `json:"lines_read"`
	LinesSkipped    int64 `json:"lines_skipped"` // understood, and not media
	LinesUnreadable int64 `json:"lines_unreadable"`

	Warnings []string `json:"warnings,omitempty"` // each names a cause and its remedy
}

// A Receipt answers a Heartbeat.
type Receipt struct {
	Fates []Fate `json:"fates"` // one for each extent sent, in order
	// Counts has one for each delivery, in order, or none if the hub cannot tell yet.
	Counts []Count `json:"counts,omitempty"`
	// Epoch changes whenever the hub may have lost events that it had.
	Epoch string `json:"epoch,omitempty"`
}

// A Fate is what has become of an extent of events.
type Fate string

const (
	// Sealed events are in the master dataset: the agent may forget them.
	Sealed Fate = "sealed"
	// Received events show in the hub's answers, and are not sealed yet.
	Received Fate = "received"
	// Pending events may lie in a part of the stream that the hub has yet to read.
	Pending Fate = "pending"
	// Missing events are not all at the hub, which has read the whole stream
	// since the heartbeat came: the agent should send them again.
	Missing Fate = "missing"
)
