package logformat

import (
	"bytes"
	"errors"
)

const (
	maxDepth = 16
	maxKeys  = 128 // that are remembered; a line may have more
)

var (
	errJSON      = errors.New("broken or cut JSON")
	errNotAccess = errors.New("a message, not an access log entry")
)

// A knownKey is a key as it stood at the same place in an earlier line. Most
// logs repeat their keys in order, which saves finding and looking up each.
type knownKey struct {
	text    []byte // from the opening quote through the colon
	meaning meaning
	opens   scope // of an object under this key
}

// A scope says what the keys of an object are.
type scope uint8

const (
	foreign scope = iota // nothing of use
	entry                // facts of the request
	headers              // the request's headers
)

// A jsonLine walks one line. It checks the structure, and decodes only the values that it needs.
type jsonLine struct {
	*Parser
	line      []byte
	backslash int // no backslash lies between the current value and this
	key       int // how many keys have been read
}

// parseJSON reads one object, from nginx, Caddy, Traefik or CloudFront.
func (p *Parser) parseJSON(line []byte, r *Record) error {
	p.fields.reset()
	j := jsonLine{Parser: p, line: line, backslash: -1}
	end := j.object(0, 0, entry)
	if end < 0 || end < len(line) && len(bytes.Trim(line[end:], " \t,")) > 0 {
		if bytes.IndexByte(line, '\r') >= 0 {
			return errBareCR
		}
		return errJSON
	}
	// Caddy's error and debug entries repeat a request that it also logs.
	if logger := p.fields.get(loggerRole); bytes.HasPrefix(logger, []byte("http.")) && !bytes.HasPrefix(logger, []byte("http.log.access")) {
		return errNotAccess
	}
	return p.assemble(r)
}

// Each method below starts at i and returns where it ended, or -1 if the line is broken.

func (j *jsonLine) object(i, depth int, within scope) int {
	line := j.line
	for depth < maxDepth {
		// A hand-written log_format may have a comma too many.
		if i = skipSpace(line, i+1); i < len(line) && line[i] == '}' {
			return i + 1
		}
		key := j.readKey(i)
		if key == nil {
			break
		}
		if i = skipSpace(line, i+len(key.text)); i == len(line) {
			break
		}
		m := key.meaning
		if within == headers {
			m = m.asHeader()
		}
		switch c := line[i]; {
		case c == '"':
			i = j.text(i, m)
		case c == '{' && key.opens != foreign:
			i = j.object(i, depth+1, max(within, key.opens))
		case c == '{' || c == '[':
			i = j.nested(i, m)
		default:
			i = j.bare(i, m)
		}
		if i < 0 {
			break
		}
		if i = skipSpace(line, i); i < len(line) && line[i] == '}' {
			return i + 1
		}
		if i == len(line) || line[i] != ',' {
			break
		}
	}
	return -1
}

func (j *jsonLine) readKey(i int) *knownKey {
	if j.key == len(j.keys) {
		j.keys = append(j.keys, knownKey{})
	}
	key, rest := &j.keys[j.key], j.line[i:]
	j.key = min(j.key+1, maxKeys)
	if len(key.text) > 0 && bytes.HasPrefix(rest, key.text) {
		return key
	}
	if len(rest) == 0 || rest[0] != '"' {
		return nil
	}
	name, after := j.quoted(rest[1:], false)
	colon := skipSpace(after, 0)
	if colon == len(after) || after[colon] != ':' {
		return nil
	}
	key.text = append(key.text[:0], rest[:len(rest)-len(after)+colon+1]...)
	key.meaning, key.opens = meaningOf(name), foreign
	switch string(name) {
	case "request", "response", "http", "nginx", "access":
		key.opens = entry
	case "headers":
		key.opens = headers
	}
	if header, ok := bytes.CutPrefix(name, []byte("request_")); ok && len(header) > 0 && header[0] <= 'Z' {
		key.meaning = key.meaning.asHeader() // as Traefik names one
	}
	return key
}

func (j *jsonLine) text(i int, m meaning) int {
	start := i + 1
	length := bytes.IndexByte(j.line[start:], '"')
	if length < 0 {
		return -1
	}
	if j.backslash < start {
		_, after := cutByte(j.line[start:], '\\')
		j.backslash = len(j.line) - len(after) - 1
	}
	if end := start + length; end <= j.backslash {
		j.fields.set(m, j.line[start:end])
		return end + 1
	}
	value, rest := j.quoted(j.line[start:], false)
	if rest == nil {
		return -1
	}
	j.fields.set(m, value)
	return len(j.line) - len(rest)
}

// bare reads a number, true, false or null, or the "-" that nginx writes for a missing number.
func (j *jsonLine) bare(i int, m meaning) int {
	line, start := j.line, i
	for i < len(line) && line[i] != ',' && line[i] != '}' && line[i] != ' ' {
		i++
	}
	if value := line[start:i]; string(value) != "null" {
		j.fields.set(m, value)
	}
	return i
}

// nested passes over an object or an array. An array of strings is a header's
// values: the first counts, but all of X-Forwarded-For's do.
func (j *jsonLine) nested(i int, m meaning) int {
	if j.line[i] == '{' {
		m = meaning{}
	}
	for depth := 0; i >= 0 && i < len(j.line); {
		switch j.line[i] {
		case '"':
			if earlier := j.fields.get(forwardedRole); m.role == forwardedRole && j.fields.ranks[m.role] == m.rank {
				i = j.anotherHop(i, m, earlier)
			} else {
				i = j.text(i, m)
			}
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
		i++
	}
	return -1
}

func (j *jsonLine) anotherHop(i int, m meaning, earlier []byte) int {
	const enough = 256 // bytes of earlier hops; the rightmost ones decide
	j.fields.ranks[m.role] = 0
	i = j.text(i, m)
	start := len(j.scratch)
	j.scratch = append(append(j.scratch, earlier[max(len(earlier)-enough, 0):]...), ',')
	j.scratch = append(j.scratch, j.fields.get(m.role)...)
	j.fields.values[m.role], j.fields.ranks[m.role] = j.scratch[start:], m.rank
	return i
}

func skipSpace(s []byte, i int) int {
	for i < len(s) && (s[i] == ' ' || s[i] == '\t') {
		i++
	}
	return i
}
