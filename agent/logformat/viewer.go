package logformat

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A viewerField says where a line holds the viewer's id.
type viewerField struct {
	source viewerSource
	name   []byte // of a parameter, a variable, or, folded, a key
}

type viewerSource uint8

const (
	nowhere viewerSource = iota
	fromUser
	fromParameter
	fromVariable // of the template
	fromKey      // of a JSON line, or a W3C column
)

// WithViewer returns a format whose records have the given field as their Viewer:
// $remote_user, $arg_NAME, a variable of the template, a JSON key or a W3C
// column. The empty string names none.
func (f Format) WithViewer(field string) (Format, error) {
	var err error
	field = strings.TrimSpace(field)
	variable, isVariable := strings.CutPrefix(field, "$")
	variable = strings.Trim(variable, "{}")
	parameter, isParameter := strings.CutPrefix(variable, "arg_")
	isParameter = isParameter && isVariable && parameter != ""
	switch {
	case field == "":
		f.viewer = viewerField{}
	case f.template != nil && (!isParameter || f.template.has(variable)):
		f.viewer, err = f.template.viewerField(variable)
	case isParameter:
		f.viewer = viewerField{fromParameter, []byte(parameter)}
		if f.template != nil && !slices.ContainsFunc([]string{"request", "request_uri", "args", "query_string"}, f.template.has) {
			err = errors.New("--format has no query to find it in; it needs $request, $request_uri or $args")
		}
	case variable == "remote_user":
		f.viewer = viewerField{source: fromUser}
	case isVariable:
		err = fmt.Errorf("%s is in no stock format; give the log_format that has it with --format, or a JSON key without the $", field)
	case f.families&(jsonLines|w3c) == 0 || fold(field) == "":
		err = fmt.Errorf("lines of this format have no key %q; give '$remote_user' or '$arg_NAME', in single quotes", field)
	default:
		f.viewer = viewerField{fromKey, []byte(fold(field))}
	}
	return f, err
}

// viewerField finds a variable by its name, or by its key in a JSON template.
func (t *template) viewerField(name string) (viewerField, error) {
	var all []string
	before := t.opening
	for _, v := range t.variables {
		if v.name == name || bytes.HasSuffix(bytes.TrimRight(before, `": `), []byte(`"`+name)) {
			return viewerField{fromVariable, []byte(v.name)}, nil
		}
		all, before = append(all, "$"+v.name), v.then
	}
	return viewerField{}, fmt.Errorf("--format has no $%s; add it there, or give one of %s", name, strings.Join(all, " "))
}

// setViewer fills in a viewer that is part of another field. The others are
// read with the rest of their line.
func (p *Parser) setViewer(r *Record) {
	switch p.format.viewer.source {
	case fromUser:
		r.Viewer = r.User
	case fromParameter:
		_, query := cutByte(r.Target, '?')
		if len(query) == 0 {
			query = bytes.TrimPrefix(r.Query, []byte("?"))
		}
		for pair := range bytes.SplitSeq(query, []byte("&")) {
			if name, value := cutByte(pair, '='); bytes.EqualFold(name, p.format.viewer.name) {
				r.Viewer = p.parameterValue(value)
				return
			}
		}
	}
}

func (p *Parser) parameterValue(value []byte) []byte {
	return given(p.decoded(p.replaced(value, '+', " "), '%'))
}

// find returns the value of a folded key in the object at i, which is known to be whole.
// The key may be a path, such as user.id. Of two that match, the one less deep wins,
// so that a client cannot stand in for the server's key with a header.
func (j *jsonLine) find(i int, key []byte, depth int) (value []byte, found bool) {
	type member struct {
		at  int
		key []byte
	}
	objects := make([]member, 0, 8)
	for i = skipSpace(j.line, i+1); i < len(j.line) && j.line[i] == '"'; {
		text, rest := j.quoted(j.line[i+1:], false)
		i = skipSpace(j.line, skipSpace(j.line, len(j.line)-len(rest))+1)
		if i >= len(j.line) {
			break
		}
		var buffer [48]byte
		remainder, opens := bytes.CutPrefix(key, appendFolded(buffer[:0], text))
		switch {
		case j.line[i] == '{':
			objects = append(objects, member{i, remainder})
		case opens && len(remainder) == 0:
			return j.firstValue(i), true
		}
		if i = j.value(i, noMeaning); i < 0 {
			break
		}
		if i = skipSpace(j.line, i); i == len(j.line) || j.line[i] != ',' {
			break
		}
		i = skipSpace(j.line, i+1)
	}
	for _, object := range objects {
		if depth < maxDepth {
			if value, found = j.find(object.at, object.key, depth+1); found {
				return value, true
			}
		}
	}
	return nil, false
}

var viewerMeaning = &meaning{role: viewerRole, rank: 1}

// firstValue returns the text or number at i, or the first text of an array.
func (j *jsonLine) firstValue(i int) []byte {
	j.backslash = -1
	j.value(i, viewerMeaning)
	return j.fields.get(viewerRole)
}
