// Package edge turns log lines into events, and decides what may leave a server.
//
// No client address, user name, signature or query string gets past it, in an
// event, a reader's state or a warning: only keyed hashes, a country, CMCD, and
// the parameters that the operator names.
package edge

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"net/netip"
	"slices"

	"github.com/viewtally/viewtally/agent/logformat"
)

const keySize = 16

// Options are the operator's settings, named like the flags that set them.
type Options struct {
	Format     string   // a name or an nginx log_format; empty to recognise each line
	Viewer     string   // the field that identifies a viewer
	Keep       []string // patterns of paths that are media despite their extension
	Drop       []string // patterns of paths to leave out
	Redact     []string // patterns of secrets within a path
	KeepParams []string // query parameters that name the video
	TrustProxy []string // addresses and CIDR ranges, besides private ones and Cloudflare's
	Host       string   // for lines that name none
	GeoIP      string   // path of a MaxMind DB file
}

// An Edge holds what all readers share. It is safe for concurrent use.
type Edge struct {
	format      logformat.Format
	viewerField string
	filters     filters
	host        []byte
	proxies     []netip.Prefix
	countries   *countryDatabase // nil without --geoip
	key         []byte
	k0, k1      uint64
	secretKey   [2]uint64 // for stand-ins
	selection   uint64
}

// New checks the options and returns their Edge. Without a viewer key it draws
// a random one, which suits figures that are never stored. Stand-ins then have
// a fixed key, so that a report gives a video the same id each time.
func New(options Options, viewerKey []byte) (*Edge, error) {
	isStored := len(viewerKey) > 0
	if !isStored {
		viewerKey = make([]byte, keySize)
		rand.Read(viewerKey)
	}
	if len(viewerKey) != keySize {
		return nil, fmt.Errorf("the viewer key has %d bytes, not %d; make a new invite", len(viewerKey), keySize)
	}
	e := &Edge{
		key: slices.Clone(viewerKey),
		k0:  binary.LittleEndian.Uint64(viewerKey),
		k1:  binary.LittleEndian.Uint64(viewerKey[8:]),

		viewerField: options.Viewer,
		selection:   selectionOf(options),
	}
	if isStored {
		e.secretKey = [2]uint64{e.k0, e.k1}
	}
	var err error
	if e.format, err = logformat.Compile(options.Format); err != nil {
		return nil, fmt.Errorf("--format: %w", err)
	}
	if e.format, err = e.format.WithViewer(options.Viewer); err != nil {
		return nil, fmt.Errorf("--viewer: %w", err)
	}
	if e.filters, err = compileFilters(options); err != nil {
		return nil, err
	}
	if e.proxies, err = parseProxies(options.TrustProxy); err != nil {
		return nil, err
	}
	if e.host, err = parseHostOption(options.Host); err != nil {
		return nil, err
	}
	if options.GeoIP != "" {
		if e.countries, err = openCountries(options.GeoIP); err != nil {
			return nil, fmt.Errorf("--geoip %s: %w; give a country or city database in .mmdb form", options.GeoIP, err)
		}
	}
	return e, nil
}

// Close releases the GeoIP database. No reader may be in use.
func (e *Edge) Close() error {
	if e.countries == nil {
		return nil
	}
	return e.countries.close()
}

// KeyedHash returns a hash under the viewer key, for naming content that holds addresses.
func (e *Edge) KeyedHash() hash.Hash { return hmac.New(sha256.New, e.key) }
