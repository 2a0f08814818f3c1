package naming

import (
	"slices"
	"strings"
)

// An id's essence is what it shares with its look-alikes: itself without
// renditions, formats and routes, or else the unique name that it ends in.

// essences works out essences, and remembers those of the first few folders, which most ids lie in.
type essences struct {
	folders map[string]string
}

const mostFoldersRemembered = 1024

func (e *essences) append(essence []byte, id string) []byte {
	folder, name := split(stemOf(id))
	if unique := uniqueNameAtEnd(folder, name); unique != "" {
		return append(essence, unique...)
	}
	if _, last := split(folder); uniqueNameOf(last) != "" && allWords(name, isGenericEnding) {
		folder, name = split(folder)
	}
	essence = append(essence, e.ofFolder(folder)...)
	return append(append(essence, '/'), name...)
}

func (e *essences) of(id string) string { return string(e.append(nil, id)) }

func (e *essences) ofFolder(folder string) string {
	if essence, known := e.folders[folder]; known {
		return essence
	}
	var essence strings.Builder
	for part := range strings.SplitSeq(folder, "/") {
		if part != "" && !isStore(part) && !isEncodingFolder(part) {
			essence.WriteString("/" + withoutRoute(part))
		}
	}
	if e.folders == nil {
		e.folders = map[string]string{}
	}
	if len(e.folders) < mostFoldersRemembered {
		e.folders[folder] = essence.String()
	}
	return essence.String()
}

// uniqueNameAtEnd returns the unique name that an id ends in, but for a word such as
// "clip". One that follows another may be a setting's, which many videos have.
func uniqueNameAtEnd(folder, name string) string {
	unique := uniqueNameOf(name)
	if above, last := split(folder); unique == "" && len(last) >= shortestUniqueName && allWords(name, isGenericEnding) {
		folder, unique = above, uniqueNameOf(last)
	}
	if unique == "" || anchorFolderOf(folder) != "" {
		return ""
	}
	return unique
}

func isEncoding(word string) bool { return mayBeRenditionWord(word) || isFormat(word) }

// isEncodingFolder leaves out "audio" and "video", which more often part a site's collections.
func isEncodingFolder(part string) bool {
	if strings.ContainsAny(part, ",=:") {
		return isTransformation(part)
	}
	names := func(word string) bool {
		return isRoute(word) || word == "iphone" || word == "ipod" || isEncoding(word) && word != "audio" && word != "video"
	}
	return anyWord(part, names) && allWords(part, isGenericEnding) || allWords(part, names)
}

// isTransformation reports whether a folder lists settings for a transcoder, as "q_auto,w_720" and "tr:w-720" do.
func isTransformation(folder string) bool {
	for setting := range strings.SplitSeq(strings.TrimPrefix(folder, "tr:"), ",") {
		key := setting[:max(strings.IndexAny(setting, "_-="), 0)]
		if key == "" || len(key) > 2 && !slices.Contains([]string{"width", "height", "quality", "format", "mode", "fit"}, key) || key == "id" {
			return false
		}
	}
	return true
}

// withoutRoute makes "podcast" of "podcast-player" and "podcast-download".
func withoutRoute(folder string) string {
	if cut := strings.LastIndexFunc(folder, isSeparator); cut > 0 && isRoute(lower(folder[cut+1:])) {
		return folder[:cut]
	}
	return folder
}

// stemOf returns an id without the renditions and formats that end it, and
// without the plainest of them anywhere in its last part.
func stemOf(id string) string {
	id = withoutTechnicalWords(withoutEncodingAtEnd(id))
	if folder, name := split(id); name != "" && strings.HasSuffix(folder, id[len(folder):]) {
		return folder // the file is called after it
	}
	return id
}

func withoutEncodingAtEnd(id string) string {
	for {
		cut := lastBoundary(id)
		if cut <= 1 {
			return id
		}
		word := lower(id[cut+1:])
		// A whole name that is a round number is more likely a video's, and "play" ends many a title.
		isHint := isRoundNumber
		if id[cut] == '/' {
			isHint = isRoute
		}
		if word != "" && !isEncoding(word) && !isHint(word) {
			return id
		}
		id = id[:cut]
	}
}

// withoutTechnicalWords removes words such as "720p" from the start and the middle of an id's last part.
func withoutTechnicalWords(id string) string {
	first := strings.LastIndexByte(id, '/') + 1
	for start := first; start < len(id); {
		word := wordAt(id, start)
		next := start + len(word) + 1
		if next < len(id) && isTechnical(lower(word)) && (start > first || !isNumber(word)) {
			id = id[:start] + id[next:]
		} else {
			start = next
		}
	}
	return id
}
