package edge

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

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
			isVideo = isVideo || isRecordNumber(name, value) && hidesItsType(path) && namesNoVideo(path)
			if len(value) > 0 && (isVideo || isNamingWord(name)) && !yield(name, value) {
				return
			}
		}
	}
}

// isRecordNumber reports whether a parameter is a number such as "eid=294690", and not a user's or a session's.
func isRecordNumber(name, value []byte) bool {
	owner, isID := bytes.CutSuffix(name, []byte("id"))
	if !isID || slices.ContainsFunc(value, func(c byte) bool { return !isDigit(c) }) {
		return false
	}
	return !personWords.has(bytes.TrimSuffix(owner, []byte("_")))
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

// mayNameVideo reports whether a naming parameter is likely to be one, given the path beside it.
// Several have other uses too, such as a session's "id" and a campaign's "src".
func mayNameVideo(path []byte, class media.Class, name, value []byte) bool {
	switch {
	case namesNoVideo(path):
		return true
	case class == media.Segment, bytes.EqualFold(name, []byte("id")), string(name) == "v":
		return false
	case !ambiguousWords.has(name), isMedia(value):
		return true
	}
	// The folders further up may be only where the application is installed.
	file := bytes.LastIndexByte(path, '/')
	return namesNoVideo(path[max(bytes.LastIndexByte(path[:max(file, 0)], '/'), 0):])
}

// A lostParameter is a query parameter that tells videos apart, and is not kept.
type lostParameter struct{ path, name string }

// lostParameters is what a log shows of them.
type lostParameters struct {
	first lostParameter
	// A bare "id" on a stream's own files is as often the play's as the video's.
	// It is taken for the video's only if no other parameter could be.
	maybeSession lostParameter
	hasOther     bool
}

func (l *lostParameters) add(other lostParameters) {
	l.first = cmp.Or(l.first, other.first)
	l.maybeSession = cmp.Or(l.maybeSession, other.maybeSession)
	l.hasOther = l.hasOther || other.hasOther
}

func (l *lostParameters) likeliest() (p lostParameter, found bool) {
	p = l.first
	if !l.hasOther {
		p = l.maybeSession
	}
	return p, p.name != ""
}

// parameterValues remembers a hash of the last value that a parameter had beside a path.
type parameterValues [1 << 8]struct{ key, value uint64 }

// changes reports whether the value is another than the one remembered.
func (v *parameterValues) changes(path, name, value []byte) bool {
	key, hash := xxh3.HashSeed(name, xxh3.Hash(path)), xxh3.Hash(value)
	slot := &v[key%uint64(len(v))]
	changed := slot.key == key && slot.value != hash
	slot.key, slot.value = key, hash
	return changed
}

// noteParameters looks for a parameter that takes several values beside one path.
func (r *Reader) noteParameters(path, query []byte, class media.Class) {
	lost := &r.tally.parameters
	for name, value := range namingParameters(path, query) {
		if !mayNameVideo(path, class, name, value) {
			continue
		}
		found := &lost.first
		if string(name) == "id" && (class == media.Manifest || class == media.Segment) {
			found = &lost.maybeSession
		}
		lost.hasOther = lost.hasOther || found == &lost.first || r.edge.filters.params != nil
		if r.parameterValues.changes(path, name, value) && found.name == "" {
			*found = lostParameter{string(path), string(name)}
		}
	}
}
