package rules

import (
	"cmp"
	"strings"

	"github.com/viewtally/viewtally/internal/media"
)

// A fileName is what the built-in naming learns from the last part of a path.
type fileName struct {
	decoded string
	stem    string // without the extension
	class   media.Class
	name    string // the video's, or empty if the folder names it
	// numbered says that a manifest's stem could end within the stem's last digits.
	numbered bool
	digits   Stem // if numbered
	// vague says that a whole file may be a track of a manifest beside it.
	vague bool
	// plain says that it is media, and that the folder alone names its video.
	plain bool
}

func readFileName(raw string) fileName {
	f := fileName{decoded: decode(raw)}
	class, end := media.Classify(f.decoded)
	f.class, f.stem = class, f.decoded[:end]
	_, digits := cutNumber(f.stem)
	lower := strings.ToLower(f.decoded)

	switch uuid := uuidEnd(f.stem); {
	case uuid >= 0:
		f.name = f.stem[:uuid]
	case class == media.Other:
		f.name = f.stem
	case class == media.Manifest:
		f.nameManifest()
	case class == media.Segment || digits != "" && strings.HasSuffix(lower, ".aac"):
		f.nameSegment(strings.HasSuffix(lower, ".ts"))
	default:
		f.nameWholeFile()
	}
	if f.numbered && class == media.Manifest {
		f.digits = stemOf(f.stem)
	} else if f.numbered {
		// No claim takes in the last digit, so ten segments can share a stem, and a run.
		f.digits = stemOf(f.stem[:len(f.stem)-1] + "0")
	}
	f.plain = f.name == "" && !f.numbered && (class == media.Segment || class == media.File)
	return f
}

func isStreamPart(word string) bool {
	bare, _ := cutNumber(word)
	return isTrack(word) || isPiece(word) || bare == "stream" && word != bare
}

func (f *fileName) nameManifest() {
	if stem := trimWords(f.stem, isStreamPart); !isAnonymous(stem) || isStreamKey(stem) {
		f.name = stem
	}
	_, digits := cutNumber(f.stem)
	f.numbered = f.name == f.stem && digits != ""
}

func (f *fileName) nameSegment(transportStream bool) {
	before, digits := cutNumber(f.stem)
	if key, dashed := strings.CutSuffix(before, "-"); dashed && transportStream && isStreamKey(key) {
		f.name = key // as nginx-rtmp writes them
	} else if !isAnonymous(f.stem) {
		f.name = trimWords(before, isStreamPart)
	}
	f.numbered = len(digits) > 1 && (f.name != "" || isStreamKey(f.stem[:len(f.stem)-1]))
}

func (f *fileName) nameWholeFile() {
	f.name = trimWords(f.stem, func(word string) bool { return isQuality(word) || word == "init" })
	words := strings.FieldsFunc(strings.ToLower(f.name), isSeparator)
	for _, word := range words {
		if !isFiller(word) {
			return
		}
	}
	if len(words) == 0 || isPiece(words[0]) || isQuality(words[0]) {
		f.name = ""
	}
	f.vague = f.name != ""
}

// A naming is the video that a path stands for.
type naming struct {
	video string
	note  *uint32 // see Run.Note
	loose Stem    // set if the viewer's manifests may say otherwise
}

// set gives n the built-in naming of a file in a folder.
func (n *naming) set(dir *folder, file *fileName) {
	before := n.video
	n.video, n.note, n.loose = dir.video, &dir.note, dir.loose
	repeats := file.name != "" && repeatsFolder(dir, file)
	switch {
	case dir.whole:
		return
	case file.class == media.Other:
		*n = naming{video: cmp.Or(dir.path+file.name, "/")}
		return
	case file.name != "" && !repeats:
		n.video, n.note, n.loose = join(dir.prefix, file.name, before), nil, Stem{}
	}
	switch {
	case repeats || file.class == media.Manifest:
	case file.vague:
		n.loose = Stem{dir.family, vagueFile}
	case file.numbered && n.loose.IsZero():
		n.loose = file.digits.in(dir.prefixHash)
	}
}

// join returns prefix and name as one. The next segment of a stream mostly has
// the id of the one before, and then needs no new string.
func join(prefix, name, before string) string {
	if rest, ok := strings.CutPrefix(before, prefix); ok && rest == name {
		return before
	}
	return prefix + name
}

// claims returns the stems that a manifest claims for its folder's video and for its own. Either may be zero.
func claims(dir *folder, manifest *fileName) (forFolder, forItself Stem) {
	switch {
	case dir.whole:
		return Stem{}, Stem{}
	case manifest.name == "" || repeatsFolder(dir, manifest):
		return Stem{dir.family, wholeFolder}, Stem{}
	case manifest.numbered:
		forItself = manifest.digits.in(dir.prefixHash)
	}
	return Stem{dir.family, subfolders}, forItself
}

// repeatsFolder reports whether a file is called after its folder, as in
// ocean/ocean.mp4, ocean/ocean3.ts and ocean/ocean_0_003.ts.
func repeatsFolder(dir *folder, file *fileName) bool {
	_, own := split(dir.video)
	rest, repeats := strings.CutPrefix(file.stem, own)
	switch {
	case !repeats || own == "":
		return false
	case file.name == own:
		return true
	case file.class == media.File:
		return false
	}
	return isNumber(rest) && file.class == media.Segment || rest != "" && isSeparator(rune(rest[0])) && isAnonymous(rest)
}
