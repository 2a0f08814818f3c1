package naming

import (
	"slices"
	"strings"

	"github.com/viewtally/viewtally/internal/media"
)

// Lessons are what a survey has learnt of a site, beyond the ids that it saw.
// The zero Lessons know only what is true of every site.
type Lessons struct {
	// Tokens are sorted by their folder.
	Tokens []Token `json:"tokens,omitempty"`
	// Collections are the UUIDs that have several videos under them, sorted.
	Collections []string `json:"collections,omitempty"`
	// SingleVideos are the other anchors that have one video under several names, sorted.
	SingleVideos []string `json:"single_videos,omitempty"`
	// SinglePaths are the top folders in which most videos have one rendition, sorted.
	SinglePaths []string `json:"single_paths,omitempty"`
}

// Guess returns the video of an id that no survey has seen, which a viewer's
// manifests made of another that the path gave. The next survey may differ.
func (l *Lessons) Guess(path, named string) string {
	video, _ := l.byLayout(named)
	if _, name := split(video); !isLessonNumber(name) {
		if anchored, reason := l.byAnchor(video); reason != unchanged {
			video = anchored
		}
	}
	rest, extends := strings.CutPrefix(path, video)
	if path != video && (l.keepsPath(path, video) || extends && isFixedSuffix(rest)) {
		return throughUUID(path)
	}
	return video
}

// isLessonNumber reports whether a name is like "01" or "007".
func isLessonNumber(name string) bool {
	return (len(name) == 2 || len(name) == 3) && name[0] == '0' && isNumber(name)
}

// isFixedSuffix reports whether some folders, such as /hls1/main, are the same for all renditions.
func isFixedSuffix(rest string) bool {
	return depthOf(rest) > 1 && allWords(rest, func(word string) bool {
		bare, _ := cutNumber(word)
		return bare != "" && isStockWord(word) && !mayMarkTrack(word)
	})
}

// byLayout names an id by a known product, or by leaving out signatures and tokens.
func (l *Lessons) byLayout(id string) (video string, reason Reason) {
	if video, p := productVideo(id); p != nil {
		return video, ByProduct
	}
	if unsigned := withoutSignatures(id); unsigned != id {
		id, reason = unsigned, BySignature
	}
	if bare, found := l.withoutToken(id); found {
		id, reason = bare, ByToken
	}
	return id, reason
}

func hasSignature(id string) bool {
	for part := range strings.SplitSeq(id, "/") {
		if media.IsSigned(part) {
			return true
		}
	}
	return false
}

// withoutSignatures removes the signed folders that a name follows, and the
// times beside them. Any other may be all that tells videos apart.
func withoutSignatures(id string) string {
	if !hasSignature(id) {
		return id
	}
	parts := strings.Split(id, "/")
	var kept []string
	named := false
	for i, part := range slices.Backward(parts) {
		beside := i > 0 && media.IsSigned(parts[i-1]) || i+1 < len(parts) && media.IsSigned(parts[i+1])
		isSigned := media.IsSigned(part) || beside && isUnixTime(part)
		if !isSigned || !named {
			kept = append(kept, part)
		}
		named = named || !isSigned && !allWords(part, isGenericEnding)
	}
	slices.Reverse(kept)
	return strings.Join(kept, "/")
}
