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
	var essence []byte
	for i, video := range played {
		essence = appendEssence(essence[:0], c.ids[video])
		keys[i] = flat.Key(uint32(xxh3.Hash(essence)), int(video))
	}
	keys, _ = flat.SortKeys(keys, nil)

	names, site := map[uint32]string{}, siblings{videos: played, ids: c.ids}
	for ties := range flat.Ties(keys) {
		groups := map[string][]uint32{}
		for _, key := range ties {
			essence := string(appendEssence(nil, c.ids[uint32(key)]))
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

// appendEssence appends what an id shares with its look-alikes.
func appendEssence(essence []byte, id string) []byte {
	folder, name := split(stemOf(id))
	if unique := uniqueNameAtEnd(folder, name); unique != "" {
		return append(essence, unique...)
	}
	if _, last := split(folder); uniqueNameOf(last) != "" && allWords(name, saysNothing) {
		folder, name = split(folder)
	}
	for part := range strings.SplitSeq(folder, "/") {
		if part != "" && !isStore(part) && !isEncodingFolder(part) {
			essence = append(append(essence, '/'), withoutRoute(part)...)
		}
	}
	return append(append(essence, '/'), name...)
}

// uniqueNameAtEnd returns the unique name that an id ends in, but for a word such as
// "clip". One that follows another may be a setting's, which many videos have.
func uniqueNameAtEnd(folder, name string) string {
	unique := uniqueNameOf(name)
	if above, last := split(folder); unique == "" && len(last) >= shortestUniqueName && allWords(name, saysNothing) {
		folder, unique = above, uniqueNameOf(last)
	}
	if unique == "" || anchorFolderOf(folder) != "" {
		return ""
	}
	return unique
}

// uniqueNameOf returns a part of a path, in one spelling, if no other video can have it by chance.
func uniqueNameOf(part string) string {
	if len(part) < shortestUniqueName {
		return ""
	}
	if anchor := anchorOf(part); anchor != "" {
		return anchor
	}
	if isRandom(part) && !strings.ContainsAny(part, "._-") {
		return part
	}
	return ""
}

func isEncoding(word string) bool { return isVariant(word) || isFormat(word) }

// isEncodingFolder leaves out "audio" and "video", which more often part a site's collections.
func isEncodingFolder(part string) bool {
	if strings.ContainsAny(part, ",=:") {
		return isTransformation(part)
	}
	names := func(word string) bool {
		return isRoute(word) || word == "iphone" || word == "ipod" || isEncoding(word) && word != "audio" && word != "video"
	}
	return anyWord(part, names) && allWords(part, saysNothing) || allWords(part, names)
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
	for {
		cut := len(id) - 1
		for cut >= 0 && !isBoundary(id[cut]) {
			cut--
		}
		if cut <= 1 {
			break
		}
		word, isWholeName := lower(id[cut+1:]), id[cut] == '/'
		if word != "" && !isEncoding(word) && (!isWholeName || !isRoute(word)) && (isWholeName || !isRoundNumber(word)) {
			break
		}
		id = id[:cut]
	}
	for start := max(strings.LastIndexByte(id, '/'), 0) + 1; start < len(id); {
		word := wordAt(id, start)
		if end := start + len(word) + 1; end < len(id) && isTechnical(lower(word)) && (id[start-1] != '/' || !isNumber(word)) {
			id = id[:start] + id[end:]
		} else {
			start = end
		}
	}
	if folder, name := split(id); name != "" && strings.HasSuffix(folder, id[len(folder):]) {
		return folder // the file is called after it
	}
	return id
}

// siblings are all the videos of a site, to check look-alikes against.
type siblings struct {
	videos []uint32
	ids    []string
	sorted []string // made when first needed
}

// nameOf returns the name of some ids with one essence, and whether they are one video.
func (s *siblings) nameOf(essence string, group []uint32) (name string, joins bool) {
	if len(group) < 2 {
		return "", false
	}
	var stems []string
	stores := map[bool]string{} // by whether an id has a folder for its encoding
	for _, video := range group {
		id := s.ids[video]
		if s.hasNumberedSiblings(id) || s.isOneOfMany(id, essence) {
			return "", false
		}
		stems = append(stems, stemOf(id))

		// A store may stand in for a format, as in /videos/a and /hls/a, but /live/a is not /vod/a.
		store, encoded := storesOf(stemOf(id))
		if other, found := stores[encoded]; found && other != store && essence[0] == '/' {
			return "", false
		}
		stores[encoded] = store
	}
	// The order is one that a new format seldom upsets.
	return slices.MinFunc(stems, func(a, b string) int {
		return cmp.Or(
			cmp.Compare(rank(!strings.Contains(a, "/hls/")), rank(!strings.Contains(b, "/hls/"))),
			cmp.Compare(rank(hasEncodingFolder(a)), rank(hasEncodingFolder(b))),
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
		others += rank(string(appendEssence(nil, other)) != essence)
	}
	return others > 1
}
