package edge

import (
	"bytes"
	"fmt"
)

const maxHost = 253

// someAddress stands for a referrer that is an IP address, which may be the viewer's own.
var someAddress = []byte("ip-address")

// splitTarget parts a request's target. It gives no path for "*" or junk.
func splitTarget(target []byte) (authority, path, query []byte) {
	if i := bytes.IndexByte(target, '#'); i >= 0 {
		target = target[:i]
	}
	if i := bytes.IndexByte(target, '?'); i >= 0 {
		target, query = target[:i], target[i+1:]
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

// A hostCache remembers the last host read, which is most often the next one too.
type hostCache struct{ authority, host []byte }

// read returns the host that s opens with, in lower case and without user or
// port. It returns someAddress for an IP address, and nothing for what is no host.
func (c *hostCache) read(s []byte) []byte {
	if n := len(c.authority); !bytes.HasPrefix(s, c.authority) || n < len(s) && s[n] != '/' || n == 0 {
		end := 0
		for end < len(s) && s[end] != '/' && s[end] != '?' && s[end] != '#' {
			end++
		}
		c.authority, c.host = append(c.authority[:0], s[:end]...), appendHost(c.host[:0], s[:end])
	}
	return c.host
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
	// No top-level domain opens with a digit.
	if last := host[bytes.LastIndexByte(host, '.')+1:]; len(last) > 0 && last[0]-'0' <= 9 {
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
	host := new(hostCache).read(name)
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
