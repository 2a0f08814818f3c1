// Package generation stores the result of one recount: an immutable, indexed,
// read-only file of exact views, and of readings free of repeats.
//
// A generation can always be made again from the master dataset, so it is not
// synced to disk. It has a checksum, and one that a crash cut short is refused.
package generation

import (
	"math"
	"time"

	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/naming"
)

// A Label is one of the things that views are broken down by.
type Label int

// The labels of a view, which it takes from its first request.
const (
	Referrer Label = iota
	Device
	Player
	Country
	Host
	Agent
	LabelCount
)

// A View is one viewer's requests for one video, with no long silence. Views
// are stored by viewer, then video, then time.
type View struct {
	Viewer      uint64
	First, Last int64 // Unix milliseconds
	Bytes       int64
	Requests    uint32
	Video       uint32 // an index; ids are sorted bytewise
	// Previous is when this viewer's view of the video before this one started,
	// or NoPrevious. It lets a scan count distinct viewers without a set.
	Previous Minute
	traits   uint32
}

// Traits are the rest of what is known of a view. Most views have the same as
// many others, and share them.
type Traits struct {
	Labels [LabelCount]uint32 // indexes of texts
	rules.Reports
}

// A Run is requests of one view, as a recount gathers them.
type Run struct {
	Viewer uint64
	Video  uint32
	Labels [LabelCount]uint32
	rules.Activity
}

// A Step is a naming.Step of one viewer. Steps are stored by viewer, then time.
// Their ids are numbers, which the generation has a table for, since they are
// written before all ids are known.
type Step struct {
	Viewer      uint64
	First, Last int64
	Path, Named uint32
	Clue        naming.Clue
}

// A SignIn is a time in which a browser fetched a video for logged users, or
// with no user but as part of such a view. Sign-ins are stored by browser.
type SignIn struct {
	Browser     uint64
	First, Last int64
	Video       uint32
	Kind        SignInKind
}

// A SignInKind tells the two sorts of SignIn apart.
type SignInKind uint32

// The kinds of SignIn.
const (
	WithUser SignInKind = iota
	WithoutUser
)

// A Transfer is a response, of unknown duration, that is large enough to have
// outlasted the gap between views. Transfers are stored by viewer.
type Transfer struct {
	Viewer uint64
	Video  uint32
	Bytes  uint32
}

// A Failure counts the requests for a video that failed in one way in one
// minute. Failures are stored by video, then time.
type Failure struct {
	Video    uint32
	Minute   Minute
	Status   uint32
	Requests uint32
}

// Figures sum up the views of one video.
type Figures struct{ Views, Viewers, Requests, Bytes int64 }

// add counts a view in figures that cover the minutes since from.
func (f *Figures) add(view *View, from Minute) {
	f.Views++
	f.Requests += int64(view.Requests)
	f.Bytes += view.Bytes
	f.Viewers += view.Previous.isBefore(from)
}

// A Minute counts the minutes since 1970.
type Minute int32

// NoPrevious is before every span.
const NoPrevious Minute = -1

const millisPerMinute = 60_000

// MinuteOf returns the minute in which an instant in Unix milliseconds falls.
func MinuteOf(millis int64) Minute { return Minute(min(max(millis/millisPerMinute, 0), math.MaxInt32)) }

// isBefore is one or zero. It has no branch, since scans cannot predict it.
func (m Minute) isBefore(other Minute) int64 { return int64(uint32(m-other) >> 31) }

// Millis returns the minute's start in Unix milliseconds.
func (m Minute) Millis() int64 { return int64(m) * millisPerMinute }

// Time returns the minute's start.
func (m Minute) Time() time.Time { return time.UnixMilli(m.Millis()).UTC() }

// A Span is the minutes from From up to, and not including, To.
type Span struct{ From, To Minute }

// AllTime holds every minute.
var AllTime = Span{0, math.MaxInt32}

// Holds reports whether m is in the span.
func (s Span) Holds(m Minute) bool { return s.From <= m && m < s.To }

// Overlap returns the number of minutes that are in both spans.
func (s Span) Overlap(other Span) int64 {
	return max(0, int64(min(s.To, other.To))-int64(max(s.From, other.From)))
}

// Union returns the shortest span that holds the minutes of both.
func (s Span) Union(other Span) Span {
	if s.Minutes() == 0 {
		return other
	}
	return Span{min(s.From, other.From), max(s.To, other.To)}
}

// Minutes returns the span's length.
func (s Span) Minutes() int64 { return s.Overlap(s) }

// Method is the version of the counting code. It goes up when the same events
// and rules would give other figures, so that older generations are counted again.
const Method = 1

// A Stamp says what a generation covers.
type Stamp struct {
	Number  uint64        `json:"number"`
	Created time.Time     `json:"created"`
	Took    time.Duration `json:"took"`

	// Position is where in the master dataset it was made, in that package's encoding.
	Position []byte `json:"position"`
	Events   int64  `json:"events"`

	Rules        string `json:"rules"`
	RulesVersion uint64 `json:"rules_version"`
	// Revision is that of the last setting which affects the count.
	Revision uint64 `json:"revision"`
	Method   int    `json:"method"`

	// Warnings say why the figures may not be what the site's owner expects.
	Warnings []string `json:"warnings,omitempty"`
	// Lost are some of the tracked ids that had views until the naming changed.
	Lost []string `json:"lost,omitempty"`

	ViewCount int64 `json:"views"`
	Videos    int64 `json:"videos"` // with at least one view
	Readings  int64 `json:"readings"`
}

// Current reports whether the generation was counted by this code, under the settings of a revision.
func (s *Stamp) Current(revision uint64) bool { return s.Revision == revision && s.Method == Method }
