package logformat

import (
	"bytes"
	"net/netip"
	"regexp"
)

const stampLength = len(`[02/Jan/2027:13:25:14 +0000] `)

// anonymous is what most lines have between the client and the time.
const anonymous = " - - "

// requestQuote finds the quote that opens the request, or returns -1. The line
// is read from there because a client chooses its user name, which may hold
// spaces and brackets but no bare quote.
func requestQuote(line []byte, firstSpace int) int {
	if usual := line[firstSpace:]; len(usual) > len(anonymous)+stampLength && string(usual[:len(anonymous)+1]) == anonymous+"[" &&
		string(usual[len(anonymous)+stampLength-2:][:3]) == `] "` {
		return firstSpace + len(anonymous) + stampLength
	}
	for from := 0; ; {
		i := bytes.IndexByte(line[from:], '"')
		if i < 0 {
			return -1
		}
		if i += from; i >= stampLength && line[i-2] == ']' && line[i-1] == ' ' && line[i-stampLength] == '[' {
			return i
		}
		from = i + 1
	}
}

// parseNCSA reads the common log format and the formats that extend it:
//
//	[vhost] client ident user [time] "request" status bytes ["referrer" "agent" ["forwarded"]] ...
func (p *Parser) parseNCSA(line []byte, firstSpace, quote int, r *Record) error {
	var ok bool
	if r.Time, ok = p.clock.read(line[quote-stampLength+1 : quote-2]); !ok {
		return errTime
	}
	r.Client = line[:firstSpace]
	if rest := line[firstSpace : quote-stampLength]; string(rest) != anonymous {
		r.setParties(line[:quote-stampLength])
	}

	rest := line[quote+1:]
	plain := bytes.IndexByte(rest, '\\') < 0
	request, rest := p.quoted(rest, plain)
	rest, err := r.setResponse(rest)
	if err != nil {
		return err
	}
	if r.Parts = 1; opensQuote(rest) {
		if r.Referrer, rest = p.quoted(rest[2:], plain); !opensQuote(rest) {
			return errCut
		}
		if r.UserAgent, rest = p.userAgent(rest[2:], plain); rest == nil {
			return errCut
		}
		r.Parts, r.Referrer, r.UserAgent = 2, given(r.Referrer), given(r.UserAgent)
	}
	// A log_format in several strings often lacks the space here.
	if rest = bytes.TrimPrefix(rest, []byte(" ")); r.Parts == 2 && len(rest) > 0 && rest[0] == '"' {
		if r.ForwardedFor, rest = p.quoted(rest[1:], plain); rest == nil {
			return errCut
		}
		r.Parts, r.ForwardedFor = 3, given(r.ForwardedFor)
	}
	if len(rest) > 0 && bytes.IndexByte(rest, '\r') >= 0 {
		return errBareCR
	}
	return r.setRequest(request)
}

// userAgent allows for Traefik, which escapes nothing, and ends a line with
//
//	"agent" count "router" "server" 12ms
func (p *Parser) userAgent(s []byte, plain bool) (value, rest []byte) {
	if bytes.HasSuffix(s, []byte("ms")) && bytes.Count(s, []byte(`"`)) > 5 {
		if match := traefikEnding.FindIndex(s); match != nil {
			return s[:match[0]], s[match[0]+1:]
		}
	}
	return p.quoted(s, plain)
}

var traefikEnding = regexp.MustCompile(`" \d+ "[^"]*" "[^"]*" \d+ms$`)

func opensQuote(s []byte) bool { return len(s) >= 2 && s[0] == ' ' && s[1] == '"' }

// setResponse reads " status bytes" and returns what follows.
func (r *Record) setResponse(s []byte) (rest []byte, err error) {
	if len(s) < len(" 200 0") {
		return nil, errCut
	}
	if s[0] != ' ' || !isDigit(s[1]) || !isDigit(s[2]) || !isDigit(s[3]) || s[4] != ' ' {
		return nil, errStatus
	}
	r.Status, s = uint16(s[1]-'0')*100+uint16(s[2]-'0')*10+uint16(s[3]-'0'), s[5:]
	var digits int
	if r.Bytes, digits = leadingNumber(s); s[0] == '-' {
		r.Bytes, digits = -1, 1
	}
	if digits == 0 || digits < len(s) && s[digits] > ' ' {
		return nil, errSize
	}
	return s[digits:], nil
}

// setParties finds the client, and the virtual host if there is one, in what
// comes before the time. The client is the word before the ident, which is "-"
// on all but a few old servers. Read that way, an unknown prefix does no harm.
func (r *Record) setParties(s []byte) {
	first, rest := cutByte(s, ' ')
	before, _, found := bytes.Cut(s, []byte(" - "))
	if !found {
		second, _ := cutByte(rest, ' ')
		before = s[:min(len(first)+1+len(second), len(s))]
	}
	start := len(before)
	for { // a list of addresses is one word
		start = bytes.LastIndexByte(before[:start], ' ') + 1
		if start < 2 || before[start-2] != ',' {
			break
		}
		start--
	}
	client := before[start:]
	if start == len(first)+1 {
		if !looksLikeAddress(client) && (isAddress(first) || bytes.Count(rest, []byte(" ")) < 3) {
			return // the first word is the client after all, and the second its ident
		}
		r.Host = first
	}
	r.Client = client
}

// looksLikeAddress is a quick test for an IP address, or a list of them.
func looksLikeAddress(s []byte) bool {
	marks := 0
	for _, c := range s {
		switch {
		case c == '.' || c == ':':
			marks++
		case !isDigit(c) && (c|0x20)-'a' > 'f'-'a' && c != ',' && c != ' ':
			return false
		}
	}
	return marks >= 2
}

func isAddress(s []byte) bool {
	_, err := netip.ParseAddr(string(s))
	return err == nil
}
