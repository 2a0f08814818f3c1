package api

import (
	"time"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
)

// The subjects that only an admin may ask on.
const (
	AdminQuerySubject    = jetstream.AdminPrefix + "adhoc" // QuerySubject, with DimViewer allowed
	BatchRunSubject      = jetstream.AdminPrefix + "batch.run"
	BatchRollbackSubject = jetstream.AdminPrefix + "batch.rollback"
	BatchResumeSubject   = jetstream.AdminPrefix + "batch.resume"
	InviteSubject        = jetstream.AdminPrefix + "invite"
	InviteListSubject    = jetstream.AdminPrefix + "invite.list"
	RevokeSubject        = jetstream.AdminPrefix + "revoke"
	TrackSubject         = jetstream.AdminPrefix + "track"
	UntrackSubject       = jetstream.AdminPrefix + "untrack"
	RulesShowSubject     = jetstream.AdminPrefix + "rules.show"
	RulesSetSubject      = jetstream.AdminPrefix + "rules.set"
	RetractSubject       = jetstream.AdminPrefix + "retract"
	RetractListSubject   = jetstream.AdminPrefix + "retract.list"
	RetractUndoSubject   = jetstream.AdminPrefix + "retract.undo"
	SourceSubject        = jetstream.AdminPrefix + "source"
)

// MaxTitle is the most bytes in a video's title, or in a retraction's reason.
const MaxTitle = 1024

// Empty is the body of a request that takes no arguments.
type Empty struct{}

// A RollbackRequest serves an earlier generation and pauses the schedule.
type RollbackRequest struct {
	Generation uint64 `json:"generation,omitempty"` // 0 for the one before the served one
}

// An InviteRequest asks for a new invite, or names the one to revoke.
type InviteRequest struct {
	Name    string         `json:"name"`
	Role    jetstream.Role `json:"role,omitempty"` // an agent if empty
	Replace bool           `json:"replace,omitempty"`
	// Login is what the operator's NATS servers know the holder by. Only a hub with --nats takes it.
	Login jetstream.Login `json:"login,omitzero"`
}

// A Member is the holder of an invite.
type Member struct {
	Name    string         `json:"name"`
	Role    jetstream.Role `json:"role"`
	Created time.Time      `json:"created"`
}

// Members lists the invites in force.
type Members struct {
	Invites []Member `json:"invites"`
}

// A TrackRequest adds videos to the catalogue, or takes them out.
type TrackRequest struct {
	Videos []Tracked `json:"videos"`
}

// Tracked is one entry of the catalogue. An empty Title leaves the old one.
type Tracked struct {
	Video string `json:"video"`
	Title string `json:"title,omitempty"`
}

// A Catalogue sums up the catalogue after a change.
type Catalogue struct {
	Changed int `json:"changed"`
	Tracked int `json:"tracked"`
	// Found has up to MaxFound of the entries that were given by URL, path or file name.
	Found []Found `json:"found,omitempty"`
}

// MaxFound is the most entries that a Catalogue lists.
const MaxFound = 20

// Found says which video was taken to be meant.
type Found struct {
	Given string `json:"given"`
	Video string `json:"video"`
}

// Rules are the counting rules in force.
type Rules struct {
	Version uint64 `json:"version"`
	Text    string `json:"text"` // TOML
	// Tokens are the first 100 folders, such as "/t/*/", that the last recount left
	// out of ids because they differ for each viewer.
	Tokens []string `json:"tokens,omitempty"`
}

// A RulesRequest sets new rules. Without Yes it only shows what they would change.
type RulesRequest struct {
	Text string `json:"text"`
	Yes  bool   `json:"yes,omitempty"`
}

// A RetractRequest takes out of the count the events received so far that meet
// all its conditions. Without Yes it only shows what that would change.
type RetractRequest struct {
	Range        // of the events' own times
	Agent string `json:"agent,omitempty"`
	Video string `json:"video,omitempty"`
	// Device and Metric select readings alone.
	Device string `json:"device,omitempty"`
	Metric string `json:"metric,omitempty"`
	Reason string `json:"reason"`
	Yes    bool   `json:"yes,omitempty"`
	// Segments, taken from a preview, leaves alone whatever has arrived since.
	Segments uint64 `json:"segments,omitempty"`
}

// A Retraction is the record of one RetractRequest.
type Retraction struct {
	ID       uint64    `json:"id"`
	Created  time.Time `json:"created"`
	Undone   time.Time `json:"undone,omitzero"`
	Reason   string    `json:"reason"`
	Agent    string    `json:"agent,omitempty"`
	Video    string    `json:"video,omitempty"`
	Device   string    `json:"device,omitempty"`
	Metric   string    `json:"metric,omitempty"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Events   int64     `json:"events"`
	Segments uint64    `json:"segments"` // of the master dataset, when it was made
}

// Retractions lists every retraction, oldest first.
type Retractions struct {
	Retractions []Retraction `json:"retractions"`
}

// An UndoRequest puts a retraction's events back.
type UndoRequest struct {
	ID uint64 `json:"id"`
}

// A Change is what a correction does, or would do, to the figures of all time.
type Change struct {
	Applied    bool        `json:"applied"`
	Generation uint64      `json:"generation,omitempty"` // the first that has it
	Rules      uint64      `json:"rules,omitempty"`      // the new version
	Retraction *Retraction `json:"retraction,omitempty"`

	Before  Total        `json:"before"`
	After   Total        `json:"after"`
	Changed int64        `json:"changed"` // videos whose views differ
	Videos  []Difference `json:"videos"`  // the twenty that differ most

	ReadingsBefore int64 `json:"readings_before,omitempty"`
	ReadingsAfter  int64 `json:"readings_after,omitempty"`
}

// A Difference is one video's views before and after a Change.
type Difference struct {
	Video  string `json:"video"`
	Before int64  `json:"before"`
	After  int64  `json:"after"`
}

// A SourceRequest asks whether the hub has a log's content under another identity.
type SourceRequest struct {
	Agent  string       `json:"agent"`
	Source event.Source `json:"source"`
}

// A KnownSource says who sent a log's content before. Agent is empty if nobody
// did, or if it came under the very identity that was asked about.
type KnownSource struct {
	Agent string   `json:"agent,omitempty"`
	Logs  []string `json:"logs,omitempty"` // the paths that agent follows, if it has said
}
