package logformat

import "strings"

// A role is what a named field means.
type role uint8

const (
	ignored role = iota
	timeRole
	dateRole
	zoneRole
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
	startRole
	endRole
	durationRole
	userRole
	viewerRole     // no name has it but the one that the operator gives
	typeRole       // the response's content type
	eitherTypeRole // a content type that may be the request's
	bucketRole     // of S3
	objectRole     // S3's key
	loggerRole     // which part of Caddy wrote the line
	messageRole    // a text that may itself be a line of a log
	cmcdRole       // the first of four
	roleCount      = cmcdRole + 4
)

// names lists, best first, what JSON logs, W3C headers and nginx's variables
// call each role. They win over the names that are understood by their words.
var names = [roleCount]string{
	ignored:   "realip_remote_addr", // the proxy, whatever its words say
	timeRole:  "msec ts timestamp(ms) time_iso8601 @timestamp timestamp time_local time datetime",
	dateRole:  "date",
	zoneRole:  "tz",
	startRole: "StartUTC start_time StartLocal reqTimeSec",
	endRole:   "end_time",
	clientRole: "client_ip ClientHost remote_addr remote_ip remote_address c-ip ClientAddr client ip remote remote_host " +
		"downstream_remote_address",
	forwardedRole: "http_x_forwarded_for x_forwarded_for request_X-Forwarded-For cs(X-Forwarded-For) forwarded_for xff " +
		"proxy_add_x_forwarded_for http_cf_connecting_ip cf_connecting_ip request_Cf-Connecting-Ip " +
		"http_x_real_ip x_real_ip request_X-Real-Ip",
	hostRole:    "x-host-header http_host RequestHost cs-host vhost host server_name",
	methodRole:  "request_method method cs-method http_method verb",
	requestRole: "request request_line",
	targetRole: "request_uri RequestPath cs-uri-stem cs-uri uri url request_url path document_uri " +
		"x-envoy-origin-path path_and_query",
	queryRole:  "args query_string cs-uri-query query request_query",
	statusRole: "status DownstreamStatus sc-status status_code response_status response_code http_status response",
	bytesRole:  "body_bytes_sent DownstreamContentSize size sc-bytes body_bytes bytes_sent bytes response_size",

	referrerRole:   "http_referer http_referrer referer referrer request_Referer cs(Referer) cs(Referrer)",
	agentRole:      "http_user_agent user_agent request_User-Agent cs(User-Agent) agent ua",
	durationRole:   "request_time rt time-taken duration_ms duration",
	userRole:       "remote_user",
	typeRole:       "sent_http_content_type upstream_http_content_type",
	eitherTypeRole: "content_type mime_type mime media_type",
	bucketRole:     "s3_bucket",
	objectRole:     "s3_key",
	loggerRole:     "logger",
	messageRole:    "message msg log textPayload",

	cmcdRole:     "Cmcd-Object http_cmcd_object request_Cmcd-Object",
	cmcdRole + 1: "Cmcd-Request http_cmcd_request request_Cmcd-Request",
	cmcdRole + 2: "Cmcd-Session http_cmcd_session request_Cmcd-Session",
	cmcdRole + 3: "Cmcd-Status http_cmcd_status request_Cmcd-Status",
}

// A meaning is a role, and how well a name fits it. The higher rank wins.
type meaning struct {
	role    role
	rank    uint8
	unit    unit    // of a duration
	product product // that alone uses the name
}

// lowestListedRank parts the names in the list from those understood by their words.
const lowestListedRank = 128

// wrapperPenalty lets a line's own keys win over those in a wrapper.
const wrapperPenalty = 32

// asHeader drops a meaning that a request header cannot have. A client chooses
// its headers' names, and must not set its own status or address with one.
func (m meaning) asHeader() meaning {
	if m.role == forwardedRole || m.role == referrerRole || m.role == agentRole || m.role >= cmcdRole {
		return m
	}
	return meaning{}
}

// listed holds the meanings of folded names.
var listed = func() map[string]meaning {
	meanings := map[string]meaning{}
	for r, list := range names {
		for i, name := range strings.Fields(list) {
			meanings[fold(name)] = meaning{role: role(r), rank: uint8(255 - i), unit: units[name]}
		}
	}
	return meanings
}()

var units = map[string]unit{
	"request_time": secondsIfFraction,
	"rt":           secondsIfFraction,
	"time-taken":   secondsIfFraction,
	"duration_ms":  milliseconds,
}

// listedMeaning looks a name up in the list alone.
func listedMeaning(name []byte) meaning {
	var folded [32]byte
	if len(name) > len(folded) {
		return meaning{}
	}
	return listed[string(appendFolded(folded[:0], name))]
}

// A name is all that is known of a JSON key or a W3C column, wherever it stands.
type name struct {
	listed  meaning
	words   words
	known   bool // all its words are
	product product
}

// wrappers are the keys under which loggers put more facts of the request.
var wrappers = map[string]bool{
	"nginx": true, "access": true, "properties": true, "jsonpayload": true, "attributes": true,
	"fields": true, "data": true, "event": true, "message": true, "log": true,
}

// maxName is longer than any name of use. It bounds the work of finding a name's words.
const maxName = 48

func readName(text string) name {
	if len(text) > maxName {
		return name{}
	}
	folded := fold(text)
	n := name{listed: listed[folded], product: signatures[folded]}
	n.words, n.known = splitWords(folded)
	if wrappers[folded] {
		n.words, n.known = wrapperWord, true
	}
	return n
}

// meaning returns what the name means within objects whose own names have the given words.
func (n name) meaning(within words) meaning {
	wrapped := within&wrapperWord != 0
	within &^= wrapperWord
	if n.words&responseWord != 0 {
		within &^= requestWord // Google Cloud has all of an exchange under httpRequest
	}
	m := n.listed
	if m.rank == 0 || !m.role.fits(within) {
		m = meaning{}
		if n.known {
			m = (n.words | within).meaning()
		}
	}
	if wrapped && m.rank != 0 {
		m.rank -= wrapperPenalty
	}
	m.product = n.product
	return m
}

// fits reports whether a listed name keeps its role within such objects. The
// "size" of a "request" is not the response's, and the "ip" of a "host" is no client.
func (r role) fits(within words) bool {
	switch within {
	case 0:
		return true
	case requestWord:
		return r != bytesRole && r != eitherTypeRole
	case responseWord:
		return r == statusRole || r == bytesRole
	}
	return false
}

// fold makes one name of userAgent, user_agent and User-Agent.
func fold(name string) string { return string(appendFolded(nil, []byte(name))) }

func appendFolded(dst, name []byte) []byte {
	for _, c := range name {
		switch c {
		case '_', '-', '.', ':', '(', ')', ' ':
		default:
			if isUpper(c) {
				c += 'a' - 'A'
			}
			dst = append(dst, c)
		}
	}
	return dst
}
