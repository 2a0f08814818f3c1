package logformat

import (
	"bytes"
	"errors"
)

const (
	maxDepth = 16
	maxKeys  = 128  // that are remembered by their place; a line may have more
	maxNames = 1024 // that are remembered wherever they stand
)

var errJSON = errors.New("broken or cut JSON")

// A knownKey is a key as it stood at the same place in an earlier line. Most
// logs repeat their keys in order, which saves finding and looking up each.
type knownKey struct {
	text    []byte // from the opening quote through the colon
	within  scope
	meaning meaning
	opens   scope // of an object under this key
}

// A scope says what the keys of an object are: the words of the keys that lead to it.
type scope = words

// foreign is the scope of an object that holds nothing of use.
const foreign = ^scope(0)

// A jsonLine walks one line. It checks the structure, and decodes only the values that it needs.
type jsonLine struct {
	*Parser
	line      []byte
	backslash int // no backslash lies between the current value and this
	key       int // how many keys have been read
}

// parseJSON reads one object, and adds its fields to those gathered.
func (p *Parser) parseJSON(line []byte, r *Record) error {
	j := jsonLine{Parser: p, line: line, backslash: -1}
	end := j.object(0, 0, 0)
	if end < 0 || end < len(line) && len(bytes.Trim(line[end:], " \t,")) > 0 {
		if bytes.IndexByte(line, '\r') >= 0 {
			return errBareCR
		}
		return errJSON
	}
	if logger := p.fields.get(loggerRole); bytes.HasPrefix(logger, []byte("http.")) {
		// Caddy's error and debug entries repeat a request that it also logs.
		if !bytes.HasPrefix(logger, []byte("http.log.access")) {
			return ErrMessage
		}
		p.fields.product = caddy
	}
	err := errMismatch
	if p.format.families&jsonLines != 0 {
		err = p.assemble(r)
	}
	if err != nil && p.fields.has(messageRole) && !errors.Is(err, ErrJunk) {
		return p.parseMessageField(line, r, err)
	}
	if err == nil && p.format.viewer.source == fromKey {
		j.backslash = -1
		r.Viewer, _ = j.find(0, p.format.viewer.name, 0)
	}
	return err
}

// Each method below starts at i and returns where it ended, or -1 if the line is broken.

