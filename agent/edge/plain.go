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
// or an address, bare or percent-encoded, or a folder that may be one.
func mayHoldSecret(text []byte) bool {
	var before []byte
	dots, folder := 0, 0
	for i, c := range text {
		if !punctuation[c] {
			continue
		}
		switch c {
		case '/':
			if mayBeSecretFolder(before, text[folder:i]) {
				return true
			}
			before, dots, folder = text[folder:i], 0, i+1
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

// mayBeSecretFolder looks for the secrets that only a folder can be: a time, a
// ticket in brackets, a credential after its label, or an address with dashes.
func mayBeSecretFolder(before, folder []byte) bool {
	const shortest = len("1-2-3-4")
	if len(folder) < shortest {
		return false
	}
	if isUnixTime(folder) || folder[len(folder)-1] == ')' || string(folder[len(folder)-3:]) == "%29" {
		return true
	}
	dashes := bytes.Count(folder, []byte("-")) + bytes.Count(folder, []byte("_"))
	return dashes >= 3 && hasDashedAddress(folder) || media.IsCredential(view(before), view(folder))
}

func isEncodedPunctuation(hex string) bool {
	return len(hex) >= 2 && (hex[0] == '2' || hex[0] == '3') && isLetter(hex[1]) || strings.HasPrefix(hex, "40")
}
