package logformat

import "bytes"

// parseHAProxy reads "option httplog", from after the bracket:
//
//	client:port [time] frontend backend/server timers status bytes cookie cookie
//	state connections queues {request headers} {response headers} "request"
func (p *Parser) parseHAProxy(client, s []byte, r *Record) error {
	stamp, s := cutByte(s, ']')
	var ok bool
	if r.Time, ok = p.clock.read(stamp); !ok {
		return errUnknown
	}
	// The port has no brackets to part it from an IPv6 address.
	r.Client = client[:max(bytes.LastIndexByte(client, ':'), 0)]

	frontend, s := cutByte(skipWords(s, 1), ' ')
	if bytes.HasSuffix(frontend, []byte(":")) {
		return ErrJunk // the connection failed before any request
	}
	status, s := cutByte(skipWords(s, 2), ' ')
	size, s := cutByte(s, ' ')
	if code, ok := wholeNumber(status); ok && len(status) == 3 {
		r.Status = uint16(code)
	} else if string(status) != "-1" {
		return errStatus
	}
	if r.Bytes, ok = wholeNumber(size); !ok {
		if !bytes.HasPrefix(size, []byte("+")) {
			return errSize
		}
		r.Bytes = -1 // "option logasap" logs before the body is sent
	}

	before, s := cutByte(s, '"')
	request, rest := cutByte(s, '"')
	if rest == nil {
		// HAProxy cuts long lines. The path is whole if the query has begun.
		if bytes.IndexByte(request, '?') < 0 {
			return errCut
		}
	} else if bytes.IndexByte(rest, '\r') >= 0 {
		return errBareCR
	}
	_, captures := cutByte(before, '{')
	captures, _ = cutByte(captures, '}')
	for len(captures) > 0 {
		var header []byte
		header, captures = cutByte(captures, '|')
		r.setCaptured(p.decoded(header, '#'))
	}
	return r.setRequest(p.decoded(request, '#'))
}

// setCaptured tells a header by its look, since the log does not name it.
func (r *Record) setCaptured(header []byte) {
	name, version := cutByte(header, '/')
	field := &r.Host
	switch {
	case bytes.HasSuffix(name, []byte(":")) && bytes.HasPrefix(version, []byte("/")):
		field = &r.Referrer
	case len(version) > 0:
		if !isDigit(version[0]) || bytes.HasPrefix(name, []byte("bytes")) || string(name) == "video" || string(name) == "audio" {
			return // a range or a content type, not a product and its version
		}
		field = &r.UserAgent
	case looksLikeAddress(header):
		field = &r.ForwardedFor
	case bytes.IndexByte(header, '.') < 0 || bytes.ContainsAny(header, ` =;,"`):
		return
	}
	if len(*field) == 0 {
		*field = header
	}
}
