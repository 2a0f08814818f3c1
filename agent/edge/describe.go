package edge

import (
	"bytes"
	"errors"

	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/cmcd"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
	"github.com/viewtally/viewtally/internal/naming"
)

var (
	errNotMedia = errors.New("not media or a manifest")
	errDropped  = errors.New("matches --drop")
	errLongPath = errors.New("its path or kept parameters are longer than 4,096 bytes")
)

// describe fills in an event's kind and all its texts but the user agent, or
// says why the reader's record is not kept.
func (r *Reader) describe(e *event.Event, isBeacon bool) (media.Class, error) {
	record, filters := &r.record, &r.edge.filters
	authority, path, query := splitTarget(record.Target)
	if len(query) == 0 {
		query = bytes.TrimPrefix(record.Query, []byte("?"))
	}
	class, stem := media.Classify(path)
	if class == media.Other && bytes.IndexByte(path, ';') >= 0 {
		path = withoutParameters(path)
		class, stem = media.Classify(path)
	}
	r.evidence = byExtension
	if class == media.Other {
		class, r.evidence = r.findEvidence(path, query, isBeacon)
	}
	if filters.drop != nil && r.evidence != noEvidence && filters.drop.match(path) {
		return class, errDropped
	}
	if r.evidence == noEvidence {
		r.noteSkipped(path, query)
		return class, errNotMedia
	}
	e.Kind, e.Path, e.Params, e.CMCD = r.evidence.kind(class), path, nil, nil
	if len(query) > 0 || len(record.CMCD) > 0 {
		r.params = filters.appendParams(r.params[:0], query)
		e.Params, e.CMCD = r.params, r.keptCMCD(query, record.CMCD)
	}
	if filters.redact != nil {
		e.Path, e.CMCD = filters.redact.hide(e.Path, e.CMCD)
		_, stem = media.Classify(e.Path)
		if r.evidence == byExtension && stem == len(e.Path) {
			class, e.Kind = media.Other, event.KeptRequest
		}
	}
	// Most segments are numbered, and their queries name no video.
	queryMayName := len(query) > 0 && (stem == 0 || !isDigit(e.Path[stem-1]))
	e.Path, e.Folder = r.paths.scrub(e.Path, stem, &r.path)
	if len(e.CMCD) > 0 {
		e.CMCD = r.scrubContentID(e.CMCD)
	}
	if len(e.Path) > event.MaxText || len(e.Params) > event.MaxText {
		return class, errLongPath
	}
	if len(e.CMCD) > event.MaxText {
		e.CMCD = nil
	}
	if queryMayName && len(e.Params) == 0 && delivered(record, event.UnknownBytes) {
		r.noteParameters(e.Path, query, class)
	}
	e.Host = r.edge.host
	if len(authority) > 0 || len(record.Host) > 0 {
		e.Host = r.hostOf(authority, record.Host)
	}
	e.Referrer = r.referrers.hostOf(afterScheme(record.Referrer), r)
	return class, nil
}

// findEvidence judges a request whose path has no media extension.
func (r *Reader) findEvidence(path, query []byte, isBeacon bool) (media.Class, evidence) {
	if path == nil {
		return media.Other, noEvidence
	}
	hidden, product := hidesItsType(path), media.Other
	if hidden {
		product = naming.ProductClass(path)
	}
	found, decisive := noEvidence, false
	if len(r.record.ContentType) > 0 {
		found, decisive = evidenceOfType(r.record.ContentType)
	}
	keep := r.edge.filters.keep
	switch {
	case found == byManifestType:
		return media.Manifest, found
	case product == media.Manifest: // whose type may be plain XML
		return product, byProduct
	case keep != nil && keep.match(path):
		return media.Other, byOperator
	case decisive || !hidden:
		return media.Other, found
	case product != media.Other:
		return media.Other, byProduct
	case isBeacon:
		return media.Other, byBeacon
	}
	return media.Other, evidenceOfFetch(&r.record, path, query)
}

// noteSkipped adds a request that showed no evidence to the tally's hints.
func (r *Reader) noteSkipped(path, query []byte) {
	r.tally.bytes += max(r.record.Bytes, 0)
	if path == nil || !mightBeMedia(&r.record, path, query) || r.edge.filters.drop.match(path) {
		return
	}
	s := suspect{pattern: patternOf(r.shownPath(path)), bytes: r.record.Bytes}
	if namesNoVideo(path) && len(r.edge.filters.appendParams(nil, query)) == 0 {
		for name := range namingParameters(path, query) {
			s.parameter = string(name)
			break
		}
	}
	r.tally.suspects.add(s)
}

// shownPath returns a path as an event would have it.
func (r *Reader) shownPath(path []byte) []byte {
	path, _ = r.edge.filters.redact.hide(withoutParameters(path), nil)
	return r.scrubPath(path)
}

// scrubPath returns a path without its secrets. Unlike the path of an event, it takes no buffer of the reader's.
func (r *Reader) scrubPath(path []byte) []byte {
	_, stem := media.Classify(path)
	path, _ = r.paths.scrub(path, stem, new([]byte))
	return path
}

// scrubContentID takes the secrets out of the one free text in CMCD, which many players set to the manifest's URL.
func (r *Reader) scrubContentID(kept []byte) []byte {
	start, end := cmcd.ContentID(kept)
	id := kept[start:end]
	if !bytes.ContainsAny(id, "/.:=@%, ") {
		return kept
	}
	origin := 0
	if rest := afterScheme(id); rest != nil {
		origin = len(id) - len(rest)
	}
	path := len(id)
	if slash := bytes.IndexByte(id[origin:], '/'); slash >= 0 {
		path = origin + slash
	}
	scrubbed := append(bytes.Clone(kept[:start]), scrub(id[:path])...)
	if path < len(id) {
		withoutQuery := urlQueryPattern.ReplaceAll(id[path:], []byte("$1"))
		scrubbed = append(scrubbed, r.scrubPath(withoutQuery)...)
	}
	return append(scrubbed, kept[end:]...)
}

// hostOf prefers the host in the target to the logged one, as a server does.
func (r *Reader) hostOf(authority, logged []byte) []byte {
	if len(authority) == 0 {
		authority = logged
	}
	host := r.hosts.hostOf(authority, r)
	if len(host) == 0 || bytes.Equal(host, someAddress) {
		return r.edge.host
	}
	return host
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
