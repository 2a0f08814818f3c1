package logformat

import (
	"bytes"
	"regexp"
)

// parseHAProxy reads "option httplog", from after the time:
//
//	client:port [time] frontend backend/server timers status bytes cookie cookie
//	state connections queues {request headers} {response headers} "request"
func (p *Parser) parseHAProxy(client, s []byte, r *Record) error {
	// The port has no brackets to part it from an IPv6 address.
	r.Client = client[:max(bytes.LastIndexByte(client, ':'), 0)]

	frontend, s := cutByte(skipWords(s, 1), ' ')
	if bytes.HasSuffix(frontend, []byte(":")) {
		return ErrJunk // the connection failed before any request
	}
	timers, s := cutByte(skipWords(s, 1), ' ')
	r.Duration, r.TimeIsStart = readDuration(timers[bytes.LastIndexByte(timers, '/')+1:], milliseconds), true
	status, s := cutByte(s, ' ')
	size, s := cutByte(s, ' ')
	if code, ok := wholeNumber(status); ok && len(status) == 3 {
		r.Status = uint16(code)
	} else if string(status) != "-1" {
		return errStatus
	}
	var ok bool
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
	if len(rest) > 0 && rest[0] != ' ' && isTorn(request) || bytes.IndexByte(before, '[') >= 0 && haproxyStamp.Match(before) {
		return errTorn
	}
	junk := r.setRequest(p.decoded(request, '#'))
	p.setCaptured(before, r)
	return junk
}

var haproxyStamp = regexp.MustCompile(`:\d+ \[\d\d/\w{3}/\d{4}:`)

// setCaptured tells the captured headers by their look, since the log does not
// name them. The first braces hold the request's, unless only the response's are captured.
func (p *Parser) setCaptured(s []byte, r *Record) {
	_, s = cutByte(s, '{')
	first, s := cutByte(s, '}')
	_, response := cutByte(s, '{')
	var otherAgent, mediaType []byte
	for len(first) > 0 {
		var header []byte
		header, first = cutByte(first, '|')
		header = p.decoded(header, '#')
		var field *[]byte
		switch look := lookOf(header); {
		case look == urlLook:
			field = &r.Referrer
		case look == agentLook && !isServer(header):
			field = &r.UserAgent
		case look == mediaTypeLook:
			field = &mediaType
		case look == addressLook && !hasPort(header):
			field = &r.ForwardedFor
		case look == otherLook && looksLikeHost(header):
			field = &r.Host
		case look == otherLook && looksLikePlainAgent(header):
			field = &otherAgent
		default:
			continue
		}
		if len(*field) == 0 {
			*field = header
		}
	}
	if len(r.UserAgent) == 0 {
		r.UserAgent = otherAgent
	}
	if response == nil {
		if len(r.UserAgent) == 0 {
			r.offerContentType(mediaType)
		}
		return
	}
	response, _ = cutByte(response, '}')
	for header := range bytes.SplitSeq(response, []byte("|")) {
		if lookOf(header) == mediaTypeLook {
			r.ContentType = header
		}
	}
}

// isServer reports whether a product is one that a response's Server header names.
func isServer(header []byte) bool {
	name, _ := cutByte(header, '/')
	switch string(name) {
	case "nginx", "openresty", "Apache", "lighttpd", "Microsoft-IIS":
		return true
	}
	return false
}

// looksLikePlainAgent reports whether a header is a user agent without the usual
// form, such as "Winamp 2.81" or "Googlebot", and not an id, a secret or a list.
func looksLikePlainAgent(header []byte) bool {
	return plainAgent.Match(header) && !otherHeader.Match(header)
}

var (
	plainAgent  = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z._!-]{2,31}\d{0,2}(?:[ /;][^=]*)?$|\S*(?i:bot|crawler|spider)\b)`)
	otherHeader = regexp.MustCompile(`^(?:[A-Z]+$|[a-z]{2,3}-[A-Za-z]{2,4}$|` +
		`(?i:bytes|basic|bearer|digest|negotiate|token|gzip|identity|deflate|keep-alive|close|upgrade|no-cache|no-cors|cors|` +
		`https?|video|audio|empty|same-origin|same-site|cross-site)\b)`)
)