func (j *jsonLine) object(i, depth int, within scope) int {
	line := j.line
	for depth < maxDepth {
		// A hand-written log_format may have a comma too many.
		if i = skipSpace(line, i+1); i < len(line) && line[i] == '}' {
			return i + 1
		}
		key := j.expectedKey(i, within)
		if key == nil {
			if key = j.readKey(i, within); key == nil {
				break
			}
		}
		j.key++
		if i = skipSpace(line, i+len(key.text)); i == len(line) {
			break
		}
		switch c := line[i]; {
		case c == '"':
			i = j.text(i, &key.meaning)
		case c == '{' && key.opens&^wrapperWord == responseWord|headerWord:
			i = j.responseHeaders(i)
		case c == '{' && key.opens != foreign:
			i = j.object(i, depth+1, key.opens)
		case c == '{' || c == '[':
			i = j.nested(i, &key.meaning)
		default:
			i = j.bare(i, &key.meaning)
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

// value reads any value, without looking into an object.
func (j *jsonLine) value(i int, m *meaning) int {
	switch j.line[i] {
	case '"':
		return j.text(i, m)
	case '{', '[':
		return j.nested(i, m)
	}
	return j.bare(i, m)
}

// expectedKey returns the key that an earlier line had in this place, if this line has it too.
func (j *jsonLine) expectedKey(i int, within scope) *knownKey {
	if j.key < len(j.keys) {
		if key := &j.keys[j.key]; key.within == within && bytes.HasPrefix(j.line[i:], key.text) {
			return key
		}
	}
	return nil
}

// readKey reads a key that was not expected, and remembers it in its place.
func (j *jsonLine) readKey(i int, within scope) *knownKey {
	rest := j.line[i:]
	if len(rest) == 0 || rest[0] != '"' {
		return nil
	}
	text, after := j.quoted(rest[1:], false)
	colon := skipSpace(after, 0)
	if colon == len(after) || after[colon] != ':' {
		return nil
	}
	j.key = min(j.key, maxKeys)
	if j.key == len(j.keys) {
		j.keys = append(j.keys, knownKey{})
	}
	key := &j.keys[j.key]
	key.text = append(key.text[:0], rest[:len(rest)-len(after)+colon+1]...)
	key.within, key.opens = within, foreign
	name := j.lookUp(text)
	if within&headerWord != 0 {
		key.meaning = name.listed.asHeader()
		return key
	}
	key.meaning = name.meaning(within)
	if name.known {
		key.opens = within | name.words
	}
	if header, ok := bytes.CutPrefix(text, []byte("request_")); ok && len(header) > 0 && header[0] <= 'Z' {
		key.meaning = name.listed.asHeader() // as Traefik names one
	}
	return key
}

// lookUp is readName with a memory, for keys that come in no set order.
func (p *Parser) lookUp(text []byte) name {
	n, known := p.names[string(text)]
	if known || len(text) > maxName {
		return n
	}
	if p.names == nil || len(p.names) == maxNames {
		p.names = map[string]name{}
	}
	n = readName(string(text))
	p.names[string(text)] = n
	return n
}

// responseHeaders passes over an object, of which only Content-Type is of use.
func (j *jsonLine) responseHeaders(i int) int {
	const key = `"content-type"`
	for i = skipSpace(j.line, i+1); i < len(j.line) && j.line[i] == '"'; {
		m := noMeaning
		if rest := j.line[i:]; len(rest) > len(key) && rest[len(key)-1] == '"' && bytes.EqualFold(rest[:len(key)], []byte(key)) {
			m = &contentTypeHeader
		}
		if i = j.text(i, noMeaning); i < 0 {
			return -1
		}
		if i = skipSpace(j.line, i); i == len(j.line) || j.line[i] != ':' {
			return -1
		}
		if i = skipSpace(j.line, i+1); i == len(j.line) {
			return -1
		}
		if i = j.value(i, m); i < 0 {
			return -1
		}
		if i = skipSpace(j.line, i); i < len(j.line) && j.line[i] == ',' {
			i = skipSpace(j.line, i+1)
		}
	}
	if i == len(j.line) || j.line[i] != '}' {
		return -1
	}
	return i + 1
}

var noMeaning = new(meaning)

var contentTypeHeader = listed[fold("sent_http_content_type")]

func (j *jsonLine) text(i int, m *meaning) int {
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
func (j *jsonLine) bare(i int, m *meaning) int {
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
func (j *jsonLine) nested(i int, m *meaning) int {
	if j.line[i] == '{' {
		m = noMeaning
	}
	if m.role == messageRole {
		j.byteArray(i, m)
	}
	for depth := 0; i >= 0 && i < len(j.line); {
		switch j.line[i] {
		case '"':
			if m.role == forwardedRole && j.fields.meanings[forwardedRole].rank == m.rank {
				i = j.anotherHop(i, m, j.fields.get(forwardedRole))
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

// byteArray reads the numbers that journalctl writes for a message that is not printable text.
func (j *jsonLine) byteArray(i int, m *meaning) {
	start := len(j.scratch)
	for i < len(j.line) && j.line[i] != ']' {
		i = skipSpace(j.line, i+1)
		number, digits := leadingNumber(j.line[i:])
		if digits == 0 || number > 255 {
			return
		}
		j.scratch = append(j.scratch, byte(number))
		i = skipSpace(j.line, i+digits)
	}
	j.fields.set(m, j.scratch[start:])
}

func (j *jsonLine) anotherHop(i int, m *meaning, earlier []byte) int {
	const enough = 256 // bytes of earlier hops; the rightmost ones decide
	j.fields.meanings[m.role] = meaning{}
	i = j.text(i, m)
	start := len(j.scratch)
	j.scratch = append(append(j.scratch, earlier[max(len(earlier)-enough, 0):]...), ',')
	j.scratch = append(j.scratch, j.fields.get(m.role)...)
	j.fields.values[m.role], j.fields.meanings[m.role] = j.scratch[start:], *m
	return i
}

func skipSpace(s []byte, i int) int {
	for i < len(s) && (s[i] == ' ' || s[i] == '\t') {
		i++
	}
	return i
}
