package logformat

import "bytes"

// fields gathers the named values of one line.
type fields struct {
	values   [roleCount][]byte
	meanings [roleCount]meaning // of rank 0 while a value is left over from an earlier line
	named    uint32             // a bit for each role that the line names, with or without a value
	product  product
}

func (f *fields) reset() { f.meanings, f.named, f.product = [roleCount]meaning{}, 0, anyProduct }

func (f *fields) set(m *meaning, value []byte) {
	f.named |= 1 << (m.role % 32)
	f.product = max(f.product, m.product)
	if m.rank > f.meanings[m.role].rank && len(given(value)) > 0 {
		f.values[m.role], f.meanings[m.role] = value, *m
	}
}

func (f *fields) get(r role) []byte {
	if !f.has(r) {
		return nil
	}
	return f.values[r]
}

func (f *fields) has(r role) bool { return f.meanings[r].rank != 0 }

func (f *fields) names(r role) bool { return f.named&(1<<r) != 0 }

// assemble makes a record of the fields gathered.
func (p *Parser) assemble(r *Record) error {
	f := &p.fields
	switch {
	case !f.names(requestRole) && !f.names(targetRole):
		return errTarget
	case !f.names(clientRole) && !f.names(forwardedRole):
		return errClient
	case !p.setTimes(r):
		return errTime
	}
	junk := p.setFieldRequest(r)
	status, ok := wholeNumber(f.get(statusRole))
	if !ok || status > 999 {
		if junk != nil && f.names(statusRole) && !f.has(statusRole) {
			return junk
		}
		return errStatus
	}
	r.Status = uint16(status)
	if r.Bytes, ok = wholeNumber(f.get(bytesRole)); !ok {
		if f.meanings[bytesRole].rank >= lowestListedRank {
			return errSize
		}
		r.Bytes = -1
	}
	r.Client, r.ForwardedFor, r.Host = f.get(clientRole), f.get(forwardedRole), f.get(hostRole)
	r.Referrer, r.UserAgent, r.Query = f.get(referrerRole), f.get(agentRole), f.get(queryRole)
	r.User, r.ContentType = f.get(userRole), f.get(typeRole)
	if f.has(eitherTypeRole) {
		r.offerContentType(f.get(eitherTypeRole))
	}
	if f.named>>cmcdRole != 0 {
		r.CMCD = p.joinedCMCD()
	}
	if junk == nil && f.product != anyProduct {
		p.undoEncoding(r)
	}
	return junk
}

// offerContentType takes a content type that the log gives to neither side.
// It is the response's if the request has no body.
func (r *Record) offerContentType(value []byte) {
	if len(r.ContentType) == 0 && (string(r.Method) == "GET" || string(r.Method) == "HEAD") {
		r.ContentType = value
	}
}

func (p *Parser) joinedCMCD() []byte {
	start := len(p.scratch)
	for header := cmcdRole; header < roleCount; header++ {
		if p.fields.has(header) {
			p.scratch = append(append(p.scratch, p.fields.get(header)...), ',')
		}
	}
	return p.scratch[start:]
}

// setTimes fills in the time and the duration, and reports whether there is a time.
func (p *Parser) setTimes(r *Record) (ok bool) {
	f, traits := &p.fields, &products[p.fields.product]
	clock := &p.clock
	if traits.utc {
		clock = &p.utcClock
	}
	if f.has(durationRole) {
		in := f.meanings[durationRole].unit
		if in <= secondsIfFraction && traits.unit != unknownUnit {
			in = traits.unit
		}
		r.Duration = readDuration(f.get(durationRole), in)
	}
	if f.has(startRole) {
		if r.Time, ok = clock.read(f.get(startRole)); ok {
			end, ended := clock.read(f.get(endRole))
			if ended && r.Duration == unknownDuration && end >= r.Time && end-r.Time <= maxDuration {
				r.Duration = end - r.Time
			}
			r.TimeIsStart = true
			return true
		}
	}
	if r.Time, ok = clock.read(p.fieldTime()); ok {
		r.TimeIsStart = traits.timeIsStart
		return true
	}
	for _, other := range [...]role{dateRole, endRole} {
		if r.Time, ok = clock.read(f.get(other)); ok {
			return true
		}
	}
	// To some, the "request time" is when the request came.
	r.Time, ok = clock.read(f.get(durationRole))
	r.TimeIsStart = true
	return ok
}

func (p *Parser) fieldTime() []byte {
	date, clock := p.fields.get(dateRole), p.fields.get(timeRole)
	if len(clock) <= 2 || clock[2] != ':' {
		return clock
	}
	// The W3C format gives the two apart, in UTC. Wowza adds the name of its local zone.
	zone := []byte("Z")
	if name := p.fields.get(zoneRole); name != nil && !isUTC(string(name)) {
		zone = nil
	}
	return p.joined(date, []byte("T"), clock, zone)
}

// setFieldRequest prefers the request line, since nginx's $uri is what rewriting left.
func (p *Parser) setFieldRequest(r *Record) error {
	f := &p.fields
	request := f.get(requestRole)
	if request != nil && r.setRequest(request) == nil {
		return nil
	}
	r.Method, r.Target = f.get(methodRole), f.get(targetRole)
	if bytes.HasPrefix(request, []byte("/")) {
		r.Target = request
	}
	if !f.names(methodRole) {
		r.Method = assumedMethod
		if len(request) > 0 && methodLength(request) == len(request) {
			r.Method = request // as Fastly and Varnish use the word
		}
	}
	if len(r.Method) == 0 || len(r.Target) == 0 {
		return ErrJunk
	}
	return nil
}

var assumedMethod = []byte("GET")
