package logformat

import (
	"bytes"
	"fmt"
	"strings"
)

// A viewerField says where a line holds the viewer's id.
type viewerField struct {
	source viewerSource
	name   []byte
}

type viewerSource uint8

const (
	nowhere viewerSource = iota
	fromUser
	fromParameter
)

// WithViewer returns a format whose records have the given field as their Viewer:
// $remote_user or $arg_NAME. The empty string names none.
func (f Format) WithViewer(field string) (Format, error) {
	parameter, isParameter := strings.CutPrefix(field, "$arg_")
	switch {
	case field == "":
		f.viewer = viewerField{}
	case field == "$remote_user":
		f.viewer = viewerField{source: fromUser}
	case isParameter && parameter != "":
		f.viewer = viewerField{source: fromParameter, name: []byte(parameter)}
	default:
		return Format{}, fmt.Errorf("no line can hold %q; give '$remote_user' or '$arg_NAME'", field)
	}
	return f, nil
}

func (p *Parser) viewer(r *Record) []byte {
	if p.format.viewer.source == fromUser {
		return r.User
	}
	_, query := cutByte(r.Target, '?')
	if len(query) == 0 {
		query = bytes.TrimPrefix(r.Query, []byte("?"))
	}
	for pair := range bytes.SplitSeq(query, []byte("&")) {
		if name, value := cutByte(pair, '='); bytes.EqualFold(name, p.format.viewer.name) {
			return given(p.decoded(p.replaced(value, '+', " "), '%'))
		}
	}
	return nil
}
