package jetstream

import (
	"time"

	"github.com/viewtally/viewtally/internal/event"
)

const (
	// HeartbeatInterval is the longest that a connected agent stays quiet.
	HeartbeatInterval = 2 * time.Second
	// MaxExtents is the most that one heartbeat may ask about.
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
