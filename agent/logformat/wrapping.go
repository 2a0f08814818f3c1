package logformat

import (
	"bytes"
	"errors"
)

// dockerOpening starts each line of Docker's json-file driver.
const dockerOpening = `{"log":"`

// unwrapDocker returns the line that a container wrote.
func (p *Parser) unwrapDocker(line []byte) ([]byte, bool) {
	start := len(p.scratch)
	var rest []byte
	p.scratch, rest = appendUnescaped(p.scratch, line[len(dockerOpening):], true)
	return p.scratch[start:], bytes.HasSuffix(rest, []byte("}"))
}

// mayBeWrapped is false for most lines: those that open with an address, and
// objects other than Docker's.
func mayBeWrapped(line []byte) bool {
	return len(line) < len(dockerOpening) || (!isDigit(line[0]) || line[4] == '-') && (line[0] != '{' || line[5] == '"')
}

// unwrap reads a line that a log collector may have wrapped or prefixed. It is
// tagged if a wrapping around it has named its sender.
func (p *Parser) unwrap(line []byte, r *Record, tagged bool) error {
	if bytes.HasPrefix(line, []byte(dockerOpening)) {
		if inner, ok := p.unwrapDocker(line); ok {
			return p.parseInner(inner, r, true)
		}
	}
	var err error
	if message, found := cutPrefix(line); found != noPrefix {
		err = p.parseInner(message, r, tagged || found == taggedPrefix)
		if err == nil || errors.Is(err, ErrJunk) {
			return err
		}
		// A format may itself open with what looks like a prefix.
		if (found == barePrefix || p.format.template != nil) && p.parse(line, r) == nil {
			return nil
		}
		return err
	}
	return orMessage(p.parse(line, r), line, tagged)
}

// parseInner reads the line that another one carried.
func (p *Parser) parseInner(line []byte, r *Record, tagged bool) error {
	const maxWrappings = 4
	if p.depth == maxWrappings {
		return errUnknown
	}
	p.depth++
	err := p.unwrap(Trim(line), r, tagged)
	p.depth--
	return err
}

// parseMessageField reads an object that is no request, but has a message that
// may be one, as from journalctl, a log shipper or an application's logger.
func (p *Parser) parseMessageField(line []byte, r *Record, why error) error {
	fromJournal := p.fields.product == journald
	err := p.parseInner(p.fields.get(messageRole), r, true)
	switch {
	case err == nil || errors.Is(err, ErrJunk) || fromJournal:
		return err
	case isMessage(line, true):
		return ErrMessage
	}
	return why
}
