package edge

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/agent/logformat"
)

// suspiciousSize is more than a page weighs, and about half a minute of radio.
const suspiciousSize = 512 << 10

// mightBeMedia reports whether a request that showed no evidence is still worth its operator's look.
func mightBeMedia(record *logformat.Record, path, query []byte) bool {
	if !delivered(record, suspiciousSize) {
		return false
	}
	if _, decisive := evidenceOfType(record.ContentType); decisive {
		return false
	}
	c := clientOf(record.UserAgent)
	switch {
	case c == otherClient && len(record.UserAgent) > 0:
		return false
	case c != barePlayer && !hidesItsType(path):
		return false
	}
	return !namesFile(path, query, isOtherFile) && !isBesideMedia(path, query)
}

// wordPattern matches a part of a path that is made of words, and so is neither an id nor a secret.
var wordPattern = regexp.MustCompile(`^([A-Z]?[a-z]{1,15}([-_.A-Z][a-z]{2,15}){0,3}[-_]?\d{0,3})?$`)

// patternOf returns a regular expression for a path and those like it, fit to be shown and stored.
func patternOf(path []byte) string {
	const mostParts = 12
	var pattern []string
	for part := range bytes.SplitSeq(path, []byte("/")) {
		extension := extensionOf(part)
		switch {
		case len(pattern) == mostParts:
			return "^" + strings.Join(pattern, "/") + "/"
		case wordPattern.Match(part):
			pattern = append(pattern, regexp.QuoteMeta(string(part)))
		case len(extension) > 0 && len(extension) <= 4 && wordPattern.Match(extension):
			pattern = append(pattern, `[^/]+\.`+string(extension))
		default:
			pattern = append(pattern, "[^/]+")
		}
	}
	return "^" + strings.Join(pattern, "/") + "$"
}

// A suspect stands for skipped requests that might be media.
type suspect struct {
	pattern   string
	parameter string // that seems to name the video, if any
	bytes     int64
}

// suspects holds the heaviest patterns. A newcomer takes over the place and the
// bytes of the lightest, so one with over an eighth of all bytes is never lost.
type suspects [8]suspect

func byBytes(a, b suspect) int { return cmp.Compare(a.bytes, b.bytes) }

func (s *suspects) add(other suspect) {
	if other.bytes == 0 {
		return
	}
	i := slices.IndexFunc(s[:], func(known suspect) bool { return known.pattern == other.pattern })
	if i < 0 {
		i = slices.Index(s[:], slices.MinFunc(s[:], byBytes))
	}
	other.bytes += s[i].bytes
	s[i] = other
}

func (s *suspects) total() (total int64) {
	for _, known := range s {
		total += known.bytes
	}
	return total
}

// flags returns what would keep the heaviest pattern's requests.
func (s *suspects) flags() string {
	heaviest := slices.MaxFunc(s[:], byBytes)
	flags := "--keep '" + heaviest.pattern + "'"
	if heaviest.parameter != "" {
		flags += " --keep-param " + heaviest.parameter
	}
	return flags
}
