package edge

import (
	"bytes"
	"regexp"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
)

// someEmail stands for an e-mail address. It has the shape of one, because that marks a robot's user agent.
const someEmail = "redacted@redacted.invalid"

var (
	emailPattern      = regexp.MustCompile(`[\w.+-]+(@|%40)[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}`)
	urlQueryPattern   = regexp.MustCompile(`(?i)(/[^\s"?]*?)(\?|%3F)[^\s")]+|\?[^\s")]*=[^\s")]*`)
	urlUserPattern    = regexp.MustCompile(`://[^\s"/]*@`)
	urlHostPattern    = regexp.MustCompile(`://[A-Za-z0-9.-]+`)
	credentialPattern = regexp.MustCompile(`\b(Bearer|^Basic) [\w.~+/=-]{6,}|eyJ[\w-]{8,}\.[\w-]*\.[\w-]*`)
	pairPattern       = regexp.MustCompile(`[\w.-]+=[^\s;")/]+`)
	cookiesPattern    = regexp.MustCompile(`^[\w.-]+=[^\s;]*(; ?[\w.-]+=[^\s;]*)*$`)
)

// scrub returns free text without the addresses, e-mail addresses, queries and
// credentials in it. It never changes s itself. Each search is guarded by a
// quicker one, so that an ordinary text meets no regular expression.
func scrub(s []byte) []byte {
	has := func(part string) bool { return bytes.Contains(s, []byte(part)) }
	if has("?") || has("%3") {
		s = urlQueryPattern.ReplaceAll(s, []byte("$1"))
	}
	if has("://") {
		s = urlUserPattern.ReplaceAll(s, []byte("://"))
		s = urlHostPattern.ReplaceAllFunc(s, hideHost)
	}
	if has("@") || has("%40") {
		s = emailPattern.ReplaceAll(s, []byte(someEmail))
	}
	if has("Bearer ") || has("Basic ") || has("eyJ") {
		s = credentialPattern.ReplaceAll(s, []byte(redacted))
	}
	if has("=") {
		s = hideValues(s)
	}
	if has("::") || bytes.Count(s, []byte(":")) >= 7 {
		s = ipv6Pattern.ReplaceAllFunc(s, hideIPv6)
	}
	return hideIPv4(s)
}

func hideHost(match []byte) []byte {
	if embedsAddress(bytes.ToLower(match)) {
		return append([]byte("://"), someAddress...)
	}
	return match
}

// hideValues hides the values of secret key=value pairs, or of all if the text is a list of cookies.
func hideValues(s []byte) []byte {
	cookies := cookiesPattern.Match(s)
	return pairPattern.ReplaceAllFunc(s, func(pair []byte) []byte {
		if !cookies && !media.IsSigned(string(pair)) {
			return pair
		}
		key, _, _ := bytes.Cut(pair, []byte("="))
		return []byte(string(key) + "=" + redacted)
	})
}

func hideIPv6(match []byte) []byte {
	if isIPv6(match) {
		return someAddress
	}
	return match
}

func hideIPv4(s []byte) []byte {
	var hidden []byte
	done := 0
	for q := range quads(s, '.') {
		if !isVersion(s, q) {
			hidden = append(append(hidden, s[done:q.start]...), someAddress...)
			done = q.end
		}
	}
	if hidden == nil {
		return s
	}
	return append(hidden, s[done:]...)
}

// isVersion tells a version from an address by what stands around it, and failing that by its numbers.
func isVersion(s []byte, q quad) bool {
	const smallNumber = 31
	before, after := s[:q.start], s[q.end:]
	follows := func(text string) bool { return bytes.HasSuffix(before, []byte(text)) }
	switch {
	case len(before) == 0, follows("//"), follows("="), follows(","), follows(", "), follows("ffff:"):
		return false
	case follows("/"), follows("rv:"), follows(" v"), follows("ersion "):
		return true
	case len(before) > 1 && follows(".") && isDigit(before[len(before)-2]),
		len(after) > 1 && after[0] == '.' && isDigit(after[1]):
		return true // It has five numbers or more.
	}
	return q.octets[3] == 0 || max(q.octets[0], q.octets[1]) <= smallNumber
}

// scrubUserAgent returns what may be stored of a user agent. A log whose fields
// are out of place may give an address, a cookie or the referrer as one.
func scrubUserAgent(userAgent []byte) []byte {
	if bytes.HasPrefix(userAgent, []byte("http")) && !bytes.Contains(userAgent, []byte(" ")) {
		if rest := afterScheme(userAgent); rest != nil {
			scheme := userAgent[:len(userAgent)-len(rest)]
			userAgent = append(bytes.Clone(scheme), readHost(rest)...)
		}
	}
	userAgent = scrub(userAgent)
	return userAgent[:min(len(userAgent), event.MaxText)]
}

// A memo saves scrubbing a text again. It knows the text by its hash under a secret seed.
type memo struct {
	hash     uint64
	scrubbed *[]byte // nil if the text needs no change
}

func (m *memo) set(hash uint64, text, scrubbed []byte) {
	*m = memo{hash: hash}
	if !bytes.Equal(scrubbed, text) {
		m.scrubbed = new(bytes.Clone(scrubbed))
	}
}

func (m *memo) result(text []byte) []byte {
	if m.scrubbed == nil {
		return text
	}
	return *m.scrubbed
}

type userAgentCache [1 << 10]memo

// scrub is scrubUserAgent, given the user agent's hash.
func (c *userAgentCache) scrub(userAgent []byte, hash uint64) []byte {
	slot := &c[hash%uint64(len(c))]
	if slot.hash != hash {
		slot.set(hash, userAgent, scrubUserAgent(userAgent))
	}
	return slot.result(userAgent)
}
