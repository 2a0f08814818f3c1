package logformat

import (
	"bytes"
	"strings"
)

// A role is what a named field means.
type role uint8

const (
	ignored role = iota
	timeRole
	dateRole
	clientRole
	forwardedRole
	hostRole
	methodRole
	requestRole // the whole request line
	targetRole
	queryRole
	statusRole
	bytesRole
	referrerRole
	agentRole
	loggerRole // which part of Caddy wrote the line
	edgeRole   // only CloudFront has it
	iisRole    // only IIS has it
	cmcdRole   // the first of four
	roleCount  = cmcdRole + 4
)

// names lists, best first, what JSON logs, W3C headers and nginx's variables call each role.
var names = [roleCount]string{
	timeRole:      "msec StartUTC ts timestamp(ms) time_iso8601 @timestamp timestamp time_local time datetime start_time StartLocal",
	dateRole:      "date",
	clientRole:    "client_ip ClientHost remote_addr remote_ip remote_address c-ip ClientAddr client_addr client ip remote remote_host",
	forwardedRole: "http_x_forwarded_for x_forwarded_for request_X-Forwarded-For cs(X-Forwarded-For) forwarded_for xff proxy_add_x_forwarded_for http_cf_connecting_ip cf_connecting_ip request_Cf-Connecting-Ip http_x_real_ip x_real_ip request_X-Real-Ip",
	hostRole:      "x-host-header http_host RequestHost cs-host cs(Host) vhost host server_name",
	methodRole:    "request_method method cs-method http_method verb",
	requestRole:   "request request_line",
	targetRole:    "request_uri RequestPath cs-uri-stem cs-uri uri url request_url path document_uri",
	queryRole:     "args query_string cs-uri-query query request_query",
	statusRole:    "status DownstreamStatus sc-status status_code response_status response_code http_status response",
	bytesRole:     "body_bytes_sent DownstreamContentSize size sc-bytes body_bytes bytes_sent bytes response_size",
	referrerRole:  "http_referer http_referrer referer referrer request_Referer cs(Referer) cs(Referrer)",
	agentRole:     "http_user_agent user_agent request_User-Agent cs(User-Agent) agent ua",
	loggerRole:    "logger",
	edgeRole:      "x-edge-location x-edge-request-id x-edge-result-type",
	iisRole:       "sc-win32-status sc-substatus s-sitename",
	cmcdRole:      "Cmcd-Object http_cmcd_object request_Cmcd-Object",
	cmcdRole + 1:  "Cmcd-Request http_cmcd_request request_Cmcd-Request",
	cmcdRole + 2:  "Cmcd-Session http_cmcd_session request_Cmcd-Session",
	cmcdRole + 3:  "Cmcd-Status http_cmcd_status request_Cmcd-Status",
}

// A meaning is a role, and how well a name fits it. The higher rank wins.
type meaning struct {
	role role
	rank uint8
}

// asHeader drops a meaning that a request header cannot have. A client chooses
// its headers' names, and must not set its own status or address with one.
func (m meaning) asHeader() meaning {
	if m.role == forwardedRole || m.role == referrerRole || m.role == agentRole || m.role >= cmcdRole {
		return m
	}
	return meaning{}
}

var meanings = func() map[string]meaning {
	m := map[string]meaning{}
	for r, list := range names {
		for i, name := range strings.Fields(list) {
			m[string(appendFolded(nil, []byte(name)))] = meaning{role(r), uint8(255 - i)}
		}
	}
	return m
}()

// meaningOf looks a name up, whether it is spelt userAgent, user_agent or User-Agent.
func meaningOf(name []byte) meaning {
	var folded [32]byte
	if len(name) > len(folded) {
		return meaning{}
	}
	return meanings[string(appendFolded(folded[:0], name))]
}

func appendFolded(dst, name []byte) []byte {
	for _, c := range name {
		if c != '_' && c != '-' {
			dst = append(dst, c|0x20)
		}
	}
	return dst
}

