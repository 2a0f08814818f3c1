package naming

import (
	"strings"

	"github.com/viewtally/viewtally/internal/media"
)

// This file recognises the parts of a path that a machine made up.

const (
	uuidShape          = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	shortestHexID      = 24
	shortestUniqueName = 16
)

func isHex(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

// uuidEnd returns where the first UUID in s ends, or -1.
func uuidEnd(s string) int {
next:
	for start := 0; start+len(uuidShape) <= len(s); start++ {
		if s[start+8] != '-' {
			continue
		}
		for i := range len(uuidShape) {
			c := s[start+i]
			if uuidShape[i] == 'x' && !isHex(c) || uuidShape[i] == '-' && c != '-' {
				continue next
			}
		}
		return start + len(uuidShape)
	}
	return -1
}

// throughUUID returns an id as far as its first UUID.
func throughUUID(id string) string {
	if end := uuidEnd(id); end >= 0 {
		return id[:end]
	}
	return id
}

// anchorOf returns a part that is a UUID or a long id in hex, in the one spelling
// that all its spellings share. It returns "" for any other part.
func anchorOf(part string) string {
	if len(part) == len(uuidShape) && uuidEnd(part) >= 0 {
		part = strings.ReplaceAll(part, "-", "")
	}
	if len(part) < shortestHexID || isNumber(part) {
		return ""
	}
	for i := range len(part) {
		if !isHex(part[i]) {
			return ""
		}
	}
	return lower(part)
}

// isRandom reports whether a part changes between digits, small letters and
// capitals more often than a name that someone chose.
func isRandom(part string) bool {
	const shortest, fewestChanges = 10, 4
	if len(part) < shortest {
		return false
	}
	changes, last := 0, byte(0)
	for i := range len(part) {
		var kind byte
		switch c := part[i]; {
		case isDigit(c):
			kind = '0'
		case 'a' <= c && c <= 'z':
			kind = 'a'
		case 'A' <= c && c <= 'Z':
			kind = 'A'
		case c == ' ' || c >= 0x80:
			return false
		}
		// A capital that begins a word is no sign of chance.
		if kind != 0 && last != 0 && kind != last && (last != 'A' || kind != 'a') {
			changes++
		}
		last = kind
	}
	return changes >= max(fewestChanges, len(part)/6) && !isCamelCase(part) || anchorOf(part) != ""
}

// isCamelCase reports whether most of a name is words with capitals, as in Week1Lecture2.
func isCamelCase(name string) bool {
	const shortestWord = 3
	inWords := 0
	for i := range len(name) {
		if 'A' > name[i] || name[i] > 'Z' {
			continue
		}
		if length := 1 + span(name[i+1:], isLetter); length >= shortestWord {
			inWords += length
		}
	}
	return atLeast(inWords, len(name), 55)
}

// isUnixTime reports whether a part is a time of these decades, in seconds or
// milliseconds, or in seconds in hex.
func isUnixTime(part string) bool {
	if len(part) == 8 {
		return strings.Trim(lower(part), "0123456789abcdef") == "" && '5' <= part[0] && part[0] <= '7'
	}
	return media.IsUnixTime(part)
}

// isLongNumber reports whether a lower-case word is a number, perhaps in hex, that is too long to be a title's.
func isLongNumber(word string) bool {
	const shortest = 6
	return len(word) >= shortest && strings.Trim(word, "0123456789abcdef") == ""
}

// isShortID reports whether a name mixes its cases as "LXgyEWl0" does, and no title would.
func isShortID(name string) bool {
	const shortest = 8
	if len(name) < shortest || strings.ContainsFunc(name, isSeparator) {
		return false
	}
	return name[1:] != lower(name[1:]) && name != strings.ToUpper(name) && !isCamelCase(name)
}

// uniqueNameOf returns a part of a path, in one spelling, if no other video can have it by chance.
func uniqueNameOf(part string) string {
	if len(part) < shortestUniqueName {
		return ""
	}
	if anchor := anchorOf(part); anchor != "" {
		return anchor
	}
	if isRandom(part) && !strings.ContainsAny(part, "._-") {
		return part
	}
	return ""
}
