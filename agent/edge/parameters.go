package edge

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/internal/media"
)

// namesNoVideo reports whether a path says only how media is served, as /rest/stream.view does.
func namesNoVideo(path []byte) bool {
	extension := extensionOf(path)
	isScript := scriptExtensions.has(extension)
	folders := bytes.Trim(withoutExtension(path), "/")
	depth := bytes.Count(folders, []byte("/"))
	i := 0
	for part := range bytes.SplitSeq(folders, []byte("/")) {
		// A script may have any name, and an application may be installed under any.
		free := i == depth && isScript || i == 0 && (isScript || len(extension) == 0 && depth > 1)
		if len(part) > 0 && !genericWords.has(part) && (!free || slices.ContainsFunc(part, isDigit)) {
			return false
		}
		i++
	}
	return true
}

// namingParameters yields the name and value of each parameter that, by its name, may say which video is wanted.
func namingParameters(path, query []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for pair := range bytes.SplitSeq(query, []byte("&")) {
			name, value, _ := bytes.Cut(pair, []byte("="))
			// After a file's name, "v" defeats caches; with dots in its value it is a protocol's version.
			isVideo := string(name) == "v" && hidesItsType(path) && !bytes.Contains(value, []byte("."))
			if len(value) > 0 && (isVideo || isNamingWord(name)) && !yield(name, value) {
				return
			}
		}
	}
}

func isNamingWord(name []byte) bool {
	var lower [32]byte
	word := appendLower(lower[:0], name)
	for _, suffix := range []string{"id", "name", "path"} {
		if first, found := bytes.CutSuffix(word, []byte(suffix)); found && namingWords.has(bytes.TrimSuffix(first, []byte("_"))) {
			return true
		}
	}
	return namingWords.has(word)
}

// A lostParameter is a query parameter that may name the video where the path does not, and that is not kept.
type lostParameter struct {
	path, name string
	value      uint64 // a hash of the first one seen
	varies     bool
	// maybeSession is set for a bare "id" on a stream's own files, where it is as often the play's as the video's.
	maybeSession bool
}

// lostParameters holds the first few that a log shows.
type lostParameters [8]lostParameter

// note looks at the query of a request whose path names no video.
func (l *lostParameters) note(path, query []byte, class media.Class, othersKept bool) {
	for name, value := range namingParameters(path, query) {
		maybeSession := string(name) == "id" && (class == media.Manifest || class == media.Segment)
		if !maybeSession || !othersKept {
			l.add(lostParameter{path: view(path), name: view(name), value: maphash.Bytes(seed, value), maybeSession: maybeSession})
		}
	}
}

// add copies the texts that it keeps.
func (l *lostParameters) add(other lostParameter) {
	for i := range l {
		known := &l[i]
		if known.name == "" {
			*known = other
			known.path, known.name = strings.Clone(other.path), strings.Clone(other.name)
			return
		}
		if known.name == other.name && known.path == other.path {
			known.varies = known.varies || other.varies || known.value != other.value
			return
		}
	}
}

// telling returns a parameter that tells videos apart, if there is one.
func (l *lostParameters) telling() (lostParameter, bool) {
	hasBetter := slices.ContainsFunc(l[:], func(p lostParameter) bool { return p.name != "" && !p.maybeSession })
	for _, p := range l {
		if p.varies && (!p.maybeSession || !hasBetter) {
			return p, true
		}
	}
	return lostParameter{}, false
}
