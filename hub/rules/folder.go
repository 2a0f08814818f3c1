package rules

import (
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/internal/media"
)

// A folder is what the built-in naming learns from a path up to its last slash.
type folder struct {
	video string // the id of files that have no names of their own
	note  uint32 // see Run.Note
	// whole says that the folder is one video, whatever its files are called.
	whole bool
	// loose is set if the folder may be a numbered rendition of its parent.
	loose Stem
	// family is that of the claims which its manifests make.
	family uint64

	path       string // decoded, with its last slash
	prefix     string // of the ids of files that do have names
	prefixHash uint64
}

func readFolder(raw string) folder {
	f := folder{path: decode(raw)}
	dir := ""
	if f.path != "" {
		dir = strings.TrimSuffix(path.Clean(f.path), "/")
	}
	if end := wholeEnd(dir); end >= 0 {
		f.video, f.whole = dir[:end], true
		return f
	}
	f.prefix = dir
	for parent, name := split(dir); isQuality(lower(name)); parent, name = split(parent) {
		f.prefix = parent
	}
	f.prefix += "/"
	f.prefixHash = xxh3.HashString(f.prefix)
	f.video = trimRenditions(dir)
	f.family = folderFamily(f.video)
	if parent, name := split(f.video); f.video == dir && parent != "" && mayBeRendition(lower(name)) {
		f.loose = Stem{folderFamily(trimRenditions(parent)), numberedFolder}
	}
	if f.video == "" {
		f.video = "/"
	}
	return f
}

// decode undoes percent-encoding once. What does not decode to text stays as it is.
func decode(raw string) string {
	if decoded, err := url.PathUnescape(raw); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	if utf8.ValidString(raw) {
		return raw
	}
	return (&url.URL{Path: raw}).EscapedPath()
}

func split(dir string) (parent, name string) {
	cut := strings.LastIndexByte(dir, '/')
	return dir[:max(cut, 0)], dir[cut+1:]
}

// wholeEnd returns the end of the first UUID or packager's folder in dir, or -1.
func wholeEnd(dir string) int {
	start := 0
	for name := range strings.SplitSeq(dir, "/") {
		if end := uuidEnd(name); end >= 0 {
			return start + end
		}
		if class, _ := media.Classify(name); class == media.File {
			return start + len(name)
		}
		switch path.Ext(name) {
		case ".urlset", ".ism", ".isml", ".smil", ".csmil":
			return start + len(name)
		}
		start += len(name) + 1
	}
	return -1
}

// trimRenditions removes the folders that part one video's renditions. Words
// such as "video" also name collections, so those leave two folders at least.
func trimRenditions(dir string) string {
	for {
		parent, name := split(dir)
		name = lower(name)
		depth := strings.Count(parent, "/")
		if _, above := split(parent); above == "audio" && len(name) == 2 && depth > 2 {
			name = above // a language
		}
		if sure, likely := isRendition(name); (!sure || depth < 1) && (!likely || depth < 2) {
			return dir
		}
		dir = parent
	}
}

func isRendition(name string) (sure, likely bool) {
	if bare, digits := cutNumber(name); bare == "stream_" && len(digits) == 1 {
		return true, true
	}
	likely = name == "hls" || name == "dash" || isTrack(name)
	if strings.ContainsFunc(name, isSeparator) && isAnonymous(name) {
		for word := range strings.FieldsFuncSeq(name, isSeparator) {
			sure = sure || isQuality(word)
		}
	}
	return sure || isQuality(name), likely
}

// mayBeRendition reports whether only a manifest in the parent can tell if a
// folder is a video or a rendition: "7", "v0", "audio_en".
func mayBeRendition(name string) bool {
	bare, digits := cutNumber(name)
	first, _, _ := strings.Cut(strings.ReplaceAll(name, "-", "_"), "_")
	return bare == "" || len(digits) <= 2 && (bare == "vs" || isAnonymous(name)) || first == "audio"
}
