package logformat

import (
	"bytes"
	"errors"
	"regexp"
)

// isMessage reports whether a line that gave no request is one of a server's own
// messages, and not a request in some unknown format. A line that a collector
// has tagged with its sender needs no other sign than that it is no request.
func isMessage(line []byte, tagged bool) bool {
	switch severityOf(line) {
	case trouble: // such a message often quotes the request
		return true
	case routine:
		tagged = true
	}
	return (tagged || otherMessage.Match(line[:min(len(line), messageHead)])) && !holdsRequest(line)
}

// messageHead is how far into a line the signs of a message are looked for.
const messageHead = 128

// otherMessage matches the messages that have no severity.
var otherMessage = regexp.MustCompile(`^(?:` +
	`\s|[}\]],?$` + // the later lines of a stack trace or an object
	`|\S+\.(?:env)?sh: |s6-rc: |❯ ` + // a container's start-up scripts
	`|AH\d{5}: ` + // Apache
	`|(?:Proxy|Server|Backup Server|[Bb]ackend|Health check|Stopping|Pausing) \S+ ` + // HAProxy
	`|-- [A-Z].* --$` + // journalctl
	`|Attaching to |\S+ exited with code \d` + // Compose
	`|[\d: -]+\(\S+\.c\.\d+\) ` + // lighttpd
	`)`)

type severity uint8

const (
	noSeverity severity = iota
	routine             // access logs too may be written at these levels
	trouble
)

var severities = map[string]severity{
	"trace": routine, "debug": routine, "dbg": routine, "verbose": routine, "info": routine, "inf": routine, "notice": routine,
	"warn": trouble, "warning": trouble, "wrn": trouble, "error": trouble, "err": trouble, "crit": trouble,
	"critical": trouble, "alert": trouble, "emerg": trouble, "fatal": trouble, "panic": trouble,
}

// severityOf finds a word such as [error], INFO or level=warn early in a line.
func severityOf(line []byte) severity {
	head := colour.ReplaceAll(line[:min(len(line), messageHead)], []byte(" "))
	for word := range bytes.FieldsFuncSeq(head, isDelimiter) {
		if len(word) <= len("critical") {
			if s := severities[string(bytes.ToLower(word))]; s != noSeverity {
				return s
			}
		}
		if word[0] == '/' || string(word) == "GET" {
			break // what follows is a client's
		}
	}
	return noSeverity
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

func isDelimiter(c rune) bool {
	switch c {
	case ' ', '\t', '"', '\'', '[', ']', '|', ',', ';', '=', ':', '{', '}', '\\':
		return true
	}
	return false
}

// holdsRequest reports whether a line has both a path and a status.
func holdsRequest(line []byte) bool {
	var path, status bool
	for word := range bytes.FieldsFuncSeq(line, isDelimiter) {
		code, ok := wholeNumber(word)
		status = status || ok && len(word) == 3 && code >= 200 && code < 600
		path = path || word[0] == '/'
	}
	return path && status
}

// orMessage returns ErrMessage in place of the reason why a server's own message is no request.
func orMessage(err error, line []byte, tagged bool) error {
	if err != nil && !recordsNothing(err) && !errors.Is(err, errTorn) && isMessage(line, tagged) {
		return ErrMessage
	}
	return err
}
