package logformat

import "bytes"

// parseTrailingJSON reads an object that ends a line, whatever comes before it.
// Caddy's console format keeps the time and the logger there:
//
//	time <tab> level <tab> logger <tab> message <tab> {"request": ...}
func (p *Parser) parseTrailingJSON(line []byte, r *Record) error {
	start := bytes.Index(line, []byte(`{"`))
	if start < 0 || line[len(line)-1] != '}' {
		return errUnknown
	}
	p.fields.reset()
	if stamp, rest := cutByte(line[:start], '\t'); rest != nil {
		_, rest = cutByte(rest, '\t')
		logger, _ := cutByte(rest, '\t')
		p.fields.set(&consoleTime, stamp)
		p.fields.set(&consoleLogger, logger)
	}
	return p.parseJSON(line[start:], r)
}

var consoleTime, consoleLogger = listed["ts"], listed["logger"]
