package edge

import (
	"bytes"
	"fmt"
	"unsafe"

	"github.com/viewtally/viewtally/internal/short"
)

const maxHost = 253

// someAddress stands for an IP address in a referrer or a user agent, which may be the viewer's own.
var someAddress = []byte("ip-address")

// view reads bytes as a string, until they change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// splitTarget parts a request's target. It gives no path for "*" or junk.
func splitTarget(target []byte) (authority, path, query []byte) {
	if i := short.IndexEither(target, '?', '#'); i >= 0 {
		if target, query = target[:i], target[i:]; query[0] == '?' {
			query = query[1:]
		}
		if i := bytes.IndexByte(query, '#'); i >= 0 {
			query = query[:i]
		}
	}
	if len(target) > 0 && target[0] == '/' {
		return nil, target, query
	}
	if target = afterScheme(target); target == nil {
		return nil, nil, nil
	}
	if i := bytes.IndexByte(target, '/'); i >= 0 {
		return target[:i], target[i:], query
	}
	return target, []byte("/"), query
}

// afterScheme returns what follows a URL's "://", or nil.
func afterScheme(url []byte) []byte {
	if bytes.HasPrefix(url, []byte("https://")) {
		return url[len("https://"):]
	}
	scheme, rest, _ := bytes.Cut(url, []byte("://"))
	if bytes.ContainsAny(scheme, "/?#") {
		return nil
	}
	return rest
}

// What most host names are made of. The weights add up to the number of digits, in the upper bits.
const (
	plainByte = 1
	digitByte = 1 << 20
)

var hostBytes = func() (weights [256]uint32) {
	for _, c := range "abcdefghijklmnopqrstuvwxyz.-" {
		weights[c] = plainByte
	}
	for _, c := range "0123456789" {
		weights[c] = digitByte
	}
	return weights
}()

// readPublicHost is readHost, but also returns someAddress for a name that spells one out.
func readPublicHost(s []byte, scratch *[]byte) []byte {
	// One pass settles the usual name, which is plain and has too few digits for an address.
	const fewestDigits = 3
	end, sum := 0, uint32(0)
	for ; end < len(s) && hostBytes[s[end]] != 0; end++ {
		sum += hostBytes[s[end]]
	}
	host := s[:end]
	if end == 0 || end > maxHost || s[end-1] < 'a' || end < len(s) && s[end] != '/' {
		host = readHost(s, scratch)
	} else if sum < fewestDigits*digitByte {
		return host
	}
	if len(host) > 0 && embedsAddress(host) {
		return someAddress
	}
	return host
}

// readHost returns the host that s opens with, in lower case and without user
// or port, in scratch. It returns someAddress for an IP address, and nothing
// for what is no host.
func readHost(s []byte, scratch *[]byte) []byte {
	end := 0
	for end < len(s) && s[end] != '/' && s[end] != '?' && s[end] != '#' {
		end++
	}
	*scratch = appendHost((*scratch)[:0], s[:end])
	return *scratch
}

func appendHost(dst, authority []byte) []byte {
	host := authority[bytes.LastIndexByte(authority, '@')+1:]
	if bytes.HasPrefix(host, []byte("[")) || bytes.Count(host, []byte(":")) > 1 {
		return append(dst, someAddress...)
	}
	host, _, _ = bytes.Cut(host, []byte(":"))
	host = bytes.TrimSuffix(host, []byte("."))
	if len(host) == 0 || len(host) > maxHost || string(host) == "_" { // nginx's catch-all name
		return dst
	}
	if len(bytes.Trim(host, "0123456789.")) == 0 {
		return append(dst, someAddress...)
	}
	for _, c := range host {
		if (c|0x20)-'a' > 'z'-'a' && c-'0' > 9 && c != '.' && c != '-' && c != '_' && c < 0x80 {
			return dst
		}
	}
	return appendLower(dst, host)
}

func appendLower(dst, s []byte) []byte {
	for _, c := range s {
		if c-'A' <= 'Z'-'A' {
			c |= 0x20
		}
		dst = append(dst, c)
	}
	return dst
}

func parseHostOption(option string) ([]byte, error) {
	name := []byte(option)
	if rest := afterScheme(name); rest != nil {
		name = rest
	}
	host := readHost(name, new([]byte))
	if option != "" && (len(host) == 0 || bytes.Equal(host, someAddress)) {
		return nil, fmt.Errorf("--host: %q is not a host name such as videos.example.com", option)
	}
	return host, nil
}

// parameter returns a query's first name=value pair with a given name, or nil.
func parameter(query []byte, name string) []byte {
	for len(query) > len(name) {
		var pair []byte
		pair, query, _ = bytes.Cut(query, []byte("&"))
		if len(pair) > len(name) && pair[len(name)] == '=' && string(pair[:len(name)]) == name {
			return pair
		}
	}
	return nil
}
