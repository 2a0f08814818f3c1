package logformat

import (
	"bytes"
	"time"
)

// A prefix is what a log collector puts before a line.
type prefix uint8

const (
	noPrefix     prefix = iota
	barePrefix          // a time, which may also open a line in an unknown format
	taggedPrefix        // it names the sender
)

// cutPrefix removes what a log collector puts before a message:
//
//	Feb 25 16:19:49 host nginx[7]: message      syslog, with or without <190>
//	2027-02-25T16:19:49+01:00 host nginx: message   rsyslog, journalctl
//	<190>1 2027-02-25T16:19:49Z host nginx 7 - - message   RFC 5424
//	2027-02-25T16:19:49.1Z stdout F message     Kubernetes
//	2027-02-25T16:19:49.1Z message              docker logs --timestamps
//	web-1  | message                            Compose, with or without that time
func cutPrefix(line []byte) (message []byte, found prefix) {
	const bsdStamp = len("Feb 25 16:19:49")
	if len(line) > 0 && line[0] == '<' {
		_, line, _ = bytes.Cut(line, []byte(">"))
		if bytes.HasPrefix(line, []byte("1 ")) {
			return cutStructuredData(skipWords(line, 6)), taggedPrefix
		}
	}
	switch {
	case len(line) == 0 || line[0] == '{':
	case len(line) > bsdStamp && line[3] == ' ' && line[6] == ' ' && line[9] == ':' && line[12] == ':':
		return cutTag(skipWords(line[bsdStamp:], 1))
	case len(line) > bsdStamp && line[4] == '-' && line[7] == '-' && line[10] == 'T' && line[13] == ':':
		if stamp, rest := cutByte(line, ' '); len(stamp) <= len(time.RFC3339Nano) && bytes.IndexByte(stamp, '\t') < 0 {
			return cutTag(rest)
		}
	case !isDigit(line[0]):
		if rest, ok := cutService(line); ok {
			return rest, taggedPrefix
		}
	}
	return nil, noPrefix
}

// cutService removes the name of a Compose service, which may be in colour.
func cutService(line []byte) (message []byte, found bool) {
	_, rest := cutByte(line, ' ')
	for len(rest) > 0 && rest[0] == ' ' {
		rest = rest[1:]
	}
	if len(rest) == 0 || rest[0] != '|' {
		return nil, false
	}
	const reset = "\x1b[0m"
	rest = bytes.TrimPrefix(rest[1:], []byte(reset))
	rest = bytes.TrimPrefix(rest, []byte(" "))
	return bytes.TrimPrefix(rest, []byte(reset)), true
}

// cutTag removes the sender's names that may follow a collector's time.
func cutTag(s []byte) ([]byte, prefix) {
	if bytes.HasPrefix(s, []byte("stdout F ")) || bytes.HasPrefix(s, []byte("stderr F ")) {
		return skipWords(s, 2), taggedPrefix
	}
	rest := s
	for range 2 {
		var word []byte
		word, rest = cutByte(rest, ' ')
		if bytes.HasPrefix(word, []byte("{")) {
			break
		}
		if len(word) > 0 && bytes.IndexByte(word, ':') == len(word)-1 {
			return rest, taggedPrefix
		}
	}
	return s, barePrefix
}

// cutStructuredData removes RFC 5424's "-" or [id name="value"] elements.
func cutStructuredData(s []byte) []byte {
	if !bytes.HasPrefix(s, []byte("[")) {
		return Trim(skipWords(s, 1))
	}
	for i := 0; i+1 < len(s); i++ {
		if s[i] == '\\' {
			i++
		} else if s[i] == ']' && s[i+1] == ' ' {
			return Trim(s[i+2:])
		}
	}
	return s
}

func skipWords(s []byte, n int) []byte {
	for range n {
		_, s = cutByte(s, ' ')
	}
	return s
}
