package media

import "strings"

// A label is a word that announces a credential, as in /token/9f86d081/.
type label uint8

const (
	noLabel     label = iota
	likelyLabel       // a word with other meanings too
	sureLabel
)

// labelOf ignores case, dashes and underscores.
func labelOf(word string) label {
	var buffer [len("x-access-token")]byte
	if len(word) > len(buffer) {
		return noLabel
	}
	letters := buffer[:0]
	for i := range len(word) {
		if word[i] != '-' && word[i] != '_' {
			letters = append(letters, word[i]|0x20)
		}
	}
	switch strings.TrimPrefix(string(letters), "x") {
	case "token", "accesstoken", "authtoken", "apitoken", "sessiontoken", "apikey", "authkey", "accesskey", "secretkey",
		"sig", "hmac", "jwt", "password", "sessionid":
		return sureLabel
	case "key", "auth", "sign", "signature", "secret", "tokens", "ticket":
		return likelyLabel
	}
	return noLabel
}

// IsCredential reports whether a folder is a secret, given the folder before it.
// Titles, dates and versions are not, whatever they follow.
func IsCredential(before, folder string) bool {
	const shortest = 8
	if len(folder) < shortest {
		return false
	}
	kind := labelOf(before)
	if kind == noLabel || IsStandIn(folder) {
		return false
	}
	changes := countChanges(folder)
	isDense := changes*shortest >= len(folder)
	if strings.ContainsAny(folder, "-_.% ") {
		return changes >= 3 && isDense
	}
	return changes >= 2 && isDense || changes >= 1 && kind == sureLabel
}

// countChanges counts the steps between a letter and a digit, and from a small
// letter to a capital. Random text has many, and words have few.
func countChanges(s string) (changes int) {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	isSmall := func(c byte) bool { return 'a' <= c && c <= 'z' }
	isCapital := func(c byte) bool { return 'A' <= c && c <= 'Z' }
	for i := 1; i < len(s); i++ {
		a, b := s[i-1], s[i]
		switch {
		case b == '%':
			i += len("20") + 1 // an encoded character parts words
		case isDigit(a) && (isSmall(b) || isCapital(b)), isDigit(b) && (isSmall(a) || isCapital(a)), isSmall(a) && isCapital(b):
			changes++
		}
	}
	return changes
}
