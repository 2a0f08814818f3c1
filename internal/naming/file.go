package naming

import (
	"strings"

	"github.com/viewtally/viewtally/internal/hashed"
	"github.com/viewtally/viewtally/internal/media"
)

// A File is what the last part of a path says.
type File struct {
	Class media.Class

	stem  string // without the extension
	name  string // the video's, or empty if the folder names it
	shape Shape
	// open is the start of a piece's stem, if a manifest's name could be all or part
	// of it although the piece's own name is less: "ep10" for ep103.ts, "41_" for 41_0_7.ts.
	open string
}

// Plain reports whether the file is media whose place follows from its folder
// and the returned shape alone.
func (f *File) Plain() (shape Shape, plain bool) {
	return f.shape, f.name == "" && f.open == "" && (f.Class == media.Segment || f.Class == media.File)
}

// FileKey returns a key that is the same only for files that read the same. Ten
// segments of a stream share one, since the last digit of their number says nothing.
func FileKey(raw string) hashed.Key {
	class, end := media.Classify(raw)
	stem := raw[:end]
	if class != media.Segment || end == 0 || !isDigit(stem[end-1]) {
		return hashed.Of(raw)
	}
	if strings.Contains(stem, "%") || mayEndInCodec(stem) || uuidEnd(stem) == end {
		return hashed.Of(raw)
	}
	var extension uint64
	for _, c := range []byte(raw[end:]) {
		extension = extension<<8 | uint64(c)
	}
	return hashed.Salted(stem[:end-1], extension)
}

// ReadFile reads what follows a path's last slash, as it was sent.
func ReadFile(raw string) File {
	decoded := Decode(raw)
	class, end := media.Classify(decoded)
	f := File{Class: class, stem: decoded[:end], shape: Media}
	extension := lower(decoded[end:])
	_, digits := cutNumber(f.stem)
	switch {
	case class == media.Other:
		f.readBare()
	case class == media.Manifest:
		f.readManifest(extension == ".mpd")
	case class == media.Segment || digits != "" && extension == ".aac":
		f.readSegment(extension == ".ts")
	default:
		f.readWhole()
	}
	if end := uuidEnd(f.stem); end >= 0 {
		f.name, f.open = f.stem[:end], ""
	}
	return f
}

// AsManifest returns the file as read by someone who knows it to be a manifest.
func (f File) AsManifest() File {
	f.Class, f.name = media.Manifest, ""
	f.readManifest(false)
	return f
}

// readBare reads a name with no media extension. Unless it is a numbered piece, it is kept whole.
func (f *File) readBare() {
	first, _, _ := strings.Cut(strings.Map(unifySeparators, lower(f.stem)), "_")
	if isPiece(first) && hasDigit(f.stem) {
		return
	}
	f.name = f.stem
	f.shape |= Whole
}

func unifySeparators(r rune) rune {
	if isSeparator(r) {
		return '_'
	}
	return r
}

func isPieceSuffix(word string) bool {
	bare, _ := cutNumber(word)
	return isRenditionWord(word) || isPiece(word) || bare == "stream" && word != bare
}

func (f *File) readManifest(dash bool) {
	f.shape = Manifest
	if stem := trimWords(f.stem, isPieceSuffix); !isStockStem(stem) || isStreamKey(stem) {
		f.name = stem
	} else {
		f.name = leadingNumber(f.stem)
	}
	dropped := f.stem[len(f.name):]
	switch {
	case dash:
		f.shape |= DASH
	case anyWord(f.stem, func(word string) bool { return word == "master" }):
		f.shape |= Master
	case anyWord(dropped, isRenditionWord), isNumber(f.name) && dropped != "":
		f.shape |= Trimmed
	}
}

func (f *File) readSegment(transportStream bool) {
	before, digits := cutNumber(f.stem)
	if key, dashed := strings.CutSuffix(before, "-"); dashed && transportStream && isStreamKey(key) {
		f.name = key // as nginx-rtmp writes them
	} else if !isStockStem(f.stem) {
		f.name = trimWords(before, isPieceSuffix)
	}
	if anyWord(before[min(len(f.name), len(before)):], isRenditionWord) {
		f.shape |= Trimmed
	}
	f.open = f.possibleName(before, digits)
	if f.name == "" && digits == "" && isPiece(lower(f.stem)) && lower(f.stem) != "init" {
		f.shape |= Unnumbered
	}
}

// possibleName returns the value of open, for a piece whose stem ends in some digits.
func (f *File) possibleName(before, digits string) string {
	number := leadingNumber(f.stem)
	switch {
	case f.name == "" && number != "" && before != "":
		return number + "_"
	case f.name == "" && !allWords(before, mayBeStockWord):
		return mentionMark + before[min(len(wordAt(before, 0))+1, len(before)):]
	case len(digits) < 2:
		return "" // a piece has a number of its own, so no digit is left for the name
	case f.name != "" && f.shape.Has(Trimmed):
		return "" // a rendition ends the name
	}
	head := f.stem[:len(f.stem)-1]
	mayBeVideoNumber := before == "" && leadingNumber(head) != ""
	if f.name != "" || isStreamKey(head) || mayBeVideoNumber {
		return head
	}
	return ""
}

// mentionMark opens what follows the first word of a piece such as chunk-jazz1-014.m4s,
// which may begin with its manifest's name.
const mentionMark = "/"

// leadingNumber returns a stem's first word, if that may be a video's number rather than a height or a bitrate.
func leadingNumber(stem string) string {
	word := wordAt(stem, 0)
	if !isNumber(word) || word[0] == '0' || isHeight(word) || strings.HasSuffix(word, "000") {
		return ""
	}
	return word
}

func (f *File) readWhole() {
	f.shape |= Whole
	f.name = trimWords(f.stem, func(word string) bool { return isQuality(word) || word == "init" })
	if f.name != f.stem || isNamedLikeATrack(f.name) {
		f.shape |= Track
	}
	if !allWords(f.name, isStockWord) {
		return
	}
	f.shape |= Track
	words := strings.FieldsFunc(lower(f.name), isSeparator)
	if len(words) == 0 || isPiece(words[0]) || isQuality(words[0]) {
		f.name = ""
	}
}

// isNamedLikeATrack reports whether a whole file's name has a rendition or a
// piece in it, or ends in a number that is no part of a random id.
func isNamedLikeATrack(name string) bool {
	if before, digits := cutNumber(name); digits != "" && !isRandom(name) {
		return before == "" || isSeparator(rune(before[len(before)-1])) || !hasDigit(before)
	}
	return anyWord(name, mayMarkTrack)
}
