package logformat

import (
	"bytes"
	"regexp"
	"slices"
)

// setUsualTail reads what follows the size in most combined and main lines, and
// reports whether it did. It is a short cut: setTail gives the same result.
func (r *Record) setUsualTail(s []byte) bool {
	var referrer []byte
	switch {
	case len(s) < len(` "-" "A/1"`):
		return false
	case string(s[:len(` "-" "`)]) == ` "-" "`:
		s = s[len(` "-" "`):]
	case string(s[:len(` "https://`)]) == ` "https://` || string(s[:len(` "http://`)]) == ` "http://`:
		if referrer, s = cutByte(s[2:], '"'); !opensQuote(s) {
			return false
		}
		s = s[2:]
	default:
		return false
	}
	agent, s := cutByte(s, '"')
	if s == nil || !isCapitalised(agent) || agent[len(agent)-1] == ' ' {
		return false
	}
	var forwarded []byte
	parts := uint8(2)
	if opensQuote(s) {
		forwarded, s = cutByte(s[2:], '"')
		if s == nil || string(forwarded) != "-" && !opensAddress(forwarded) {
			return false
		}
		parts = 3
	}
	switch {
	case len(s) == 0:
	case s[0] == ' ' && isSeconds(s[1:]):
		r.Duration = readDuration(s[1:], seconds)
	case s[0] != ' ' || !isNumber(s[1:]):
		return false
	}
	if len(forwarded) > 1 {
		r.ForwardedFor = forwarded
	}
	r.Referrer, r.UserAgent, r.Parts = referrer, agent, parts
	return true
}

// opensAddress is the quickest test that tells an address from a duration or a user agent.
func opensAddress(s []byte) bool {
	return len(s) > len("9999.999") && isDigit(s[0]) && (s[1] == '.' || s[2] == '.' || s[3] == '.' || s[4] == ':')
}

func opensQuote(s []byte) bool { return len(s) >= 2 && s[0] == ' ' && s[1] == '"' }

// A tailField is a quoted value after the size.
type tailField struct {
	value []byte
	look  look
}

// maxTailFields is as far as the referrer and the user agent are looked for.
const maxTailFields = 12

// setTail reads what follows the size. People add fields there and change their
// order, so a value's look counts for more than its place.
func (p *Parser) setTail(s []byte, plain bool, r *Record) error {
	if p.setTraefikTail(s, r) {
		return nil
	}
	inPlace := opensQuote(s)
	fields := make([]tailField, 0, maxTailFields)
	var forwarded []byte
	for s = skipBlanks(s); len(s) > 0; s = skipBlanks(s) {
		var key, value []byte
		var quoted bool
		key, value, s, quoted = p.cutTailField(s, plain)
		switch {
		case !quoted && bytes.IndexByte(value, '\r') >= 0:
			return errBareCR
		case quoted && s == nil && key == nil && (inPlace && len(fields) < 3 || len(fields) < 2):
			return errCut
		case quoted && len(s) > 0 && s[0] != ' ' && isTorn(value),
			!quoted && opensStamp(value) && opensRequest(s):
			return errTorn
		}
		look := lookOf(value)
		if key != nil {
			look = keyedLook(key, look)
		}
		switch look {
		case secondsLook: // an upstream's times are parts of the request's own
			r.Duration = max(r.Duration, readDuration(value, seconds))
		case mediaTypeLook:
			r.offerContentType(value)
		case addressLook:
			if forwarded == nil && (key != nil || isPublicAddress(value)) {
				forwarded = value
			}
		}
		if quoted && key == nil && len(fields) < maxTailFields {
			fields = append(fields, tailField{given(value), look})
		}
	}
	if inPlace && len(fields) == 1 && fields[0].look != agentLook {
		return errCut
	}
	if forwarded != nil {
		r.ForwardedFor = forwarded
	}
	r.setHeaders(fields, inPlace)
	return nil
}

// cutTailField returns the next of: word, "quoted text", key=word and
// key="quoted text". The rest is nil if a quote is left open.
func (p *Parser) cutTailField(s []byte, plain bool) (key, value, rest []byte, quoted bool) {
	name := 0
	for name < len(s) && (isLetter(s[name]) || s[name] == '_' || s[name] == '-') {
		name++
	}
	if name > 0 && name+1 < len(s) && s[name] == '=' {
		key, s = s[:name], s[name+1:]
	}
	if s[0] == '"' {
		value, rest = p.quoted(s[1:], plain)
		return key, value, rest, true
	}
	end := 0
	for end < len(s) && s[end] != '\t' && (s[end] != ' ' || end > 0 && s[end-1] == ',' && !opensQuote(s[end:])) {
		end++
	}
	return key, s[:end], s[end:], false
}

