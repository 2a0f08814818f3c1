package edge

import (
	"cmp"
	"fmt"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
	"github.com/viewtally/viewtally/internal/text"
)

// Below these counts a pattern may be chance, and earns no hint.
const (
	enoughRequests = 50
	enoughKept     = 10
)

// A Tally counts what became of a file's lines.
type Tally struct {
	Read       int64 // every line
	Kept       int64
	Skipped    int64
	Unreadable int64

	// Of those kept:
	Manifests  int64
	Cloudflare int64 // whose viewer is known only as one of Cloudflare's addresses
	identified int64 // that have the field that --viewer names
	answered   int64 // GET requests that got 200 or 206
	unsized    int64 // those of them with no size

	messages    int64 // the server's own
	bytes       int64 // of kept and skipped requests, against which the suspects are weighed
	suspects    suspects
	parameters  lostParameters
	viewerField string   // as given to --viewer
	busiest     majority // among local addresses and their users
	sample, why string   // the first unreadable line, masked
}

// A majority finds the value that makes up most of a stream, by Boyer and
// Moore's vote. Its count is never more than the true one.
type majority struct {
	value       uint32
	lead, count int64
}

func (m *majority) add(other majority) {
	switch {
	case other.value == m.value:
		m.lead, m.count = m.lead+other.lead, m.count+other.count
	case other.lead > m.lead:
		*m = majority{other.value, other.lead - m.lead, other.count}
	default:
		m.lead -= other.lead
	}
}

func (t *Tally) noteKept(e *event.Event, class media.Class, found evidence, v *viewer) {
	t.Kept++
	if class == media.Manifest {
		t.Manifests++
	}
	if e.UserIsViewer {
		t.identified++
	}
	if e.Method == event.Get && (e.Status == 200 || e.Status == 206) {
		t.answered++
		switch {
		case e.Bytes < 0:
			t.unsized++
		case found != byPlayer: // Browsers that play the same path are skipped, and these bytes would hide that.
			t.bytes += e.Bytes
		}
	}
	switch v.origin {
	case local:
		t.busiest.add(majority{v.address ^ uint32(e.User), 1, 1})
	case fromCloudflare:
		t.Cloudflare++
	}
}

// Add counts in the lines of another tally.
func (t *Tally) Add(other Tally) {
	t.Read += other.Read
	t.Kept += other.Kept
	t.Skipped += other.Skipped
	t.Unreadable += other.Unreadable
	t.Manifests += other.Manifests
	t.Cloudflare += other.Cloudflare
	t.identified += other.identified
	t.answered += other.answered
	t.unsized += other.unsized
	t.messages += other.messages
	t.bytes += other.bytes
	for _, s := range other.suspects {
		t.suspects.add(s)
	}
	t.parameters.add(other.parameters)
	t.viewerField = cmp.Or(t.viewerField, other.viewerField)
	t.busiest.add(other.busiest)
	if t.why == "" {
		t.sample, t.why = other.sample, other.why
	}
}

// Err returns an error if there are unreadable lines and not one request.
func (t Tally) Err(path string) error {
	if t.Unreadable == 0 || t.Kept+t.Skipped > 0 {
		return nil
	}
	return fmt.Errorf("%s: no line is in a known format%s; %s", path, t.example(), formatRemedy)
}

const formatRemedy = `give the server's layout with --format, such as --format '$remote_addr [$time_local] "$request" $status $body_bytes_sent "$http_user_agent"'`

func (t Tally) example() string {
	if t.why == "" {
		return ""
	}
	return fmt.Sprintf(" (%s: `%s`)", t.why, t.sample)
}

// Warnings returns hints at why a file's figures may not be what its owner expects.
func (t Tally) Warnings(path string) []string {
	if err := t.Err(path); err != nil {
		return []string{err.Error()}
	}
	var warnings []string
	warn := func(format string, args ...any) {
		warnings = append(warnings, path+": "+fmt.Sprintf(format, args...))
	}
	if t.Unreadable >= enoughKept && t.Unreadable > t.Read/10 {
		warn("%s of %s are unreadable%s; if they are requests, %s",
			text.Count(t.Unreadable), text.Plural(t.Read, "line"), t.example(), formatRemedy)
	}
	switch suspected := t.suspects.total(); {
	case t.Kept+t.Skipped == 0 && t.messages > 0:
		warn("it holds only the server's own messages; give its access log")
	case suspected > t.bytes/2:
		warn("%s went to paths that may be media, but were skipped for want of an extension or a content type; "+
			"if they are, add %s", text.Bytes(suspected), t.suspects.flags())
	case t.Kept == 0 && t.Skipped >= enoughRequests:
		warn(`none of %s is for media; look for "access_log off" where the server serves it (PeerTube's template has that), `+
			"name media that has no extension with --keep, and check any --drop", text.Plural(t.Skipped, "request"))
	case t.Kept == t.Manifests && t.Kept >= enoughKept:
		warn(`manifests are logged but no segments; look for "access_log off" where the server serves them, ` +
			"name segments that have no extension with --keep, or, if they are served elsewhere, set count_manifests = true in the rules")
	}
	if p, found := t.parameters.likeliest(); found {
		warn(`requests for %s differ in the query parameter "%s", and count as one video; `+
			"if it names the video, add --keep-param %[2]s", text.Printable(p.path), p.name)
	}
	if t.unsized > t.answered/2 {
		warn("the log gives no response size, so a probe of two bytes counts as a view; " +
			"log it ($body_bytes_sent; sc-bytes in IIS), or name its key with --format")
	}
	if t.viewerField != "" && t.Kept > 0 && t.identified == 0 {
		warn("no request for media has the field %s that --viewer names; check its spelling, and that the server logs it",
			text.Printable(t.viewerField))
	}
	if t.Kept >= enoughKept && t.busiest.count > t.Kept/2 {
		warn(`one private address makes most views; if it is a proxy, its viewers are counted as one, so log X-Forwarded-For: ` +
			`log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for"';`)
	}
	if t.Kept >= enoughKept && t.Cloudflare > t.Kept/2 {
		warn(`most requests come from Cloudflare without the viewer's address; set "real_ip_header CF-Connecting-IP;" and set_real_ip_from ` +
			"in nginx, or log X-Forwarded-For; plays that Cloudflare serves from its cache never reach this log")
	}
	return warnings
}