// fields gathers the named values of one line.
type fields struct {
	values [roleCount][]byte
	ranks  [roleCount]uint8 // 0 while a value is left over from an earlier line
	named  [roleCount]bool
}

func (f *fields) reset() { f.ranks, f.named = [roleCount]uint8{}, [roleCount]bool{} }

func (f *fields) set(m meaning, value []byte) {
	f.named[m.role] = true
	if m.rank > f.ranks[m.role] && len(given(value)) > 0 {
		f.values[m.role], f.ranks[m.role] = value, m.rank
	}
}

func (f *fields) get(r role) []byte {
	if f.ranks[r] == 0 {
		return nil
	}
	return f.values[r]
}

// assemble makes a record of the fields gathered.
func (p *Parser) assemble(r *Record) error {
	f := &p.fields
	switch {
	case !f.named[requestRole] && !f.named[targetRole]:
		return errTarget
	case !f.named[clientRole] && !f.named[forwardedRole]:
		return errClient
	}
	var ok bool
	if r.Time, ok = p.fieldTime(); !ok {
		return errTime
	}
	status, ok := wholeNumber(f.get(statusRole))
	if !ok || status > 999 {
		return errStatus
	}
	r.Status, r.Bytes = uint16(status), -1
	if size := f.get(bytesRole); size != nil {
		if r.Bytes, ok = wholeNumber(size); !ok {
			return errSize
		}
	}
	r.Client, r.ForwardedFor, r.Host = f.get(clientRole), f.get(forwardedRole), f.get(hostRole)
	r.Referrer, r.UserAgent, r.Query = f.get(referrerRole), f.get(agentRole), f.get(queryRole)
	start := len(p.scratch)
	for header := cmcdRole; header < roleCount; header++ {
		if f.ranks[header] != 0 {
			p.scratch = append(append(p.scratch, f.values[header]...), ',')
			r.CMCD = p.scratch[start:]
		}
	}
	err := p.fieldRequest(r)
	p.undoEncoding(r)
	return err
}

func (p *Parser) fieldTime() (int64, bool) {
	date, clock := p.fields.get(dateRole), p.fields.get(timeRole)
	switch {
	case clock == nil:
		clock = date
	case len(clock) > 2 && clock[2] == ':': // the W3C format gives the two apart, in UTC
		start := len(p.scratch)
		p.scratch = append(append(append(append(p.scratch, date...), 'T'), clock...), 'Z')
		clock = p.scratch[start:]
	}
	return p.clock.read(clock)
}

// fieldRequest prefers the request line, since nginx's $uri is what rewriting left.
func (p *Parser) fieldRequest(r *Record) error {
	f := &p.fields
	request := f.get(requestRole)
	if r.setRequest(request) == nil {
		return nil
	}
	r.Method, r.Target = f.get(methodRole), f.get(targetRole)
	if bytes.HasPrefix(request, []byte("/")) {
		r.Target = request
	}
	if !f.named[methodRole] {
		r.Method = assumedMethod
	}
	if len(r.Method) == 0 || len(r.Target) == 0 {
		return ErrJunk
	}
	return nil
}

var assumedMethod = []byte("GET")

// undoEncoding restores what IIS and CloudFront change to keep spaces out of a value.
func (p *Parser) undoEncoding(r *Record) {
	switch {
	case p.fields.named[edgeRole]:
		r.Target, r.Query, r.ForwardedFor = p.decoded(r.Target, '%'), p.decoded(r.Query, '%'), p.decoded(r.ForwardedFor, '%')
		// Older logs encode this header twice.
		r.UserAgent = p.decoded(p.decoded(r.UserAgent, '%'), '%')
	case p.fields.named[iisRole]:
		// IIS logs the decoded path, and by default refuses one with a real plus.
		r.Target = p.replaced(p.replaced(r.Target, '%', "%25"), '+', "%20")
		r.UserAgent, r.ForwardedFor = p.replaced(r.UserAgent, '+', " "), p.replaced(r.ForwardedFor, '+', " ")
	}
}
