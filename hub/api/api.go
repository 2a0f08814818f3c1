// Package api is the Go client of a viewtally hub, and the types of its
// requests and replies. On the wire each is JSON; docs/api.md describes them.
package api

import (
	"fmt"
	"time"

	"github.com/viewtally/viewtally/jetstream"
)

// The subjects that any reader may ask on.
const (
	TopSubject    = jetstream.QueryPrefix + "top"
	VideoSubject  = jetstream.QueryPrefix + "video"
	QuerySubject  = jetstream.QueryPrefix + "adhoc"
	StatusSubject = jetstream.QueryPrefix + "status"
)

// A Range selects the views that started in [From, To), to the minute, or in
// the Last stretch of time. The zero Range is all time.
type Range struct {
	Last string `json:"last,omitempty"` // "90m", "24h", "7d", "2w"
	From string `json:"from,omitempty"` // "2026-11-02", "2026-11-02 10:00" or RFC 3339
	To   string `json:"to,omitempty"`
	TZ   string `json:"tz,omitempty"` // for dates, times without an offset, and days; UTC if empty
}

// A Basis says what a reply rests on.
type Basis struct {
	// Exact is true only if the reply equals a from-scratch count of all that
	// the hub has received, under the current rules, with no known gap.
	Exact      bool     `json:"exact"`
	Generation uint64   `json:"generation"`
	Warnings   []string `json:"warnings,omitempty"`
	// From and To are the range as the hub understood it; zero where open.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// Paging is how a result too large for one message is fetched. A reply's Next,
// sent as a request's Page, gives the rows that follow, from the same snapshot.
// A Client does this by itself.
type Paging struct {
	Next string `json:"next,omitempty"`
}

// An Error is a hub's refusal of a request.
type Error struct {
	Code    int    `json:"-"` // as in HTTP
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(code int, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
