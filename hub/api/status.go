package api

import "time"

// A StatusRequest asks for the status, or for more of its agents.
type StatusRequest struct {
	Page string `json:"page,omitempty"`
}

// Status is the state of a hub and its fleet. Its Generation is the one served.
type Status struct {
	Basis
	Paging            // through its agents
	Version string    `json:"version"`
	Now     time.Time `json:"now"` // by the hub's clock
	Started time.Time `json:"started"`

	Stream StreamStatus  `json:"stream"`
	Batch  BatchStatus   `json:"batch"`
	Speed  SpeedStatus   `json:"speed"`
	Agents []AgentStatus `json:"agents"`         // by name
	Alerts []Alert       `json:"alerts"`         // those raised and not cleared
	Hubs   []Hub         `json:"hubs,omitempty"` // only on a cluster
}

// BatchStatus describes the batch layer.
type BatchStatus struct {
	EverySeconds float64 `json:"every_seconds"` // 0 if it recounts only on request
	// Paused is true from a rollback until the next resume.
	Paused      bool         `json:"paused"`
	Running     *Recount     `json:"running,omitempty"`
	LastError   string       `json:"last_error,omitempty"`
	Generations []Generation `json:"generations"` // newest first
}

// A Recount is a count from scratch that is under way.
type Recount struct {
	Started  time.Time `json:"started"`
	Progress float64   `json:"progress"` // from 0 to 1
}

// A Generation is the result of one recount.
type Generation struct {
	Number  uint64    `json:"number"`
	Served  bool      `json:"served"`
	Created time.Time `json:"created"`
	Seconds float64   `json:"seconds"` // how long the recount took
	Rules   uint64    `json:"rules"`   // their version; 0 for the defaults
	Events  int64     `json:"events"`
	Views   int64     `json:"views"`
	Videos  int64     `json:"videos"`
	// Accuracy is nil if the generation replaced no estimates in this run of the hub.
	Accuracy *Accuracy `json:"accuracy,omitempty"`
}

// Accuracy compares the estimates of the top 100 with the exact figures that replaced them.
type Accuracy struct {
	Videos       int64   `json:"videos"` // compared
	Right        int64   `json:"right"`  // whose estimate was the exact figure
	WithinBounds int64   `json:"within_bounds"`
	MaxError     int64   `json:"max_error"`     // in views
	ViewersError float64 `json:"viewers_error"` // the mean, as a fraction
}

// SpeedStatus describes the speed layer.
type SpeedStatus struct {
	Events int64 `json:"events"` // received and not in the served generation
	Views  int64 `json:"views"`  // that those add, by estimate
	Slices int   `json:"slices"`
	// CatchingUp is true while the hub reads a backlog or replays after a start.
	CatchingUp bool `json:"catching_up"`
}

// An AgentState sums up an agent's health.
type AgentState string

// The states of an agent.
const (
	AgentOK      AgentState = "ok"
	AgentBehind  AgentState = "behind"  // delivering a backlog
	AgentWarning AgentState = "warning" // see its Warnings
	AgentSilent  AgentState = "silent"  // its newest views are missing from all answers
)

// AgentStatus is an agent's last heartbeat. Its counts run from the agent's start.
type AgentStatus struct {
	Name        string     `json:"name"`
	State       AgentState `json:"state"`
	Version     string     `json:"version"`
	LastSeen    time.Time  `json:"last_seen"`
	SkewSeconds float64    `json:"clock_skew_seconds"` // positive if its clock is ahead
	Logs        []string   `json:"logs,omitempty"`

	Events          int64   `json:"events"`
	EventsPerSecond float64 `json:"events_per_second"`
	Backlog         int64   `json:"backlog"` // events not sent yet
	SpoolBytes      int64   `json:"spool_bytes"`
	SpoolMax        int64   `json:"spool_max"`

	LinesRead       int64 `json:"lines_read"`
	LinesSkipped    int64 `json:"lines_skipped"`
	LinesUnreadable int64 `json:"lines_unreadable"`

	Warnings []string `json:"warnings,omitempty"`
}

// The kinds of Alert.
const (
	AgentIsSilent  = "agent_silent"
	SpoolFilling   = "spool_filling"
	StoreFilling   = "store_filling"
	RecountFailing = "recount_failing"
	DataDamaged    = "data_damaged"
	VideoTrending  = "video_trending"
)

// AlertKinds lists every kind of Alert.
var AlertKinds = []string{AgentIsSilent, SpoolFilling, StoreFilling, RecountFailing, DataDamaged, VideoTrending}

// An Alert is a condition that wants attention. It is published once when
// raised and once when cleared.
type Alert struct {
	Kind    string    `json:"kind"`
	Subject string    `json:"subject,omitempty"` // the agent or video concerned
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
	Cleared bool      `json:"cleared,omitempty"`
}
