// Package logformat reads the lines that web servers, proxies and CDNs log.
//
// What a line yields depends on that line alone, and on the last W3C #Fields
// header before it. So a file may change format at any line, and reads alike
// whether it is taken whole, in parallel chunks or across restarts.
package logformat

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/viewtally/viewtally/internal/text"
)

// A Record is one logged request, free of the log's own escaping. A field that
// the log lacks, or gives as "-", is empty. The slices last until the next line.
type Record struct {
	Time   int64 // Unix milliseconds
	Bytes  int64 // -1 where the log does not say
	Status uint16

	// Duration is how long the request lasted, in milliseconds, or -1 where the log does not say.
	Duration int64
	// TimeIsStart says that Time is when the request began. Otherwise it is when
	// it ended, or, without a Duration, may be either.
	TimeIsStart bool

	Client       []byte // an address, perhaps with a port; a list of them; or a name
	ForwardedFor []byte
	Host         []byte // perhaps with a port
	Method       []byte
	Target       []byte // a path or an absolute URL, perhaps with a query
	Query        []byte // where it is logged apart from the target
	Referrer     []byte
	UserAgent    []byte
	CMCD         []byte // the CMCD headers, joined by commas
	ContentType  []byte // the response's, perhaps with parameters
	User         []byte // who had signed in
	Viewer       []byte // the field that Format.WithViewer named

	// Parts is 1, 2 or 3 for a common line, a combined one and one with a third
	// header, each of which is also the next one cut short. Otherwise it is 0.
	Parts uint8
}

// Lines that are in order, but record no request.
var (
	ErrBlank   = errors.New("a blank line")
	ErrComment = errors.New("a comment or header")
	ErrJunk    = errors.New("the client sent no valid request")
	ErrMessage = errors.New("a message of the server's own")
)

// Lines that cannot be read.
var (
	errUnknown  = errors.New("not recognised")
	errMismatch = errors.New("not in the format that --format gives")
	errCut      = errors.New("cut short")
	errTorn     = errors.New("cut short, with another line joined to it")
	errTime     = errors.New("no readable time")
	errStatus   = errors.New("no readable status")
	errSize     = errors.New("no readable size")
	errClient   = errors.New("no client address")
	errTarget   = errors.New("no request or path")
	errBareCR   = errors.New("lines end in a bare carriage return")
)

// A family is a set of formats that one parser tells apart by itself.
type family uint16

const (
	ncsa family = 1 << iota
	haproxy
	jsonLines
	w3c
	proxyManager
	envoyText
	s3Text
	balancer
	bunny

	anyFamily = bunny<<1 - 1
)

var families = map[string]family{
	"auto":     anyFamily,
	"combined": ncsa, "common": ncsa, "main": ncsa, "vhost_combined": ncsa, "varnishncsa": ncsa,
	"haproxy": haproxy,
	"json":    jsonLines, "caddy": jsonLines, "traefik": jsonLines | ncsa,
	"w3c": w3c, "iis": w3c, "cloudfront": w3c | jsonLines,
	"cloudflare": jsonLines, "fastly": jsonLines | ncsa, "akamai": jsonLines | w3c, "bunny": bunny,
	"envoy": envoyText | jsonLines, "istio": envoyText | jsonLines,
	"s3": s3Text, "alb": balancer, "nginx-proxy-manager": proxyManager,
}

// A Format says which lines a Parser accepts. It is safe to share.
type Format struct {
	families family
	template *template
	viewer   viewerField
}

// Compile returns the format with a name, or the one that an nginx log_format
// describes. The empty string stands for every format that has a name.
func Compile(format string) (Format, error) {
	format = strings.TrimSpace(format)
	if format == "" {
		format = "auto"
	}
	if strings.Contains(format, "$") {
		t, err := compileTemplate(format)
		return Format{template: t}, err
	}
	if f, known := families[strings.ToLower(format)]; known {
		return Format{families: f}, nil
	}
	if strings.Contains(format, "%") {
		return Format{}, errors.New("write the format with nginx's variables, such as $remote_addr for %h and $request for %r")
	}
	if strings.ContainsAny(format, `["`) {
		return Format{}, errors.New("the log_format has no variables; if the shell took them, put the format in single quotes")
	}
	return Format{}, fmt.Errorf("%q is neither an nginx log_format nor a known name%s",
		format, text.Suggest(format, slices.Sorted(maps.Keys(families))))
}

