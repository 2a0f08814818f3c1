package logformat

import (
	"bytes"
	"slices"
)

// setParties reads what comes before the time in a common line:
//
//	client ident user          the standard
//	vhost client ident user    Apache's vhost_combined
//	client host user           lighttpd
//	client host ident user
//
// The ident is "-" on all but a few old servers, so the words around the first
// dash are the ones to read. That way an unknown prefix does no harm.
func (p *Parser) setParties(s []byte, r *Record) {
	first, rest := cutByte(s, ' ')
	before, user, hasDash := bytes.Cut(s, []byte(" - "))
	if !hasDash {
		var second []byte
		second, user = cutByte(rest, ' ')
		before = s[:min(len(first)+1+len(second), len(s))]
	}
	start := lastWord(before)
	word := before[start:]
	hasIdent := len(user) > 0 && (hasDash || bytes.Count(user, []byte(" ")) > 1)
	switch {
	case start != len(first)+1:
		r.Client = word
	case isClient(word, first, hasIdent):
		r.Client, r.Host = word, first
		if !hasDash && hasIdent {
			_, user = cutByte(user, ' ')
		}
	case looksLikeAddress(word) && isPublicAddress(word):
		r.ForwardedFor = word // if it is the server's own, no proxy will vouch for it
	case looksLikeHost(word):
		r.Host = word
	}
	if string(user) != "- " {
		p.setUser(bytes.TrimSpace(user), r)
	}
}

// lastWord returns where the last word starts. A list of addresses is one word.
func lastWord(s []byte) int {
	for start := len(s); ; start-- {
		start = bytes.LastIndexByte(s[:start], ' ') + 1
		if start < 2 || s[start-2] != ',' {
			return start
		}
	}
}

// isClient reports whether the second word is the client, and so the first a virtual host.
func isClient(second, first []byte, hasIdent bool) bool {
	if !looksLikeAddress(first) {
		return looksLikeAddress(second) || hasIdent
	}
	return hasIdent && looksLikeAddress(second) && (hasPort(first) || !hasPort(second))
}

// setUser takes the words in the user's place, up to the first that is another field.
func (p *Parser) setUser(text []byte, r *Record) {
	text = bytes.Trim(text, `"`)
	if lookOf(text) == addressLook && isPublicAddress(text) && r.ForwardedFor == nil {
		r.ForwardedFor = text
	}
	length := 0
	for word := range bytes.SplitSeq(text, []byte(" ")) {
		// An operator who names the field knows that it holds a user.
		if len(given(word)) == 0 || p.format.viewer.source != fromUser && !looksLikeUser(word) {
			break
		}
		length += len(word) + 1
	}
	if length > 0 {
		r.User = p.unescaped(text[:length-1])
	}
}

// looksLikeUser rules out what else people log in the user's place. Above all
// that is a request's id, which would make a viewer of each request.
func looksLikeUser(word []byte) bool {
	if bytes.IndexByte(word, '@') > 0 {
		return true
	}
	if lookOf(word) != otherLook || bytes.ContainsAny(word, "[:") || isLongHex(word) {
		return false
	}
	dots := bytes.Count(word, []byte("."))
	ending := word[bytes.LastIndexByte(word, '.')+1:]
	isHost := dots > 0 && slices.Contains(commonDomains, string(ending)) || dots > 1 && len(ending) <= len("com")
	return !isHost
}

var commonDomains = []string{"com", "net", "org", "edu", "gov", "info", "io", "tv", "fm", "example", "test", "local", "lan"}

// isLongHex reports whether a word is an id of 64 bits or more, such as nginx's $request_id or a UUID.
func isLongHex(word []byte) bool {
	return len(word) >= 16 && !slices.ContainsFunc(word, func(c byte) bool { return hexDigits[c] < 0 && c != '-' })
}
