package rules

import (
	"cmp"
	"strings"

	"github.com/viewtally/viewtally/internal/hashed"
	"github.com/viewtally/viewtally/internal/media"
)

// A fileName is what the built-in naming learns from the last part of a path.
type fileName struct {
	stem  string // without the extension
	class media.Class
	name  string // the video's, or empty if the folder names it
	// numbered says that a manifest's stem could end within the stem's last digits.
	numbered bool
	digits   Stem // if numbered
	// vague says that a whole file may be a track of a manifest beside it.
	vague bool
	// plain says that it is media, and that the folder alone names its video.
	plain bool
	// own is its video in the folder where it was last met, which is nearly always the only one.
	own ownVideo
}

type ownVideo struct {
	folder string
	id     string // empty if the file is called after that folder
	note   uint32 // see Run.Note
}

// fileKey gives ten segments of a stream one key, since the last digit of a
// segment's number says nothing. In a shared folder no two have the same name.
func fileKey(raw string) hashed.Key {
	class, end := media.Classify(raw)
	stem := raw[:end]
	if class != media.Segment || end == 0 || !isDigit(stem[end-1]) || strings.Contains(stem, "%") || endsInCodec(stem) || uuidEnd(stem) == end {
		return hashed.Of(raw)
	}
	var extension uint64
	for _, c := range []byte(raw[end:]) {
		extension = extension<<8 | uint64(c)
	}
	return hashed.Salted(stem[:end-1], extension)
}

func readFileName(raw string) fileName {
	decoded := decode(raw)
	class, end := media.Classify(decoded)
	f := fileName{class: class, stem: decoded[:end]}
	_, digits := cutNumber(f.stem)
	extension := lower(decoded[end:])

	switch uuid := uuidEnd(f.stem); {
	case uuid >= 0:
		f.name = f.stem[:uuid]
	case class == media.Other:
		f.name = f.stem
	case class == media.Manifest:
		f.nameManifest()
	case class == media.Segment || digits != "" && extension == ".aac":
		f.nameSegment(extension == ".ts")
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
	words := strings.FieldsFunc(lower(f.name), isSeparator)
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

// refine turns a folder's naming into the built-in one of a file in it.
func (n *naming) refine(dir *folder, file *fileName) {
	switch {
	case file.plain, dir.whole:
		return
	case file.class == media.Other:
		*n = naming{video: cmp.Or(dir.path+file.name, "/")}
		return
	case file.name != "":
		own := file.videoIn(dir)
		if own.id == "" {
			return
		}
		*n = naming{video: own.id, note: &own.note}
	}
	switch {
	case file.class == media.Manifest:
	case file.vague:
		n.loose = Stem{dir.family, vagueFile}
	case file.numbered && n.loose.IsZero():
		n.loose = file.digits.in(dir.prefixHash)
	}
}

// videoIn is for a file that has a name. The result lasts until it is asked for another folder.
func (f *fileName) videoIn(dir *folder) *ownVideo {
	if f.own.folder != dir.path || dir.path == "" {
		if f.own = (ownVideo{folder: dir.path}); !repeatsFolder(dir, f) {
			f.own.id = dir.prefix + f.name
		}
	}
	return &f.own
}

// claims returns the stems that a manifest claims for its folder's video and for its own. Either may be zero.
func claims(dir *folder, manifest *fileName) (forFolder, forItself Stem) {
	switch {
	case dir.whole:
		return Stem{}, Stem{}
	case manifest.name == "" || manifest.videoIn(dir).id == "":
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
