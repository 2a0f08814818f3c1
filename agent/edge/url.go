package edge

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/viewtally/viewtally/internal/short"
)

const (
	maxHost          = 253
	longestAuthority = 1024 // with user and port
)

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

// A hostCache saves reading a host again. A log has few, so most lines cost one comparison.
type hostCache [1 << 8]struct {
	authority []byte // as logged, with any port
	host      []byte
	numbered  bool // whether the host may pack an address
}

// hostOf is readHost, but also returns someAddress for a name that spells one
// out, or that packs the client's. The result lasts until the next call.
func (c *hostCache) hostOf(s []byte, r *Reader) []byte {
	if len(s) == 0 {
		return nil
	}
	if slash := bytes.IndexByte(s, '/'); slash >= 0 {
		s = s[:slash]
	}
	hash := uint64(len(s))
	if len(s) >= 8 {
		high, low := bits.Mul64(binary.LittleEndian.Uint64(s), binary.LittleEndian.Uint64(s[len(s)-8:])+hash)
		hash = (high ^ low) >> 32
	} else if len(s) > 0 {
		hash += uint64(s[0]) << 3
	}
	slot := &c[hash%uint64(len(c))]
	if !bytes.Equal(s, slot.authority) {
		s = authorityOf(s)
		if len(s) > longestAuthority {
			return nil
		}
		slot.authority = append(slot.authority[:0], s...)
		slot.host = appendHost(slot.host[:0], slot.authority)
		if embedsAddress(slot.host) {
			slot.host = append(slot.host[:0], someAddress...)
		}
		slot.numbered = hasLongNumber(slot.host)
	}
	if slot.numbered && packsAddress(slot.host, r.client()) {
		return someAddress
	}
	return slot.host
}

// readHost returns the host that s opens with, in lower case and without user
// or port. It returns someAddress for an IP address, and nothing for what is no host.
func readHost(s []byte) []byte { return appendHost(nil, authorityOf(s)) }

func authorityOf(s []byte) []byte {
	for i, c := range s {
		if c == '/' || c == '?' || c == '#' {
			return s[:i]
		}
	}
	return s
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
	host := readHost(name)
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