// keyedLook keeps a look only if the key agrees: urt=0.004 is not the request's time.
func keyedLook(key []byte, l look) look {
	if l == mediaTypeLook ||
		l == secondsLook && listedMeaning(key).role == durationRole ||
		l == addressLook && listedMeaning(key).role == forwardedRole {
		return l
	}
	return otherLook
}

// opensStamp and opensRequest find the two halves of `[time zone] "GET `, which only a second line has.
func opensStamp(word []byte) bool {
	return len(word) == len("[02/Jan/2027:13:25:14") && word[0] == '[' && word[3] == '/'
}

func opensRequest(s []byte) bool {
	const zone = len(" +0000]")
	return len(s) > zone && opensQuote(s[zone:]) && methodLength(s[zone+2:]) >= len("GET")
}

// setHeaders picks the referrer, the user agent and X-Forwarded-For from the
// quoted fields. They are in place if they follow the size at once.
func (r *Record) setHeaders(fields []tailField, inPlace bool) {
	if len(fields) > 1 && fields[1].look == urlLook && isHomePage(fields) {
		fields[1].look = otherLook
	}
	agent := findAgent(fields, inPlace)
	if agent < 0 {
		return
	}
	r.Parts = uint8(min(max(len(fields), 2), 3))
	if look := fields[agent].look; look == agentLook || look == otherLook {
		r.UserAgent = fields[agent].value
	}
	if agent == 1 && fields[0].look == otherLook {
		r.Referrer = fields[0].value
	}
	for _, field := range fields[:min(max(agent+1, 2), len(fields))] {
		switch {
		case field.look == urlLook && lookOf(r.Referrer) != urlLook:
			r.Referrer = field.value
		case field.look == addressLook:
			r.ForwardedFor = field.value
		}
	}
	if agent+1 < len(fields) {
		if next := fields[agent+1]; next.look == addressLook || next.look == otherLook && opensAddress(next.value) {
			r.ForwardedFor = next.value
		}
	}
}

// isHomePage reports whether a URL in the user agent's place is the user
// agent after all: some robots give their home page, alone or before their name.
func isHomePage(fields []tailField) bool {
	url := fields[1].value
	if bytes.IndexByte(url, '?') >= 0 || fields[0].look == addressLook || fields[0].look == agentLook {
		return false
	}
	return len(fields) == 2 || bytes.IndexByte(url, ' ') >= 0
}

// findAgent returns the user agent's place, or -1 if the fields are not the usual headers.
func findAgent(fields []tailField, inPlace bool) int {
	if len(fields) > 1 && fields[1].look == agentLook {
		return 1
	}
	if i := slices.IndexFunc(fields, func(f tailField) bool { return f.look == agentLook }); i >= 0 {
		return i
	}
	if len(fields) < 2 || !inPlace && fields[0].look != blankLook && fields[0].look != urlLook {
		return -1
	}
	// Each field of another kind has pushed it one place on.
	for i := 1; i < len(fields); i++ {
		if fields[i].look == otherLook || fields[i].look == blankLook {
			return i
		}
	}
	return 1
}

// setTraefikTail reads the line of Traefik, which escapes nothing and stamps a request's start:
//
//	"referrer" "agent" count "router" "server" 12ms
func (p *Parser) setTraefikTail(s []byte, r *Record) bool {
	if !bytes.HasSuffix(s, []byte("ms")) || !opensQuote(s) {
		return false
	}
	referrer, s := cutByte(s[2:], '"')
	match := traefikEnding.FindSubmatchIndex(s)
	if match == nil || match[0] < 2 || !opensQuote(s) || isTorn(s[2:match[0]]) {
		return false
	}
	r.Referrer, r.UserAgent, r.Parts = given(referrer), given(s[2:match[0]]), 2
	r.Duration, r.TimeIsStart = readDuration(s[match[2]:match[3]], milliseconds), true
	return true
}

var traefikEnding = regexp.MustCompile(`" \d+ (?:"[^"]*"|-) (?:"[^"]*"|-) (\d+)ms$`)

func skipBlanks(s []byte) []byte { return s[skipSpace(s, 0):] }
