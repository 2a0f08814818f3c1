package naming

import (
	"math"
	"strings"
	"unicode/utf8"
)

// This file has the few words that are enough, by themselves, to shorten an id.
// People have tracked the ids that follow from them, so they do not change. Words
// that count only together with other evidence are in renditions.go.

func isSeparator(r rune) bool { return r == '_' || r == '-' || r == '.' || r == ' ' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cutNumber parts a name from the digits that end it.
func cutNumber(name string) (before, digits string) {
	end := len(name)
	for end > 0 && isDigit(name[end-1]) {
		end--
	}
	return name[:end], name[end:]
}

func isNumber(word string) bool {
	before, digits := cutNumber(word)
	return before == "" && digits != ""
}

// isQuality reports whether a lower-case word can only be a size or a bitrate:
// "720p", "1080p60", "1280x720", "2500k".
func isQuality(word string) bool {
	digits := 0
	for digits < len(word) && isDigit(word[digits]) {
		digits++
	}
	if digits < 3 {
		return false
	}
	unit, after := cutNumber(word[digits:])
	switch unit {
	case "p":
		return digits <= 4 && len(after) <= 2
	case "x":
		return digits <= 4 && len(after) >= 3
	case "k", "kb", "kbps", "kbit":
		return after == ""
	}
	return false
}

func isHeight(word string) bool {
	switch word {
	case "144", "240", "288", "360", "432", "480", "540", "576", "720", "1080", "1440", "2160":
		return true
	}
	return false
}

// lower is strings.ToLower without the branch for each byte, which ids in hex defeat.
func lower(s string) string {
	nearest, all := uint(math.MaxUint), uint(0)
	for i := range len(s) {
		nearest, all = min(nearest, uint(s[i])-'A'), all|uint(s[i])
	}
	if nearest > 'Z'-'A' && all < utf8.RuneSelf {
		return s
	}
	return strings.ToLower(s)
}

// mayEndInCodec reports whether the digits that end a stem may belong to a word such as "h264".
func mayEndInCodec(stem string) bool {
	end := stem[max(len(stem)-len("264"), 0):]
	return end == "264" || end == "265" || len(end) == len("av1") && (end[0]|0x20 == 'v' || end[1]|0x20 == 'v')
}

// isRenditionWord reports whether a lower-case word tells a stream's renditions apart.
func isRenditionWord(word string) bool {
	switch word {
	case "audio", "video", "low", "lo", "mid", "med", "medium", "high", "hi", "hd", "sd", "uhd", "4k",
		"h264", "h265", "hevc", "av1", "vp9", "avc1", "hvc1", "aac", "mp4a":
		return true
	}
	return isQuality(word)
}

// isPiece reports whether a lower-case word, numbered or not, marks a piece of a stream.
func isPiece(word string) bool {
	switch word, _ = cutNumber(word); word {
	case "seg", "segment", "chunk", "frag", "fragment", "init", "filesequence":
		return true
	}
	return false
}

// isStockWord reports whether a lower-case word says nothing of which video it is.
func isStockWord(word string) bool {
	switch bare, digits := cutNumber(word); bare {
	case "", "index", "master", "playlist", "manifest", "chunklist", "main", "prog", "stream", "media", "data",
		"file", "part", "out", "output", "audio", "video", "track", "hls", "dash":
		return true
	case "v", "a", "f", "w", "b":
		return digits != ""
	}
	return isRenditionWord(word) || isPiece(word)
}

// isStockStem reports whether a file's stem leaves it to the folder to name the video.
func isStockStem(stem string) bool {
	first := true
	for word := range strings.FieldsFuncSeq(lower(stem), isSeparator) {
		if first && isPiece(word) {
			return true
		}
		// A short "v1" is a track, and a long "v100342" somebody's id.
		if bare, digits := cutNumber(word); first && len(bare) == 1 && len(digits) >= 6 {
			return false
		}
		if first = false; !isStockWord(word) {
			return false
		}
	}
	return true
}

// isStreamKey reports whether a stem made of filler is a name all the same, as
// people number their streams: "stream1", "video2", "1042".
func isStreamKey(stem string) bool {
	bare, digits := cutNumber(lower(stem))
	if bare == "" {
		return len(digits) >= 3 && digits[0] != '0' && !isHeight(digits)
	}
	return digits != "" && (bare == "stream" || bare == "video")
}

// trimWords removes from a stem's end each word that drop accepts, but never the first.
func trimWords(stem string, drop func(word string) bool) string {
	for {
		cut := strings.LastIndexFunc(stem, isSeparator)
		if cut <= 0 || cut+1 < len(stem) && !drop(lower(stem[cut+1:])) {
			return stem
		}
		stem = stem[:cut]
	}
}

// anyWord reports whether a test accepts any word of a name, given in lower case.
func anyWord(name string, is func(word string) bool) bool {
	name = lower(name)
	start := 0
	for end := range len(name) + 1 {
		if end < len(name) && !isBoundary(name[end]) {
			continue
		}
		if end > start && is(name[start:end]) {
			return true
		}
		start = end + 1
	}
	return false
}

func allWords(name string, is func(word string) bool) bool {
	return !anyWord(name, func(word string) bool { return !is(word) })
}

// isBoundary reports whether a byte parts the words of an id.
func isBoundary(c byte) bool { return boundaries[c] }

var boundaries = [256]bool{'/': true, '_': true, '-': true, '.': true, ' ': true, '(': true, ')': true, '[': true, ']': true, '@': true}

// wordAt returns the word of an id that begins at an offset.
func wordAt(id string, start int) string {
	end := start
	for end < len(id) && !isBoundary(id[end]) {
		end++
	}
	return id[start:end]
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

// lastBoundary returns where the last word of an id is parted from the rest, or -1.
func lastBoundary(id string) int {
	cut := len(id) - 1
	for cut >= 0 && !isBoundary(id[cut]) {
		cut--
	}
	return cut
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' }

// span returns how many bytes at the start of s pass a test.
func span(s string, passes func(byte) bool) int {
	n := 0
	for n < len(s) && passes(s[n]) {
		n++
	}
	return n
}
