package edge

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// cloudflare holds the ranges at https://www.cloudflare.com/ips/, filed under
// their first byte because every new viewer is looked up.
var cloudflare = func() (ranges [256][]netip.Prefix) {
	for cidr := range strings.FieldsSeq(`
		173.245.48.0/20 103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 141.101.64.0/18
		108.162.192.0/18 190.93.240.0/20 188.114.96.0/20 197.234.240.0/22 198.41.128.0/17
		162.158.0.0/15 104.16.0.0/13 104.24.0.0/14 172.64.0.0/13 131.0.72.0/22
		2400:cb00::/32 2606:4700::/32 2803:f800::/32 2405:b500::/32 2405:8100::/32
		2a06:98c0::/29 2c0f:f248::/32`) {
		prefix := netip.MustParsePrefix(cidr)
		first := firstOctet(prefix.Addr())
		ranges[first] = append(ranges[first], prefix)
	}
	return ranges
}()

func firstOctet(address netip.Addr) byte {
	if address.Is4() {
		return address.As4()[0]
	}
	return address.As16()[0]
}

func isCloudflare(address netip.Addr) bool {
	return within(cloudflare[firstOctet(address)], address)
}

// sharedSpace is private in all but name: cloud load balancers and VPNs use it.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

func parseProxies(values []string) ([]netip.Prefix, error) {
	var proxies []netip.Prefix
	for _, word := range splitList(values) {
		prefix, err := netip.ParsePrefix(word)
		if address, notOne := netip.ParseAddr(word); notOne == nil {
			prefix, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--trust-proxy: %q is not an address or a range such as 203.0.113.0/24", word)
		}
		proxies = append(proxies, prefix)
	}
	return proxies, nil
}

// splitList lets one value hold several, as an environment variable must.
func splitList(values []string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(values, " "), ",", " "))
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// isLocal also holds for the zero address, which stands for a Unix socket.
func isLocal(address netip.Addr) bool {
	return !address.IsValid() || address.IsLoopback() || address.IsPrivate() ||
		address.IsLinkLocalUnicast() || sharedSpace.Contains(address)
}

func (e *Edge) trusts(address netip.Addr) bool {
	return isLocal(address) || within(e.proxies, address) || isCloudflare(address)
}

// Client returns who made a request that came from peer: the rightmost address
// of X-Forwarded-For that is not a trusted proxy, or the leftmost if all are.
// Whatever an untrusted address reports is ignored.
func (e *Edge) Client(peer netip.Addr, forwardedFor []byte) netip.Addr {
	client := peer.Unmap().WithZone("")
	for len(forwardedFor) > 0 && e.trusts(client) {
		var hop []byte
		forwardedFor, hop = cutLastHop(forwardedFor)
		if len(hop) == 0 {
			continue
		}
		address := parseAddress(hop)
		if !address.IsValid() {
			break
		}
		client = address
	}
	return client
}

func cutLastHop(list []byte) (earlier, last []byte) {
	comma := bytes.LastIndexByte(list, ',')
	return list[:max(comma, 0)], bytes.TrimSpace(list[comma+1:])
}

// parseAddress reads an address with or without a port, and returns the zero one for anything else.
func parseAddress(text []byte) netip.Addr {
	if len(text) > 0 && text[0] == '[' {
		text, _, _ = bytes.Cut(text[1:], []byte("]"))
	} else if bytes.Count(text, []byte(":")) == 1 {
		text, _, _ = bytes.Cut(text, []byte(":"))
	}
	text, _, _ = bytes.Cut(text, []byte("%"))
	// Without a zone, the address keeps no reference to the text.
	address, _ := netip.ParseAddr(view(text))
	return address.Unmap()
}
