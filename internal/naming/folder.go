package naming

import (
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/viewtally/viewtally/internal/media"
)

// A Folder is what a path says up to its last slash.
type Folder struct {
	// ID is that of the files in it which have no names of their own.
	ID                 string
	shape, prefixShape Shape // what the folder adds to the shape of those files, and of the others
	// packaged says that the folder is one video, whatever its files are called.
	packaged bool
	// settled says that it is plainly a rendition of a folder with a name.
	settled bool

	// Path is decoded, and ends in its slash.
	Path   string
	prefix string // of the ids of files that do have names
}

// ReadFolder reads a path through its last slash, as it was sent.
func ReadFolder(raw string) Folder {
	f := Folder{Path: Decode(raw)}
	dir := f.Path
	if len(dir) != len(raw) {
		dir = decodeFolders(raw)
	}
	if dir != "" {
		dir = strings.TrimSuffix(path.Clean(dir), "/")
	}
	trimmed := trimRenditions(dir)
	if isOpaque(trimmed) {
		f.shape, f.prefixShape = Opaque, Opaque
	}
	if end := packagedEnd(dir); end >= 0 {
		f.ID, f.packaged = dir[:end], true
		f.shape |= Trimmed
		return f
	}
	f.prefix = dir
	for parent, name := split(dir); isQuality(lower(name)); parent, name = split(parent) {
		f.prefix = parent
		f.prefixShape |= Trimmed
	}
	f.prefix += "/"
	f.ID = trimmed
	if trimmed != dir {
		_, name := split(f.ID)
		f.shape |= Trimmed
		f.settled = !allWords(name, mayBeStockWord)
	}
	if f.ID == "" {
		f.ID = "/"
	}
	return f
}

// Decode undoes percent-encoding once. What does not decode to text stays as it is.
func Decode(raw string) string {
	if decoded, err := url.PathUnescape(raw); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	if utf8.ValidString(raw) {
		return raw
	}
	return (&url.URL{Path: raw}).EscapedPath()
}

// decodeFolders is Decode, except that a signature stays one folder although it holds %2F.
func decodeFolders(raw string) string {
	decoded := Decode(raw)
	if strings.Count(decoded, "/") == strings.Count(raw, "/") {
		return decoded
	}
	parts := strings.Split(raw, "/")
	for i, part := range parts {
		if parts[i] = Decode(part); media.IsSigned(parts[i]) {
			parts[i] = strings.ReplaceAll(parts[i], "/", "%2F")
		}
	}
	return strings.Join(parts, "/")
}

// split parts an id or a folder at its last slash.
func split(id string) (parent, name string) {
	cut := strings.LastIndexByte(id, '/')
	return id[:max(cut, 0)], id[cut+1:]
}

func depthOf(id string) int { return strings.Count(id, "/") }

// isOpaque reports whether a folder has a random part. A short one in a path
// such as /hls/k3Vq9ZpL2x can only be the video's id, and is passed over.
func isOpaque(dir string) bool {
	const shortestToken = 16
	isDeep := depthOf(dir) > 2
	for part := range strings.SplitSeq(dir, "/") {
		if (isDeep || len(part) >= shortestToken) && isRandom(part) {
			return true
		}
	}
	return false
}

// packagedEnd returns the end of the first folder that a packager makes of a file or a manifest, or -1.
func packagedEnd(dir string) int {
	if !strings.Contains(dir, ".") {
		return -1
	}
	start := 0
	for name := range strings.SplitSeq(dir, "/") {
		if class, _ := media.Classify(name); class == media.File || class == media.Manifest {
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
		depth := depthOf(parent)
		if _, above := split(parent); above == "audio" && len(name) == 2 && depth > 2 {
			name = above // a language
		}
		if sure, likely := isRenditionFolder(name); (!sure || depth < 1) && (!likely || depth < 2) {
			return dir
		}
		dir = parent
	}
}

func isRenditionFolder(name string) (sure, likely bool) {
	if bare, digits := cutNumber(name); bare == "stream_" && len(digits) == 1 {
		return true, true
	}
	likely = name == "hls" || name == "dash" || isRenditionWord(name)
	if strings.ContainsFunc(name, isSeparator) && isStockStem(name) {
		for word := range strings.FieldsFuncSeq(name, isSeparator) {
			sure = sure || isQuality(word)
		}
	}
	return sure || isQuality(name), likely
}
