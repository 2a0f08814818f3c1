package logformat

import "bytes"

const stampLength = len(`[02/Jan/2027:13:25:14 +0000] `)

// anonymous is what most lines have between the client and the time.
const anonymous = " - - "

// requestQuote finds the quote that opens the request, or returns -1. The line
// is read from there because a client chooses its user name, which may hold
// spaces and brackets but no bare quote.
func requestQuote(line []byte, firstSpace int) int {
	if usual := line[firstSpace:]; len(usual) > len(anonymous)+stampLength && string(usual[:len(anonymous)+1]) == anonymous+"[" &&
		string(usual[len(anonymous)+stampLength-2:][:3]) == `] "` {
		return firstSpace + len(anonymous) + stampLength
	}
	for from := 0; ; {
		i := bytes.IndexByte(line[from:], '"')
		if i < 0 {
			return -1
		}
		if i += from; i >= stampLength && isStamp(line[i-stampLength:i]) {
			return i
		}
		from = i + 1
	}
}

func isStamp(s []byte) bool {
	return s[0] == '[' && s[3] == '/' && string(s[stampLength-2:]) == "] "
}

// parseNCSA reads the common log format and the formats that extend it:
//
//	[vhost] client ident user [time] "request" status bytes ["referrer" "agent" ["forwarded"]] ...
func (p *Parser) parseNCSA(line []byte, firstSpace, quote int, r *Record) error {
	if !p.setTime(line[quote-stampLength+1:quote-2], r) {
		return errTime
	}
	r.Client = line[:firstSpace]
	if rest := line[firstSpace : quote-stampLength]; string(rest) != anonymous {
		p.setParties(line[:quote-stampLength], r)
	}

	rest := line[quote+1:]
	plain := bytes.IndexByte(rest, '\\') < 0
	request, rest := p.quoted(rest, plain)
	rest, err := r.setResponse(rest)
	if err != nil {
		return err
	}
	junk := r.setRequest(request)
	r.Parts = 1
	if len(rest) > 0 && (!plain || !r.setUsualTail(rest)) {
		if err := p.setTail(rest, plain, r); err != nil {
			return err
		}
	}
	return junk
}

// setResponse reads " status bytes" and returns what follows.
func (r *Record) setResponse(s []byte) (rest []byte, err error) {
	if len(s) < len(" 200 0") {
		return nil, errCut
	}
	if s[0] != ' ' || !isDigit(s[1]) || !isDigit(s[2]) || !isDigit(s[3]) || s[4] != ' ' {
		return nil, errStatus
	}
	r.Status, s = uint16(s[1]-'0')*100+uint16(s[2]-'0')*10+uint16(s[3]-'0'), s[5:]
	var digits int
	if r.Bytes, digits = leadingNumber(s); s[0] == '-' {
		r.Bytes, digits = -1, 1
	}
	if digits == 0 || digits < len(s) && s[digits] > ' ' {
		return nil, errSize
	}
	return s[digits:], nil
}
