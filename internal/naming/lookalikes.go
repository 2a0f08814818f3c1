package naming

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/internal/flat"
)

// Look-alikes are ids that differ only in a rendition, a format, a route or the spelling
// of an anchor: /v/talk_hd and /v/talk_sd, or /hls/cam and /dash/cam. One such id
// alone is left as it is, since the word may be part of its title.

// joinLookalikes makes one video of those that look alike.
func (c *conclusion) joinLookalikes(played []uint32) {
	keys := make([]uint64, len(played))
	inParallel(len(played), func(from, to int) {
		var essences essences
		var essence []byte
		for i, video := range played[from:to] {
			essence = essences.append(essence[:0], c.ids[video])
			keys[from+i] = flat.Key(uint32(xxh3.Hash(essence)), int(video))
		}
	})
	keys, _ = flat.SortKeys(keys, nil)

	names, site := map[uint32]string{}, siblings{videos: played, ids: c.ids}
	for ties := range flat.Ties(keys) {
		groups := map[string][]uint32{}
		for _, key := range ties {
			essence := site.essences.of(c.ids[uint32(key)])
			groups[essence] = append(groups[essence], uint32(key))
		}
		for essence, group := range groups {
			if name, joins := site.nameOf(essence, group); joins {
				for _, video := range group {
					names[video] = name
				}
			}
		}
	}
	c.renameAll(names, ByLikeness)
}

func (c *conclusion) playedVideos() (videos []uint32) {
	listed := make([]bool, len(c.Meanings))
	for number, m := range c.Meanings {
		if use := c.facts[number].use; use&Played != 0 && use&Given == 0 && !listed[m.Video] {
			listed[m.Video] = true
			videos = append(videos, m.Video)
		}
	}
	return videos
}

// siblings are all the videos of a site, to check look-alikes against.
type siblings struct {
	videos   []uint32
	ids      []string
	essences essences
	// These are made when first needed.
	sorted []string
	titles map[string]int // how many essences have each doubtful suffix
}

// nameOf returns the name of some ids with one essence, and whether they are one video.
func (s *siblings) nameOf(essence string, group []uint32) (name string, joins bool) {
	if len(group) < 2 || !s.suffixesAreHabit(group) {
		return "", false
	}
	var stems []string
	stores := map[bool]string{} // by whether an id has a folder for its encoding
	for _, video := range group {
		id := s.ids[video]
		if s.hasNumberedSiblings(id) || s.isOneOfMany(id, essence) || s.isInOneOfManyFolders(id) {
			return "", false
		}
		stem := stemOf(id)
		stems = append(stems, stem)

		// A store may stand in for a format, as in /videos/a and /hls/a, but /live/a is not /vod/a.
		store, encoded := storesOf(stem)
		if other, found := stores[encoded]; found && other != store && essence[0] == '/' {
			return "", false
		}
		stores[encoded] = store
	}
	// The order is one that a new format seldom upsets.
	return slices.MinFunc(stems, func(a, b string) int {
		return cmp.Or(
			cmp.Compare(oneIf(!strings.Contains(a, "/hls/")), oneIf(!strings.Contains(b, "/hls/"))),
			cmp.Compare(oneIf(hasEncodingFolder(a)), oneIf(hasEncodingFolder(b))),
			strings.Compare(b, a))
	}), true
}

// storesOf returns the folders of an id that are stores, and whether any other names an encoding.
func storesOf(id string) (stores string, encoded bool) {
	folder, _ := split(id)
	for part := range strings.SplitSeq(folder, "/") {
		if isStore(part) {
			stores += "/" + part
		} else if part != "" && isEncodingFolder(part) {
			encoded = true
		}
	}
	return stores, encoded
}

func hasEncodingFolder(id string) bool {
	_, encoded := storesOf(id)
	return encoded
}

// under returns the ids that begin with a prefix.
func (s *siblings) under(prefix string) []string {
	if s.sorted == nil {
		for _, video := range s.videos {
			s.sorted = append(s.sorted, s.ids[video])
		}
		slices.Sort(s.sorted)
	}
	from, _ := slices.BinarySearch(s.sorted, prefix)
	to, _ := slices.BinarySearch(s.sorted, prefix+"\xff")
	return s.sorted[from:min(to, from+mostSiblings)]
}

// mostSiblings bounds the ids looked at for one check.
const mostSiblings = 256

// hasNumberedSiblings reports whether what looks like a height in an id is one of
// a series, as episode-480 is beside episode-479.
func (s *siblings) hasNumberedSiblings(id string) bool {
	for start := 1; start < len(id); start++ {
		if !isBoundary(id[start-1]) || !isRoundNumber(wordAt(id, start)) {
			continue
		}
		for _, other := range s.under(id[:start]) {
			if word := wordAt(other, start); isNumber(word) && !isRoundNumber(word) {
				return true
			}
		}
	}
	return false
}

// isOneOfMany reports whether an id whose whole name looks like a rendition, as
// /clips/mobile does, lies among other videos.
func (s *siblings) isOneOfMany(id, essence string) bool {
	stem := stemOf(id)
	if !strings.HasPrefix(id, stem+"/") {
		return false
	}
	others := 0
	for _, other := range s.under(stem + "/") {
		others += oneIf(s.essences.of(other) != essence)
	}
	return others > 1
}

// isInOneOfManyFolders reports whether a folder that only may be a rendition's, as in
// /courses/mobile/intro, lies beside others that are not.
func (s *siblings) isInOneOfManyFolders(id string) bool {
	folder, _ := split(id)
	start := 0
	for part := range strings.SplitSeq(folder, "/") {
		if start > 0 && isDoubtful(lower(part)) && isEncodingFolder(part) {
			for _, other := range s.under(id[:start]) {
				if name, _, isFolder := strings.Cut(other[start:], "/"); isFolder && !isEncodingFolder(name) {
					return true
				}
			}
		}
		start += len(part) + 1
	}
	return false
}

// isDoubtful reports whether a word may be a rendition, and may as well be part of a title.
func isDoubtful(word string) bool {
	return isRoundNumber(word) || mayBeRenditionWord(word) && !isTechnical(word)
}

// doubtfulSuffixOf returns the word that ends a name such as cardio-low or robocut-480, or "".
func doubtfulSuffixOf(id string) string {
	cut := lastBoundary(id)
	if word := lower(id[cut+1:]); cut > 1 && id[cut] != '/' && isDoubtful(word) {
		return word
	}
	return ""
}

// suffixesAreHabit reports whether a group has no doubtful suffix, or one that another
// title has too, as on a site that names its renditions so, or is called after its folder.
func (s *siblings) suffixesAreHabit(group []uint32) bool {
	doubtful := false
	for _, video := range group {
		id := s.ids[video]
		if suffix := doubtfulSuffixOf(id); suffix != "" {
			if s.titlesWith(suffix) > 1 || depthOf(stemOf(id)) < depthOf(id) {
				return true
			}
			doubtful = true
		}
	}
	return !doubtful
}

func (s *siblings) titlesWith(suffix string) int {
	if s.titles == nil {
		s.titles = map[string]int{}
		counted := map[[2]string]bool{}
		for _, video := range s.videos {
			if suffix := doubtfulSuffixOf(s.ids[video]); suffix != "" {
				title := [2]string{suffix, s.essences.of(s.ids[video])}
				s.titles[suffix] += oneIf(!counted[title])
				counted[title] = true
			}
		}
	}
	return s.titles[suffix]
}
