package edge

import (
	"bytes"
	"encoding/hex"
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

func dashedIPv6Matches(s []byte) [][]byte {
	if bytes.Count(s, []byte("-")) < 7 && !bytes.Contains(s, []byte("--")) {
		return nil
	}
	return dashedIPv6Pattern.FindAll(s, -1)
}

// dashedAddresses yields what may be addresses with dashes or underscores for
// their dots or colons. Numbers that follow a year are a date and a time.
func dashedAddresses(s []byte) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		dashed := s
		if bytes.IndexByte(s, '_') >= 0 {
			dashed = bytes.ReplaceAll(s, []byte("_"), []byte("-"))
		}
		for at := 0; at < len(dashed); at++ {
			if !isDigit(dashed[at]) || at > 0 && isDigit(dashed[at-1]) {
				continue
			}
			q, ok := quadAt(dashed, at, '-')
			switch {
			case !ok:
			case endsInYear(dashed[:at]) && q.octets[0] <= 12 && q.octets[1] <= 31:
				at = q.end
			case !yield(netip.AddrFrom4(q.octets)):
				return
			}
		}
		for _, match := range dashedIPv6Matches(dashed) {
			address, err := netip.ParseAddr(strings.ReplaceAll(string(match), "-", ":"))
			if err == nil && !yield(address) {
				return
			}
		}
	}
}

// endsInYear reports whether a text ends as "2026-" does.
func endsInYear(s []byte) bool {
	year := s[max(len(s)-len("2026-"), 0):]
	return len(year) == len("2026-") && year[0] == '2' && year[1] == '0' && isDigit(year[2]) && isDigit(year[3])
}

func hasDashedAddress(s []byte) bool {
	for range dashedAddresses(s) {
		return true
	}
	return false
}

// hasLongNumber reports whether a host name in lower case has enough hex digits in a row to pack an address.
func hasLongNumber(host []byte) bool {
	const shortest = len("cb007106")
	run := 0
	for _, c := range host {
		run++
		if !isDigit(c) && (c < 'a' || c > 'f') {
			run = 0
		}
		if run == shortest {
			return true
		}
	}
	return false
}

// packsAddress reports whether a host name in lower case has the given address without separators, as internet
// providers write it: in hex or padded with zeros, forwards or backwards. Of an IPv6 address, the network is enough.
func packsAddress(host []byte, address netip.Addr) bool {
	var buffer [16]byte
	if !address.Is4() {
		octets := address.As16()
		return address.IsGlobalUnicast() && bytes.Contains(host, hex.AppendEncode(buffer[:0], octets[:8]))
	}
	a := address.As4()
	for _, octets := range [][4]byte{a, {a[3], a[2], a[1], a[0]}} {
		if bytes.Contains(host, hex.AppendEncode(buffer[:0], octets[:])) {
			return true
		}
		padded := buffer[:0]
		for _, octet := range octets {
			padded = append(padded, '0'+octet/100, '0'+octet/10%10, '0'+octet%10)
		}
		if bytes.Contains(host, padded) {
			return true
		}
	}
	return false
}

// wildcardDomains answer for any name with the address that it spells, in hex too.
var wildcardDomains = []string{".nip.io", ".sslip.io", ".xip.io", ".traefik.me", ".plex.direct"}

// embedsAddress reports whether a host name in lower case spells out an IP
// address, as those of home servers, clouds and internet providers do.
func embedsAddress(host []byte) bool {
	for _, separator := range []byte("-._") {
		if bytes.Count(host, []byte{separator}) >= 3 && hasQuad(host, separator) {
			return true
		}
	}
	if slices.ContainsFunc(dashedIPv6Matches(host), isIPv6) {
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
