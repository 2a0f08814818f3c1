package logformat

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A template is an nginx log_format: some opening text, then variables, each
// with the text that follows it.
type template struct {
	opening   []byte
	variables []variable
}

type variable struct {
	name    string
	meaning meaning
	then    []byte
	spaces  int  // that the value is known to hold
	toPath  bool // it is a host, and the path follows at once
}

var (
	variablePattern = regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`)
	// A directive's words: in single quotes, in double quotes, a comment, or bare.
	wordPattern = regexp.MustCompile(`(?s)'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|#[^\n]*|([^\s;]+)`)
	confEscapes = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\t`, "\t")
	// What is copied from nginx.conf opens with the directive, the name or a single quote.
	pastedPattern = regexp.MustCompile(`^(log_format\s+\S+\s|(\w+\s+)?(escape=\w+\s+)?')`)
)

// unpaste turns a log_format directive, or its quoted strings, into the format itself.
func unpaste(format string) string {
	if !pastedPattern.MatchString(format) {
		return strings.ReplaceAll(format, `\t`, "\t")
	}
	var joined strings.Builder
	for _, word := range wordPattern.FindAllStringSubmatch(format, -1) {
		joined.WriteString(confEscapes.Replace(word[1] + word[2]))
		if strings.Contains(word[3], "$") {
			joined.WriteString(word[3])
		}
	}
	return strings.TrimSpace(joined.String())
}

func splitTemplate(format string) template {
	texts := variablePattern.Split(format, -1)
	t := template{opening: []byte(texts[0])}
	for i, match := range variablePattern.FindAllStringSubmatch(format, -1) {
		v := variable{name: match[1] + match[2], then: []byte(texts[i+1])}
		v.spaces = map[string]int{"time_local": 1, "request": 2}[v.name]
		// To nginx, $content_type is the request's.
		if m := listed[fold(v.name)]; m.role != ignored && m.role != eitherTypeRole && m.role != messageRole {
			v.meaning = m
		}
		t.variables = append(t.variables, v)
	}
	return t
}

func (t *template) has(name string) bool {
	return slices.ContainsFunc(t.variables, func(v variable) bool { return v.name == name })
}

func compileTemplate(format string) (*template, error) {
	format = unpaste(format)
	// Together these two are the request's target, and nothing parts them.
	format = strings.NewReplacer("$uri$is_args$args", "$request_uri", "$uri$is_args$query_string", "$request_uri").Replace(format)
	whole := splitTemplate(format)
	t := &template{opening: whole.opening}
	var named [roleCount]bool
	for i, v := range whole.variables {
		if len(v.then) == 0 && i+1 < len(whole.variables) {
			if v.meaning.role == ignored || v.meaning.role == durationRole || v.meaning.role == userRole || v.meaning.role == typeRole {
				continue // it becomes part of the next value
			}
			if v.name != "host" && v.name != "http_host" && v.name != "server_name" {
				return nil, fmt.Errorf("nothing parts $%s from the variable after it; put a space between them", v.name)
			}
			v.toPath = true
		}
		named[v.meaning.role] = true
		t.variables = append(t.variables, v)
	}
	switch {
	case !named[clientRole] && !named[forwardedRole]:
		return nil, errors.New("the log_format lacks $remote_addr; if the shell took it, put the format in single quotes")
	case !named[timeRole] && !named[startRole] && !named[endRole]:
		return nil, errors.New("the log_format lacks a time: $time_local, $time_iso8601 or $msec")
	case !named[requestRole] && !named[targetRole]:
		return nil, errors.New("the log_format lacks $request, $request_uri or $uri")
	case !named[statusRole]:
		return nil, errors.New("the log_format lacks $status")
	}
	return t, nil
}

func (p *Parser) parseTemplate(line []byte, r *Record) error {
	t := p.format.template
	line, ok := bytes.CutPrefix(line, t.opening)
	if !ok {
		return errMismatch
	}
	if bytes.IndexByte(line, '\r') >= 0 {
		return errBareCR
	}
	plain := bytes.IndexByte(line, '\\') < 0
	p.fields.reset()
	for i := range t.variables {
		v := &t.variables[i]
		end := len(line)
		switch {
		case v.toPath:
			end = bytes.IndexByte(line, '/')
		case len(v.then) > 0:
			end = v.end(line, plain)
		}
		if end < 0 {
			return errMismatch
		}
		value := line[:end]
		if (v.meaning.role == agentRole || v.meaning.role == referrerRole || v.meaning.role == requestRole) && isTorn(value) {
			return errTorn
		}
		if !plain {
			value = p.unescaped(value)
		}
		p.fields.set(&v.meaning, value)
		if p.format.viewer.source == fromVariable && v.name == string(p.format.viewer.name) {
			r.Viewer = given(value)
			if strings.HasPrefix(v.name, "arg_") {
				r.Viewer = p.parameterValue(value)
			}
		}
		line = line[end+len(v.then):]
	}
	return p.assemble(r)
}

func opensPort(s []byte) bool {
	_, digits := leadingNumber(s)
	return digits > 0 && (digits == len(s) || s[digits] != ':' && s[digits] != '.' && hexDigits[s[digits]] < 0)
}

// end finds the text that follows the variable's value, or returns -1.
func (v *variable) end(s []byte, plain bool) int {
	spaces := v.spaces
	for i := 0; ; i++ {
		next := bytes.IndexByte(s[i:], v.then[0])
		if next < 0 {
			return -1
		}
		i += next
		switch {
		case v.then[0] == ' ' && spaces > 0 && len(given(s[:i])) > 0:
			spaces--
		case v.then[0] == ' ' && i > 0 && s[i-1] == ',': // within a list of addresses or times
		case v.then[0] == ':' && v.meaning.role == clientRole && !opensPort(s[i+1:]): // within an IPv6 address
		case !plain && isEscaped(s, i):
		case bytes.HasPrefix(s[i:], v.then):
			return i
		}
	}
}