// A Parser reads the lines of one file. It is not safe for concurrent use.
type Parser struct {
	format          Format
	clock, utcClock clock
	fields          fields
	header          header
	scratch         []byte // the current line's unescaped values
	depth           int    // how many wrappings the current line has lost

	// These only save time.
	keys  []knownKey
	names map[string]name
}

// NewParser returns a parser at the start of a file.
func (f Format) NewParser() *Parser {
	return &Parser{format: f, clock: clock{location: time.Local}, utcClock: clock{location: time.UTC}}
}

// Trim removes what surrounds a line without being part of it: a byte-order
// mark, a carriage return, and the zeros that truncating an open log leaves.
func Trim(line []byte) []byte {
	if len(line) > 0 && (line[0] == 0 || line[0] == 0xEF) {
		line = bytes.TrimPrefix(bytes.TrimLeft(line, "\x00"), []byte("\uFEFF"))
	}
	for len(line) > 0 && (line[len(line)-1] == '\r' || line[len(line)-1] == '\n') {
		line = line[:len(line)-1]
	}
	return line
}

// Parse fills r from one line. It returns ErrBlank, ErrComment, ErrJunk or ErrMessage
// for a line that is in order but records no request. No error quotes the line.
func (p *Parser) Parse(line []byte, r *Record) error {
	p.scratch = p.scratch[:0]
	line = Trim(line)
	var err error
	if mayBeWrapped(line) {
		err = p.unwrap(line, r, false)
	} else if err = p.parse(line, r); err != nil {
		return orMessage(err, line, false)
	}
	if err == nil && p.format.viewer.source != nowhere {
		p.setViewer(r)
	}
	return err
}

// recordsNothing reports whether an error says that its line is in order.
func recordsNothing(err error) bool {
	return errors.Is(err, ErrBlank) || errors.Is(err, ErrComment) || errors.Is(err, ErrJunk) || errors.Is(err, ErrMessage)
}

func (p *Parser) parse(line []byte, r *Record) error {
	*r = Record{}
	r.Duration = unknownDuration
	if len(line) > 0 && line[0] <= ' ' {
		line = skipBlanks(line)
	}
	accepted := p.format.families
	switch {
	case len(line) == 0:
		return ErrBlank
	case line[0] == '#':
		p.header.read(line, p.format.viewer)
		return ErrComment
	case p.format.template != nil:
		err := p.parseTemplate(line, r)
		if err == nil || line[0] != '{' || errors.Is(err, ErrJunk) {
			return err
		}
		// A collector's object may hold the line.
		p.fields.reset()
		if inner := p.parseJSON(line, r); inner == nil || recordsNothing(inner) {
			return inner
		}
		return err
	case line[0] == '{':
		p.fields.reset()
		return p.parseJSON(line, r)
	}
	err := errUnknown
	if p.header.columns != nil && accepted&w3c != 0 {
		if err = p.parseW3C(line, r); err == nil || errors.Is(err, ErrJunk) {
			return err
		}
		*r = Record{Duration: unknownDuration}
	}
	if first := bytes.IndexByte(line, ' '); first >= 0 && first+1 < len(line) {
		if line[first+1] == '[' && accepted&haproxy != 0 {
			if stamp, rest := cutByte(line[first+2:], ']'); p.setTime(stamp, r) && !opensQuote(rest) {
				return p.parseHAProxy(line[:first], rest, r)
			}
		}
		if quote := requestQuote(line, first); quote > first+stampLength && accepted&ncsa != 0 {
			return p.parseNCSA(line, first, quote, r)
		}
	}
	return p.parseRare(line, r, err)
}

func (p *Parser) setTime(stamp []byte, r *Record) (ok bool) {
	r.Time, ok = p.clock.read(stamp)
	return ok
}

// parseRare tries the formats that have no quick test. If the line is in none,
// it returns the reason that an earlier attempt gave.
func (p *Parser) parseRare(line []byte, r *Record, why error) error {
	err := errUnknown
	if p.format.families&jsonLines != 0 {
		err = p.parseTrailingJSON(line, r)
	}
	if errors.Is(err, errUnknown) || errors.Is(err, errJSON) {
		err = p.parseLayouts(line, r)
	}
	switch {
	case !errors.Is(err, errUnknown):
		return err
	case errors.Is(why, errUnknown) && p.format.families != anyFamily:
		return errMismatch
	}
	return why
}
