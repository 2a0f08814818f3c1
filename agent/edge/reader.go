package edge

import (
	"bytes"
	"errors"
	"net/netip"

	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/cmcd"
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
	// Blank is a blank, comment or header line, or one whose request is junk.
	Blank
	// Unreadable is any other line.
	Unreadable
)

var (
	errLongLine = errors.New("longer than 64 KiB")
	errTime     = errors.New("dated before 1970 or after 2999")
	errCut      = errors.New("cut short at the end of the file")
	errNotMedia = errors.New("not media or a manifest")
	errDropped  = errors.New("matches --drop")
	errLongPath = errors.New("its path or kept parameters are longer than 4,096 bytes")
)

// A Reader turns the lines of one file into events. It is not safe for
// concurrent use, and an event's texts last only until its next call.
type Reader struct {
	edge   *Edge
	parser *logformat.Parser
	record logformat.Record
	tally  Tally
	why    error
	parts  uint8 // of the last request's line

	viewers *viewerCache
	beacon  viewer

	hashed, host, referrer, params, decoded, cmcd []byte // reused from line to line
}

// NewReader returns a reader at the start of a file.
func (e *Edge) NewReader() *Reader { return &Reader{edge: e, parser: e.format.NewParser()} }

// Line reads one line, without its newline. If the outcome is Kept, it has
// filled all of e but Source and Position.
func (r *Reader) Line(line []byte, e *event.Event) Outcome { return r.read(line, 0, e) }

// LastLine is Line for what follows a finished file's last newline. It refuses
// a line that parses only because its end is missing.
func (r *Reader) LastLine(line []byte, e *event.Event) Outcome { return r.read(line, r.parts, e) }

// Recall shows the reader the line before the one that LastLine will get, if
// another reader has read and counted it.
func (r *Reader) Recall(line []byte) {
	if r.parts = 0; r.parse(line, 0) == nil {
		r.parts = r.record.Parts
	}
}

func (r *Reader) read(line []byte, parts uint8, e *event.Event) Outcome {
	r.tally.Read++
	record := &r.record
	if r.why = r.parse(line, parts); r.why != nil {
		if errors.Is(r.why, logformat.ErrBlank) || errors.Is(r.why, logformat.ErrComment) || errors.Is(r.why, logformat.ErrJunk) {
			return Blank
		}
		if r.tally.Unreadable++; r.tally.why == "" {
			r.tally.sample, r.tally.why = mask(line, r.edge.filters.redact != nil), r.why.Error()
		}
		return Unreadable
	}
	r.parts = record.Parts
	class, err := r.describe(record, e)
	if r.why = err; err != nil {
		r.tally.Skipped++
		return Skipped
	}
	v, userAgentHash := r.loggedViewer(record)
	v.fill(e, userAgentHash)
	e.Time, e.Status, e.Bytes = record.Time, record.Status, record.Bytes
	e.Method = event.ParseMethod(record.Method)
	r.tally.noteKept(class, v)
	return Kept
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
	r.record = logformat.Record{Target: url, UserAgent: userAgent, Referrer: referrer}
	if _, r.why = r.describe(&r.record, e); r.why != nil {
		return false
	}
	r.beacon = r.viewerAt(client.Unmap(), userAgent)
	r.beacon.fill(e, 0)
	e.Kind, e.Method, e.Status, e.Bytes = event.Beacon, event.Get, 200, event.UnknownBytes
	return true
}

func (v *viewer) fill(e *event.Event, userAgentHash uint64) {
	e.Viewer, e.UserAgentHash, e.Country = v.id, userAgentHash, nil
	if v.country[0] != 0 {
		e.Country = v.country[:]
	}
}

// describe fills in an event's kind and texts, or says why the request is not kept.
func (r *Reader) describe(record *logformat.Record, e *event.Event) (media.Class, error) {
	filters := &r.edge.filters
	authority, path, query := splitTarget(record.Target)
	class, _ := media.Classify(path)
	if class == media.Other && (filters.keep == nil || path == nil || !filters.keep.match(path)) {
		return class, errNotMedia
	}
	if filters.drop != nil && filters.drop.match(path) {
		return class, errDropped
	}
	if len(query) == 0 {
		query = bytes.TrimPrefix(record.Query, []byte("?"))
	}
	e.Path, e.Params, e.CMCD = path, nil, nil
	if len(query) > 0 || len(record.CMCD) > 0 {
		r.params = filters.appendParams(r.params[:0], query)
		e.Params, e.CMCD = r.params, r.keptCMCD(query, record.CMCD)
	}
	if filters.redact != nil {
		e.Path, e.CMCD = filters.redact.hide(e.Path, e.CMCD)
		class, _ = media.Classify(e.Path)
	}
	if len(e.Path) > event.MaxText || len(e.Params) > event.MaxText {
		return class, errLongPath
	}
	if len(e.CMCD) > event.MaxText {
		e.CMCD = nil
	}
	e.Kind = event.Request
	if class == media.Other {
		e.Kind = event.KeptRequest
	}
	e.Host = r.hostOf(authority, record.Host)
	e.Referrer = readHost(afterScheme(record.Referrer), &r.referrer)
	e.UserAgent = record.UserAgent[:min(len(record.UserAgent), event.MaxText)]
	return class, nil
}

// hostOf prefers the host in the target to the logged one, as a server does.
func (r *Reader) hostOf(authority, logged []byte) []byte {
	if len(authority) == 0 {
		authority = logged
	}
	if len(authority) > 0 {
		if host := readHost(authority, &r.host); len(host) > 0 && !bytes.Equal(host, someAddress) {
			return host
		}
	}
	return r.edge.host
}

func (r *Reader) keptCMCD(query, headers []byte) []byte {
	if pair := parameter(query, "CMCD"); pair != nil {
		if bytes.IndexByte(pair, '+') >= 0 {
			pair = bytes.ReplaceAll(pair, []byte("+"), []byte(" "))
		}
		r.decoded = logformat.AppendDecoded(r.decoded[:0], pair[len("CMCD="):], '%')
		headers = r.decoded
	}
	if len(headers) == 0 {
		return nil
	}
	r.cmcd = cmcd.Keep(r.cmcd[:0], headers)
	return r.cmcd
}

// Why says in a few words why the last line or beacon was not kept.
func (r *Reader) Why() string {
	if r.why == nil {
		return ""
	}
	return r.why.Error()
}

// Tally returns the counts of all lines read so far.
func (r *Reader) Tally() Tally { return r.tally }

// State returns what a reader must know to go on from the current line; for
// most formats, nothing. The caller must not change it.
func (r *Reader) State() []byte { return r.parser.State() }

// Restore makes the reader go on from where State was called.
func (r *Reader) Restore(state []byte) { r.parser.Restore(state) }
