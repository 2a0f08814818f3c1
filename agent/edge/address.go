package edge

import (
	"bytes"
	"iter"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// A quad is four numbers up to 255 within a text: an IPv4 address, or a version.
type quad struct {
	start, end int
	octets     [4]byte
}

// quads yields each run of four such numbers with the separator between them.
// In a longer run it yields the first four that qualify.
func quads(s []byte, separator byte) iter.Seq[quad] {
	return func(yield func(quad) bool) {
		for at := 0; at < len(s); at++ {
			if !isDigit(s[at]) || at > 0 && isDigit(s[at-1]) {
				continue
			}
			q, ok := quadAt(s, at, separator)
			if !ok {
				continue
			}
			if !yield(q) {
				return
			}
			at = q.end
		}
	}
}

func quadAt(s []byte, start int, separator byte) (quad, bool) {
	q := quad{start: start, end: start}
	for i := range q.octets {
		if i > 0 {
			if q.end == len(s) || s[q.end] != separator {
				return q, false
			}
			q.end++
		}
		first, number := q.end, 0
		for q.end < len(s) && isDigit(s[q.end]) && q.end-first <= 3 {
			number = number*10 + int(s[q.end]-'0')
			q.end++
		}
		if q.end == first || q.end-first > 3 || number > 255 {
			return q, false
		}
		q.octets[i] = byte(number)
	}
	return q, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func hasQuad(s []byte, separator byte) bool {
	for range quads(s, separator) {
		return true
	}
	return false
}

// These find what may be an IPv6 address that a client can have: a global, a private or a link-local one.
var (
	ipv6Pattern       = regexp.MustCompile(`(?i)([23][0-9a-f]{3}|f[cd][0-9a-f]{2}|fe80)(:[0-9a-f]{0,4}){2,7}`)
	dashedIPv6Pattern = regexp.MustCompile(`([23][0-9a-f]{3}|f[cd][0-9a-f]{2}|fe80)(-[0-9a-f]{0,4}){2,7}`)
)

// isIPv6 checks a match of those patterns, which may have taken in a separator that follows the address.
func isIPv6(match []byte) bool {
	address := strings.ReplaceAll(string(match), "-", ":")
	_, err := netip.ParseAddr(address)
	if err != nil {
		_, err = netip.ParseAddr(strings.TrimSuffix(address, ":"))
	}
	return err == nil
}

// wildcardDomains answer for any name with the address that it spells, in hex too.
var wildcardDomains = []string{".nip.io", ".sslip.io", ".xip.io", ".traefik.me", ".plex.direct"}

// embedsAddress reports whether a host name in lower case spells out an IP
// address, as those of home servers, clouds and internet providers do.
func embedsAddress(host []byte) bool {
	dashes := bytes.Count(host, []byte("-"))
	if dashes >= 3 && hasQuad(host, '-') || bytes.Count(host, []byte(".")) >= 3 && hasQuad(host, '.') {
		return true
	}
	if (dashes >= 7 || bytes.Contains(host, []byte("--"))) && slices.ContainsFunc(dashedIPv6Pattern.FindAll(host, -1), isIPv6) {
		return true
	}
	return slices.ContainsFunc(wildcardDomains, func(domain string) bool { return strings.HasSuffix(view(host), domain) })
}

// holdsAddress reports whether a text has the given address in it.
func holdsAddress(s []byte, address netip.Addr) bool {
	if !address.Is4() {
		return address.IsValid() && bytes.Contains(s, []byte(address.String()))
	}
	for q := range quads(s, '.') {
		if q.octets == address.As4() {
			return true
		}
	}
	return false
}
