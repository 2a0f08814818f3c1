package logformat

import (
	"bytes"
	"net/netip"
	"regexp"
	"slices"
)

// A look is what a value seems to be, where a log does not name it.
type look uint8

const (
	blankLook look = iota
	otherLook
	addressLook // or a list of them
	urlLook
	agentLook // a product and its version, or a name and a comment
	mediaTypeLook
	secondsLook // N.NNN, as nginx writes a duration
)

func lookOf(value []byte) look {
	value = given(value)
	if len(value) == 0 {
		return blankLook
	}
	switch {
	case isSeconds(value):
		return secondsLook
	case bytes.HasPrefix(value, []byte("Mozilla/5.")): // these two only save time
		return agentLook
	case bytes.HasPrefix(value, []byte("https://")):
		return urlLook
	}
	word, _ := cutByte(value, ' ')
	before, after := cutByte(word, '/')
	switch {
	case !isCapitalised(value) && bytes.HasSuffix(before, []byte(":")) && bytes.HasPrefix(after, []byte("/")):
		return urlLook
	case len(after) > 0 && slices.Contains(topLevelTypes, string(before)):
		if bytes.ContainsAny(word, ",*") {
			return otherLook // what a client accepts
		}
		return mediaTypeLook
	case isProduct(before, after) || isLetter(value[0]) && bytes.Contains(value, []byte(" (")) && bytes.IndexByte(word, '=') < 0:
		return agentLook
	case !isCapitalised(value) && looksLikeAddress(lastHop(value)):
		return addressLook
	}
	return otherLook
}

// isCapitalised reports whether a value opens like a name, as nearly all user
// agents do. No other look does, though an IPv6 address may be in capitals.
func isCapitalised(s []byte) bool {
	return len(s) > 1 && isUpper(s[0]) && (s[0] > 'F' || hexDigits[s[1]] < 0)
}

var topLevelTypes = []string{"video", "audio", "application", "text", "image", "font", "binary", "multipart"}

// isProduct reports whether the two sides of a slash are a program's name and version.
func isProduct(name, version []byte) bool {
	_, digits := leadingNumber(version)
	if digits == 0 || digits < len(version) && version[digits] != '.' {
		return false
	}
	return len(name) > 0 && len(name) <= 64 && bytes.IndexByte(name, '=') < 0 && string(name) != "HTTP"
}

func isSeconds(s []byte) bool {
	point := len(s) - len(".000")
	return point > 0 && s[point] == '.' && isNumber(s[:point]) && isNumber(s[point+1:])
}

func isNumber(s []byte) bool {
	_, ok := wholeNumber(s)
	return ok
}

func lastHop(list []byte) []byte {
	return bytes.TrimSpace(list[bytes.LastIndexByte(list, ',')+1:])
}

// looksLikeAddress is a quick test for an IP address, with or without a port, or a list of them.
func looksLikeAddress(s []byte) bool {
	dots, colons, letters := 0, 0, 0
	for _, c := range s {
		switch {
		case isDigit(c), c == ',', c == ' ', c == '[', c == ']':
		case c == '.':
			dots++
		case c == ':':
			colons++
		case hexDigits[c] >= 0:
			letters++
		default:
			return false
		}
	}
	return colons >= 2 || dots >= 3 && letters == 0
}

// isPublicAddress reports whether a list opens with an address on the internet, with no port.
// That is how a forwarded client looks, unlike the upstream server that nginx may log.
func isPublicAddress(list []byte) bool {
	first, _ := cutByte(list, ',')
	address, err := netip.ParseAddr(string(first))
	return err == nil && address.IsGlobalUnicast() && !address.IsPrivate()
}

// hasPort reports whether a name or an address is followed by a port.
func hasPort(s []byte) bool {
	return bytes.Count(s, []byte(":")) == 1 || bytes.Contains(s, []byte("]:"))
}

// looksLikeHost reports whether a word could be a Host header.
func looksLikeHost(s []byte) bool {
	for _, c := range s {
		if !isLetter(c) && !isDigit(c) && c != '.' && c != '-' && c != ':' && c != '_' {
			return false
		}
	}
	return bytes.ContainsAny(s, ".:") || string(s) == "localhost"
}

// isTorn reports whether a quoted value runs on into another line, as when a
// server stopped in the middle of one. Such a value holds that line's time, and
// holds or ends at the quote that opens one of its fields.
func isTorn(value []byte) bool {
	return (bytes.HasSuffix(value, []byte(" ")) || bytes.IndexByte(value, '"') >= 0) && dateAndTime.Match(value)
}

var dateAndTime = regexp.MustCompile(`\d\d[:T ]\d\d:\d\d:\d\d`)
