package edge

import (
	"bytes"
	"errors"
	"hash/maphash"
	"net/netip"
	"time"

	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 64 << 10

// An Outcome is what became of a line.
type Outcome uint8

const (
	// Kept is a request that became an event.
	Kept Outcome = iota
	// Skipped is a request that is not kept.
	Skipped
	// Blank is a blank, comment or header line, a server's own message, or one whose request is junk.
	Blank
	// Unreadable is any other line.
	Unreadable
)

var (
	errLongLine = errors.New("longer than 64 KiB")
	errTime     = errors.New("dated before 1970 or after 2999")
	errCut      = errors.New("cut short at the end of the file")
)

// A Reader turns the lines of one file into events. It is not safe for
// concurrent use, and an event's texts last only until its next call.
type Reader struct {
	edge   *Edge
	parser *logformat.Parser
	record logformat.Record
	tally  Tally
	parts  uint8 // of the last request's line

	// What became of the last line: why it was not kept, or else why it was.
	why      error
	evidence evidence

	viewers          *viewerCache
	countriesVersion int // that gave the cached viewers their countries
	beacon           viewer
	userAgents       userAgentCache
	parameterValues  parameterValues
	hosts, referrers hostCache
	paths            pathScrubber

	hashed, path, params, decoded, cmcd []byte // reused from line to line
}

// NewReader returns a reader at the start of a file.
func (e *Edge) NewReader() *Reader {
	r := &Reader{edge: e, parser: e.format.NewParser()}
	r.paths.edge, r.paths.record = e, &r.record
	return r
}

// Line reads one line, without its newline. If the outcome is Kept, it has
// filled all of e but Source and Position.
func (r *Reader) Line(line []byte, e *event.Event) Outcome { return r.read(line, 0, e) }

// LastLine is Line for what follows a finished file's last newline. It refuses
// a line that parses only because its end is missing.
func (r *Reader) LastLine(line []byte, e *event.Event) Outcome { return r.read(line, r.parts, e) }

// Recall shows the reader the line before the one that LastLine will get, if
// another reader has read and counted it.
func (r *Reader) Recall(line []byte) {
	r.parts = 0
	if r.parse(line, 0) == nil {
		r.parts = r.record.Parts
	}
}

func (r *Reader) read(line []byte, parts uint8, e *event.Event) Outcome {
	r.tally.Read++
	r.why = r.parse(line, parts)
	if r.why != nil {
		return r.noteNoRequest(line)
	}
	record := &r.record
	r.parts = record.Parts
	var class media.Class
	class, r.why = r.describe(e, false)
	if r.why != nil {
		r.tally.Skipped++
		return Skipped
	}
	// A follower takes the tally after each turn, so this also holds at the first line of each.
	if r.edge.countries != nil && r.tally.Kept%linesPerRefresh == 0 {
		r.refreshCountries()
	}
	v, userAgentHash := r.loggedViewer(record)
	v.fill(e, userAgentHash)
	e.UserAgent = record.UserAgent
	if !v.plain {
		e.UserAgent = r.userAgents.scrub(record.UserAgent, userAgentHash)
	}
	e.User, e.UserIsViewer = 0, len(record.Viewer) > 0
	if e.UserIsViewer {
		e.User = r.edge.MessageViewer(record.Viewer)
	} else if len(record.User) > 0 {
		e.User = r.edge.MessageViewer(record.User)
	}
	e.Time, e.Status, e.Bytes = record.Time, record.Status, record.Bytes
	e.Duration = event.DurationOf(record.Duration, record.TimeIsStart)
	e.Method = event.ParseMethod(record.Method)
	r.tally.noteKept(e, class, r.evidence, v)
	return Kept
}

// noteNoRequest counts a line that did not parse.
func (r *Reader) noteNoRequest(line []byte) Outcome {
	switch {
	case errors.Is(r.why, logformat.ErrBlank), errors.Is(r.why, logformat.ErrComment), errors.Is(r.why, logformat.ErrJunk):
		return Blank
	case errors.Is(r.why, logformat.ErrMessage):
		r.tally.messages++
		return Blank
	}
	r.tally.Unreadable++
	if r.tally.why == "" {
		r.tally.sample, r.tally.why = mask(line), r.why.Error()
	}
	return Unreadable
}

func (r *Reader) parse(line []byte, parts uint8) error {
	if len(line) > MaxLine && len(logformat.Trim(line)) > MaxLine {
		return errLongLine
	}
	err := r.parser.Parse(line, &r.record)
	switch {
	case err != nil:
		return err
	case r.record.Parts != 0 && r.record.Parts < parts:
		return errCut
	case r.record.Time < 0 || r.record.Time > event.MaxTime:
		return errTime
	}
	return nil
}

// Beacon fills e from a page's word that it played url, exactly as for a logged
// request, and reports whether it is kept. Source, Position and Time are the caller's.
func (r *Reader) Beacon(client netip.Addr, url, userAgent, referrer []byte, e *event.Event) bool {
	if string(userAgent) == "-" {
		userAgent = nil // as a log would be read
	}
	if bytes.HasPrefix(url, []byte("//")) {
		url = append([]byte("https:"), url...)
	}
	r.record = logformat.Record{
		Time: time.Now().UnixMilli(), Client: client.AppendTo(nil), Target: url, UserAgent: userAgent, Referrer: referrer,
	}
	_, r.why = r.describe(e, true)
	if r.why != nil {
		return false
	}
	if r.edge.countries != nil {
		r.refreshCountries()
	}
	r.beacon = r.viewerAt(client.Unmap(), userAgent)
	r.beacon.fill(e, 0)
	e.UserAgent = r.userAgents.scrub(userAgent, maphash.Bytes(seed, userAgent))
	e.User, e.UserIsViewer, e.Duration = 0, false, 0
	e.Kind, e.Method, e.Status, e.Bytes = event.Beacon, event.Get, 200, event.UnknownBytes
	return true
}

func (v *viewer) fill(e *event.Event, userAgentHash uint64) {
	e.Viewer, e.UserAgentHash, e.Country = v.id, userAgentHash, nil
	if v.country[0] != 0 {
		e.Country = v.country[:]
	}
}

// Why says in a few words why the last line or beacon was not kept, or why it
// was although its extension does not mark it as media. Otherwise it is empty.
func (r *Reader) Why() string {
	if r.why == nil {
		return r.evidence.String()
	}
	return r.why.Error()
}

// LastSkipped returns the path, without its query or secrets, and the bytes of
// the last line, which must have been Skipped. An unknown size is zero.
func (r *Reader) LastSkipped() (path string, bytes int64) {
	_, sent, _ := splitTarget(r.record.Target)
	shown := r.shownPath(sent)
	return string(shown[:min(len(shown), event.MaxText)]), max(r.record.Bytes, 0)
}

// Tally returns the counts of all lines read so far.
func (r *Reader) Tally() Tally {
	tally := r.tally
	tally.viewerField = r.edge.viewerField
	return tally
}

// TakeTally returns the counts since it was last called, for a reader that takes turns at several logs.
func (r *Reader) TakeTally() Tally {
	tally := r.Tally()
	r.tally = Tally{}
	return tally
}

// State returns what a reader must know to go on from the current line; for
// most formats, nothing. The caller must not change it.
func (r *Reader) State() []byte { return r.parser.State() }

// Restore makes the reader go on from where State was called.
func (r *Reader) Restore(state []byte) { r.parser.Restore(state) }
