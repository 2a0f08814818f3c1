package logformat

import (
	"bytes"
	"strings"
)

// A product is a server or CDN whose fields mean more than their names say.
type product uint8

const (
	anyProduct product = iota
	journald
	akamai
	caddy
	cloudflare
	cloudFront
	envoy
	fastly
	googleCloud
	iis
	s3
	traefik
)

var products = [...]struct {
	signature   string // names that no other uses
	unit        unit   // of a duration whose name gives none
	utc         bool   // a time without a zone is in UTC
	timeIsStart bool
}{
	journald:    {signature: "__REALTIME_TIMESTAMP __CURSOR"},
	akamai:      {signature: "reqTimeSec"},
	caddy:       {unit: secondsIfFraction, utc: true}, // known by its logger
	cloudflare:  {signature: "EdgeStartTimestamp EdgeEndTimestamp", utc: true},
	cloudFront:  {signature: "x-edge-location x-edge-request-id x-edge-result-type"},
	envoy:       {signature: "response_flags", unit: milliseconds, timeIsStart: true},
	fastly:      {signature: "fastly_server fastly_is_edge time_elapsed", unit: microseconds, utc: true, timeIsStart: true},
	googleCloud: {signature: "insertId", timeIsStart: true},
	iis:         {signature: "sc-win32-status sc-substatus s-sitename", unit: milliseconds},
	s3:          {},
	traefik:     {signature: "DownstreamStatus StartUTC", unit: nanoseconds},
}

// signatures holds the products by the folded names that give them away.
var signatures = func() map[string]product {
	byName := map[string]product{}
	for p, traits := range products {
		for name := range strings.FieldsSeq(traits.signature) {
			byName[fold(name)] = product(p)
		}
	}
	return byName
}()

// undoEncoding restores what a product changes in the values that it logs.
func (p *Parser) undoEncoding(r *Record) {
	switch p.fields.product {
	case cloudFront:
		r.Target, r.Query = p.decoded(r.Target, '%'), p.decoded(r.Query, '%')
		r.ForwardedFor, r.ContentType = p.decoded(r.ForwardedFor, '%'), p.decoded(r.ContentType, '%')
		// Older logs encode this header twice.
		r.UserAgent = p.decoded(p.decoded(r.UserAgent, '%'), '%')
	case iis:
		// IIS logs the decoded path, and by default refuses one with a real plus.
		r.Target = p.replaced(p.replaced(r.Target, '%', "%25"), '+', "%20")
		r.UserAgent, r.ForwardedFor = p.replaced(r.UserAgent, '+', " "), p.replaced(r.ForwardedFor, '+', " ")
	case akamai:
		if !bytes.HasPrefix(r.Target, []byte("/")) {
			r.Target = p.joined([]byte("/"), r.Target)
		}
		// A space is either a plus or %20.
		if !bytes.Contains(r.UserAgent, []byte("%20")) && bytes.IndexByte(r.UserAgent, ' ') < 0 {
			r.UserAgent = p.replaced(r.UserAgent, '+', " ")
		}
		r.UserAgent, r.Referrer = p.decoded(r.UserAgent, '%'), p.decoded(r.Referrer, '%')
		r.ForwardedFor, r.ContentType = p.decoded(r.ForwardedFor, '%'), p.decoded(r.ContentType, '%')
	case s3:
		r.Bytes = max(r.Bytes, 0) // S3 writes "-" for none
		r.Target = p.withoutBucket(r.Target)
	}
}

// withoutBucket gives an object one path, whether a request names its bucket in the host or in the path.
func (p *Parser) withoutBucket(target []byte) []byte {
	folder := p.joined([]byte("/"), p.fields.get(bucketRole), []byte("/"))
	if !bytes.HasPrefix(target, folder) {
		return target
	}
	rest := target[len(folder)-1:]
	if bytes.HasPrefix(p.fields.get(objectRole), folder[1:]) && !bytes.HasPrefix(rest, folder) {
		return target // a folder that has the bucket's name
	}
	return rest
}
