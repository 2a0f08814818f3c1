package edge

import (
	"bytes"
	"hash/maphash"
	"net/netip"

	"github.com/dchest/siphash"

	"github.com/viewtally/viewtally/agent/logformat"
)

// What is hashed opens with 16 bytes: an address, or one of these. They cannot
// be taken for one, since IPv4 opens with zeros and masked IPv6 ends in them.
var (
	messageDomain = bytes.Repeat([]byte{0xFF}, 16)
	nameDomain    = bytes.Repeat([]byte{0xFE}, 16)
	secretDomain  = bytes.Repeat([]byte{0xFD}, 16)
)

// MessageViewer returns the viewer that an application calls id.
func (e *Edge) MessageViewer(id []byte) uint64 {
	return siphash.Hash(e.k0, e.k1, append(append(make([]byte, 0, 128), messageDomain...), id...))
}

// An origin is what sort of client made a request, as far as the hints care.
type origin uint8

const (
	public origin = iota
	local
	fromCloudflare
)

// A viewer is what the edge works out from a client and a user agent.
type viewer struct {
	id      uint64
	address uint32 // tells one local address from another, within this process
	country [2]byte
	origin  origin
	plain   bool // the user agent needs no scrubbing
}

// viewerSlots holds the people who watch at one time on a busy server.
const viewerSlots = 1 << 13

// A viewerCache saves hashing a viewer again for each segment. Its keys are
// 128 bits under a secret seed, so two viewers never share one in practice.
type viewerCache [viewerSlots]struct {
	key    [2]uint64
	viewer viewer
}

var seed, forwardedSeed = maphash.MakeSeed(), maphash.MakeSeed()

// loggedViewer also returns the hash of the user agent.
func (r *Reader) loggedViewer(record *logformat.Record) (*viewer, uint64) {
	key := [2]uint64{maphash.Bytes(seed, record.Client), maphash.Bytes(seed, record.UserAgent)}
	if len(record.ForwardedFor) > 0 {
		key[0] ^= maphash.Bytes(forwardedSeed, record.ForwardedFor)
	}
	if r.viewers == nil {
		r.viewers = new(viewerCache)
	}
	slot := &r.viewers[(key[0]^key[1])%viewerSlots]
	if slot.key != key {
		slot.key, slot.viewer = key, r.resolve(record)
		slot.viewer.plain = bytes.Equal(r.userAgents.scrub(record.UserAgent, key[1]), record.UserAgent)
	}
	return &slot.viewer, key[1]
}

// linesPerRefresh is how many lines are kept between looks at the --geoip file.
const linesPerRefresh = 4096

// refreshCountries forgets the cached viewers if the --geoip file has changed.
func (r *Reader) refreshCountries() {
	if version := r.edge.countries.refresh(); version != r.countriesVersion {
		r.viewers, r.countriesVersion = nil, version
	}
}

// loggedClient returns who made a request: an address or, if that is what was logged, a name.
func (e *Edge) loggedClient(record *logformat.Record) (address netip.Addr, name []byte) {
	// Some servers log X-Forwarded-For in place of the client.
	earlier, name := cutLastHop(record.Client)
	peer := parseAddress(name)
	if !peer.IsValid() {
		switch {
		case string(name) == "localhost":
			peer = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		case len(name) > 0 && string(name) != "-" && !bytes.HasPrefix(name, []byte("unix")):
			return netip.Addr{}, name
		}
	}
	if len(earlier) == 0 {
		earlier = record.ForwardedFor
	}
	return e.Client(peer, earlier), nil
}

// client returns the address that made the current request, or the zero one.
func (r *Reader) client() netip.Addr {
	address, _ := r.edge.loggedClient(&r.record)
	return address
}

func (r *Reader) resolve(record *logformat.Record) viewer {
	address, name := r.edge.loggedClient(record)
	if name == nil {
		return r.viewerAt(address, record.UserAgent)
	}
	r.hashed = append(appendLower(append(r.hashed[:0], nameDomain...), name), 0)
	return viewer{id: r.hash(record.UserAgent)}
}

func (r *Reader) viewerAt(client netip.Addr, userAgent []byte) (v viewer) {
	address := client.As16()
	if isLocal(client) {
		v.origin, v.address = local, uint32(maphash.Bytes(seed, address[:]))
	} else if isCloudflare(client) {
		v.origin = fromCloudflare
	}
	if client.Is6() {
		clear(address[8:]) // a device changes the low half as it pleases
	}
	r.hashed = append(r.hashed[:0], address[:]...)
	v.id = r.hash(userAgent)
	if r.edge.countries != nil && client.IsValid() {
		v.country = r.edge.countries.lookUp(client)
	}
	return v
}

func (r *Reader) hash(userAgent []byte) uint64 {
	r.hashed = append(r.hashed, userAgent...)
	return siphash.Hash(r.edge.k0, r.edge.k1, r.hashed)
}
