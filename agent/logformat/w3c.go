package logformat

import (
	"bytes"
	"errors"
)

// HeaderMark is in every line that changes how later lines are read.
const HeaderMark = "#Fields:"

var errColumns = errors.New("not the columns that #Fields lists")

// A header is what the last #Fields line said.
type header struct {
	columns []meaning
	viewer  int    // which column holds the viewer, from 1
	used    int    // columns up to the last that means something
	text    []byte // the line, with "-" for each name that means nothing here
}

func (h *header) read(line []byte, viewer viewerField) {
	list, ok := bytes.CutPrefix(line, []byte(HeaderMark))
	if !ok {
		return
	}
	*h = header{text: []byte(HeaderMark)}
	for name := range bytes.FieldsSeq(list) {
		m := readName(string(name)).meaning(0)
		isViewer := viewer.source == fromKey && fold(string(name)) == string(viewer.name)
		if isViewer {
			h.viewer = len(h.columns) + 1
		}
		if m == (meaning{}) && !isViewer {
			name = []byte("-")
		} else {
			h.used = len(h.columns) + 1
		}
		h.columns, h.text = append(h.columns, m), append(append(h.text, ' '), name...)
	}
}

// State returns what a parser must know to go on from the current line. It
// holds field names only.
func (p *Parser) State() []byte { return p.header.text }

// Restore makes the parser go on from where State was called.
func (p *Parser) Restore(state []byte) {
	if !bytes.Equal(state, p.header.text) {
		p.header = header{}
		p.header.read(state, p.format.viewer)
	}
}

// parseW3C reads the W3C extended format, parted by spaces (IIS) or tabs (CloudFront).
func (p *Parser) parseW3C(line []byte, r *Record) error {
	separator := byte(' ')
	if bytes.IndexByte(line, '\t') >= 0 {
		separator = '\t'
	}
	p.fields.reset()
	for i := range p.header.columns {
		if i == p.header.used && separator == '\t' { // the rest need only be there
			if line == nil || bytes.Count(line, []byte("\t")) != len(p.header.columns)-1-i {
				return errColumns
			}
			return p.assemble(r)
		}
		if line == nil {
			return errColumns
		}
		var value []byte
		switch {
		case len(line) > 1 && line[0] == '-' && line[1] == separator:
			line = line[2:]
		case len(line) > 0 && line[0] == '"':
			value, line = p.doubleQuoted(line[1:])
			_, line = cutByte(line, separator)
		default:
			value, line = cutByte(line, separator)
		}
		p.fields.set(&p.header.columns[i], value)
		if i+1 == p.header.viewer {
			r.Viewer = given(value)
		}
	}
	if len(bytes.TrimSpace(line)) > 0 {
		return errColumns
	}
	if separator == ' ' && p.fields.product != iis && bytes.IndexByte(p.fields.get(agentRole), ' ') < 0 {
		p.fields.values[agentRole] = p.replaced(p.fields.get(agentRole), '+', " ")
	}
	return p.assemble(r)
}

// doubleQuoted reads a string in which a quote is written twice.
func (p *Parser) doubleQuoted(s []byte) (value, rest []byte) {
	start := len(p.scratch)
	for {
		value, s = cutByte(s, '"')
		p.scratch = append(p.scratch, value...)
		if len(s) == 0 || s[0] != '"' {
			return p.scratch[start:], s
		}
		p.scratch, s = append(p.scratch, '"'), s[1:]
	}
}
