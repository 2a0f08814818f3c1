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
	columns []column
	gap     span   // the longest run of columns that mean nothing
	text    []byte // the line, with "-" for each name that means nothing here
}

type column struct {
	meaning  meaning
	isViewer bool
}

// A span is some columns in a row.
type span struct{ start, length int }

func (h *header) read(line []byte, viewer viewerField) {
	list, ok := bytes.CutPrefix(line, []byte(HeaderMark))
	if !ok {
		return
	}
	*h = header{text: []byte(HeaderMark)}
	var run span
	for name := range bytes.FieldsSeq(list) {
		m := readName(string(name)).meaning(0)
		isViewer := viewer.source == fromKey && fold(string(name)) == string(viewer.name)
		if m == (meaning{}) && !isViewer {
			name = []byte("-")
			run.length++
		} else {
			run = span{start: len(h.columns) + 1}
		}
		if run.length > h.gap.length {
			h.gap = run
		}
		h.columns, h.text = append(h.columns, column{m, isViewer}), append(append(h.text, ' '), name...)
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
	all, gap := len(p.header.columns), p.header.gap
	if separator != '\t' || gap.length == 0 {
		gap = span{start: all}
	}
	line, ok := p.gatherColumns(line, separator, span{0, gap.start}, r)
	if ok && gap.length > 0 { // its columns need only be there
		if line == nil || bytes.Count(line, []byte("\t")) != all-1-gap.start {
			return errColumns
		}
		last := span{gap.start + gap.length, all - gap.start - gap.length}
		line, ok = p.gatherColumns(lastColumns(line, last.length), separator, last, r)
	}
	if !ok || len(bytes.TrimSpace(line)) > 0 {
		return errColumns
	}
	if separator == ' ' && p.fields.product != iis && bytes.IndexByte(p.fields.get(agentRole), ' ') < 0 {
		p.fields.values[agentRole] = p.replaced(p.fields.get(agentRole), '+', " ")
	}
	return p.assemble(r)
}

// gatherColumns reads some columns and returns what follows them, or reports that one is missing.
func (p *Parser) gatherColumns(line []byte, separator byte, which span, r *Record) (rest []byte, ok bool) {
	columns := p.header.columns[which.start:][:which.length]
	for i := range columns {
		var value []byte
		switch {
		case line == nil:
			return nil, false
		case len(line) > 1 && line[0] == '-' && line[1] == separator:
			line = line[2:]
		case len(line) > 0 && line[0] == '"':
			value, line = p.doubleQuoted(line[1:])
			_, line = cutByte(line, separator)
		default:
			value, line = cutByte(line, separator)
		}
		p.fields.set(&columns[i].meaning, value)
		if columns[i].isViewer {
			r.Viewer = given(value)
		}
	}
	return line, true
}

// lastColumns returns the last n columns of a line that has more, parted by tabs.
func lastColumns(line []byte, n int) []byte {
	if n == 0 {
		return nil
	}
	start := len(line)
	for range n {
		start = bytes.LastIndexByte(line[:start], '\t')
	}
	return line[start+1:]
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
