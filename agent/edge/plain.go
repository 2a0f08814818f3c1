package edge

import (
	"bytes"
	"strings"

	"github.com/viewtally/viewtally/internal/media"
)

// This file has the quick tests that spare most paths a closer look.

// punctuation marks the bytes at which mayHoldSecret has something to decide.
var punctuation = [256]bool{'/': true, '=': true, ',': true, ';': true, ':': true, '@': true, '.': true, '%': true}

// splitFile returns where the file's name starts in a path without its media
// extension, and whether that name is plainly free of secrets.
func splitFile(path []byte) (file int, plain bool) {
	const shortestWowzaName = len("_w1_tk") + 16
	last := len(path) - 1
	for last >= 0 && !punctuation[path[last]] {
		last--
	}
	if last >= 0 && path[last] == '/' && len(path)-last <= shortestWowzaName {
		return last + 1, true
	}
	file = bytes.LastIndexByte(path[:last+1], '/') + 1
	return file, !mayHoldSecret(path[file:]) && !bytes.Contains(path[file:], []byte("_tk"))
}

// mayHoldSecret looks for what any secret has: the punctuation of a signature
// or an address, bare or percent-encoded, or a folder that is a time.
func mayHoldSecret(text []byte) bool {
	dots, folder := 0, 0
	for i, c := range text {
		if !punctuation[c] {
			continue
		}
		switch c {
		case '/':
			if isUnixTime(text[folder:i]) {
				return true
			}
			dots, folder = 0, i+1
		case '.':
			dots++
			if dots == 2 {
				return true
			}
		case '%':
			if isEncodedPunctuation(view(text[i+1:])) {
				return true
			}
		default:
			return true
		}
	}
	return false
}

// mayHoldSecretFolder looks for the secrets that only a folder can be: a ticket
// in brackets, a credential after its label, or an address with dashes.
func mayHoldSecretFolder(path []byte) bool {
	var before []byte
	start, dashes := 0, 0
	for i, c := range path {
		switch c {
		case '-', '_':
			dashes++
		case '/':
			folder := path[start:i]
			isTicket := bytes.HasSuffix(folder, []byte(")")) || bytes.HasSuffix(folder, []byte("%29"))
			if isTicket || dashes >= 3 && hasDashedAddress(folder) || media.IsCredential(view(before), view(folder)) {
				return true
			}
			before, start, dashes = folder, i+1, 0
		}
	}
	return false
}

func isEncodedPunctuation(hex string) bool {
	return len(hex) >= 2 && (hex[0] == '2' || hex[0] == '3') && isLetter(hex[1]) || strings.HasPrefix(hex, "40")
}
