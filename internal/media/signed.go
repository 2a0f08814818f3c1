package media

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

const (
	standInPrefix = "signed-"
	standInLength = len(standInPrefix) + 16

	// shortestSigned is the length of "token=x".
	shortestSigned = 7
	// shortestHash is the length from which a run of letters and digits may be a hash.
	shortestHash = 16
)

// AppendStandIn appends what takes the place of a secret in a path, given the
// secret's keyed hash.
func AppendStandIn(dst []byte, hash uint64) []byte {
	var digest [8]byte
	binary.BigEndian.PutUint64(digest[:], hash)
	return hex.AppendEncode(append(dst, standInPrefix...), digest[:])
}

// IsStandIn reports whether a part of a path is what AppendStandIn writes.
func IsStandIn(part string) bool {
	return len(part) == standInLength && strings.HasPrefix(part, standInPrefix) &&
		strings.Trim(part[len(standInPrefix):], "0123456789abcdef") == ""
}

// The punctuation of which every signature has some.
const (
	hasEquals = 1 << iota
	hasComma
	hasDot
	hasColon
	hasBracket
)

var punctuation = [256]uint8{'=': hasEquals, ',': hasComma, '.': hasDot, ':': hasColon, '(': hasBracket}

// ticketPattern matches ASP.NET's cookieless session, anonymous id and login, and a CDN's "sec(…)".
var ticketPattern = regexp.MustCompile(`^(\((X\(1\))?([SAF]\([\w-]+\))+\)|sec\d?\([\w=+.~-]{8,}\))$`)

// IsSigned reports whether one folder of a decoded path is, by its look, a
// signature, a token or a person's address, or the stand-in for one. A bare
// random string is not, because it may as well be the video's id.
func IsSigned(part string) bool {
	if len(part) < shortestSigned {
		return false
	}
	var found uint8
	for i := range len(part) {
		found |= punctuation[part[i]]
	}
	switch {
	case found == 0:
		return IsStandIn(part)
	case found&hasEquals != 0 && hasSecretPair(part):
		return true
	case found&hasBracket != 0 && (part[0] == '(' || part[0] == 's') && ticketPattern.MatchString(part):
		return true
	case found&hasComma != 0 && isHashWithExpiry(part):
		return true
	case found&hasDot != 0 && (holdsJWT(part) || holdsIPv4(part)):
		return true
	}
	return found&hasColon != 0 && holdsIPv6(part)
}

// A keyKind says what the value of a key must be, for the pair to mark a signature.
type keyKind uint8

const (
	plainKey   keyKind = iota
	secretKey          // anything
	hashKey            // a hash, or anything if a time comes with it
	expiryKey          // a time
	addressKey         // an address
)

var (
	secretEndings = []string{
		"token", "hmac", "signature", "secret", "password", "passwd", "jwt", "hdnts", "hdntl", "sessionid", "sessid",
	}
	keyPrefixes = []string{"", "api", "auth", "access", "client", "wmsauth", "ws", "tx", "wowzatoken"}
)

// kindOf goes by a key's last word, alone or after a known prefix, as in
// "auth_key", "apikey" and "wowzatokenhash" but not "monkey".
func kindOf(key string) keyKind {
	key = strings.TrimRight(strings.ToLower(key), "_")
	if slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(key, ending) }) {
		return secretKey
	}
	if labelOf(key) == sureLabel {
		return secretKey
	}
	key = key[max(strings.LastIndexByte(key, '_'), strings.LastIndexByte(key, '-'))+1:]
	for _, prefix := range keyPrefixes {
		word, found := strings.CutPrefix(key, prefix)
		if !found {
			continue
		}
		switch word {
		case "key", "hash", "md5", "sha1", "sha256", "sig", "sign", "auth", "policy", "session", "secure", "sid", "st":
			return hashKey
		case "exp", "expire", "expires", "expiry", "expiration", "validto", "deadline", "ttl", "e":
			return expiryKey
		case "ip", "addr":
			return addressKey
		}
	}
	return plainKey
}

var separatesPairs = [256]bool{'&': true, ',': true, '~': true, ';': true, '!': true}

// hasSecretPair reports whether a list of key=value pairs is a signature.
func hasSecretPair(list string) bool {
	var hasHashKey, hasTime bool
	for list != "" {
		end := 0
		for end < len(list) && !separatesPairs[list[end]] {
			end++
		}
		key, value, _ := strings.Cut(list[:end], "=")
		list = list[min(end+1, len(list)):]
		if value == "" {
			continue
		}
		kind, isTime := kindOf(key), IsUnixTime(value)
		switch {
		case kind == secretKey, kind == hashKey && isHash(value), kind == expiryKey && isTime,
			kind == addressKey && isAddress(value):
			return true
		}
		hasHashKey, hasTime = hasHashKey || kind == hashKey, hasTime || isTime
	}
	return hasHashKey && hasTime
}

// isHashWithExpiry reports whether a list with commas has a hash and a time, as
// CDN77 and many users of nginx's secure_link write them.
func isHashWithExpiry(list string) bool {
	var hasHash, hasTime bool
	for item := range strings.SplitSeq(list, ",") {
		hasHash = hasHash || isHash(item)
		hasTime = hasTime || IsUnixTime(item)
	}
	return hasHash && hasTime
}

// isHash reports whether s may be a digest in hex or base64, rather than words.
func isHash(s string) bool {
	if len(s) < shortestHash {
		return false
	}
	mixed := false
	for _, c := range []byte(s) {
		switch {
		case '0' <= c && c <= '9', 'A' <= c && c <= 'Z':
			mixed = true
		case 'a' <= c && c <= 'z', strings.IndexByte("-_+/=", c) >= 0:
		default:
			return false
		}
	}
	return mixed
}

// IsUnixTime reports whether s is a time of these decades, in seconds or milliseconds.
func IsUnixTime(s string) bool {
	return (len(s) == 10 || len(s) == 13) && (s[0] == '1' || s[0] == '2') && strings.Trim(s, "0123456789") == ""
}

// holdsJWT looks for three parts with dots between, of which the first is a JSON object in base64.
func holdsJWT(part string) bool {
	_, rest, _ := strings.Cut(part, "eyJ")
	header, rest, _ := strings.Cut(rest, ".")
	return isHash("eyJ"+header) && strings.Contains(rest, ".")
}

func isAddress(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil
}

// holdsIPv4 looks for a public address. A private or multicast one is left
// alone, since it usually names a camera or a channel. So are four small
// numbers and a last one of zero, which are far more often a version or a lesson.
func holdsIPv4(part string) bool {
	if strings.Count(part, ".") < 3 {
		return false
	}
	const smallNumber = 31
	for run := range strings.FieldsFuncSeq(part, func(c rune) bool { return c != '.' && (c < '0' || c > '9') }) {
		address, err := netip.ParseAddr(strings.Trim(run, "."))
		if err != nil || !address.IsGlobalUnicast() || address.IsPrivate() {
			continue
		}
		if octets := address.As4(); octets[3] != 0 && slices.Max(octets[:]) > smallNumber {
			return true
		}
	}
	return false
}

var publicIPv6 = netip.MustParsePrefix("2000::/3")

func holdsIPv6(part string) bool {
	isForeign := func(c rune) bool { return !strings.ContainsRune("0123456789abcdefABCDEF:", c) }
	for run := range strings.FieldsFuncSeq(part, isForeign) {
		if address, err := netip.ParseAddr(run); err == nil && publicIPv6.Contains(address) {
			return true
		}
	}
	return false
}
