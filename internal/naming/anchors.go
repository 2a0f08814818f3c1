package naming

import (
	"slices"
	"strings"
)

// An anchor is a UUID or another long random id. It stands for one video, or for a
// collection such as a course or an account. With no evidence, all that is under
// a UUID is one video, and what is under any other goes by its own name.

// anchorFolderOf returns an id through its first anchor, or "" if it has none.
func anchorFolderOf(id string) string {
	if len(id) < shortestUniqueName {
		return ""
	}
	if end := uuidEnd(id); end >= 0 {
		return id[:end]
	}
	end := -1
	for part := range strings.SplitSeq(id, "/") {
		if end += len(part) + 1; uniqueNameOf(part) != "" {
			return id[:end]
		}
	}
	return ""
}

func (l *Lessons) isException(anchor string) bool {
	_, found := slices.BinarySearch(l.Collections, anchor)
	return found
}

// isCollection reports whether what lies under an anchor goes by its own name.
func (l *Lessons) isCollection(anchor string) bool {
	return uuidEnd(anchor) >= 0 && l.isException(anchor)
}

// byAnchor cuts an id after the anchor of its video.
func (l *Lessons) byAnchor(id string) (string, Reason) {
	anchor := anchorFolderOf(id)
	switch {
	case anchor == "":
		return id, ByPath
	case l.isCollection(anchor):
		anchor += throughUUID(id[len(anchor):])
	case uuidEnd(anchor) < 0 && !l.isException(anchor):
		return id, ByPath
	}
	if anchor == id {
		return id, ByPath
	}
	return anchor, ByAnchor
}

// A member is one of the things that were played under an anchor.
type member struct {
	title string // its name without renditions; empty if it has no other
	*audience
	use Use
}

// findCollections returns the anchors whose members show that they lack their usual meaning.
func (c *conclusion) findCollections() (exceptions []string) {
	members := map[string][]member{} // by anchor
	for number, a := range c.audiences {
		video := c.Meanings[number].Video
		anchor := anchorFolderOf(c.ids[video])
		if _, p := productVideo(c.ids[number]); p != nil || anchor == "" || c.has(number, Given) {
			continue
		}
		// Pieces that no manifest lists may be anything, and so show nothing.
		if c.has(number, whole|Listed) {
			members[anchor] = append(members[anchor], member{titleOf(c.ids[video][len(anchor):], c.has(number, whole)), a, c.facts[number].use})
		}
	}
	tracks := findTracks(members)
	for anchor, list := range members {
		area, _ := split(anchor)
		isUUID := uuidEnd(anchor) >= 0
		if several := holdsSeveral(list, func(title string) bool { return tracks[area+" "+title] }); several == isUUID && len(list) > 1 {
			exceptions = append(exceptions, anchor)
		}
	}
	slices.Sort(exceptions)
	return exceptions
}

// findTracks returns the titles, after their anchors' folder and a space, that are
// no videos there: they are played together, most anchors have them, or they are sessions.
func findTracks(members map[string][]member) map[string]bool {
	areas := map[string]*area{}
	for anchor, list := range members {
		folder, _ := split(anchor)
		if areas[folder] == nil {
			areas[folder] = &area{titles: map[string]titleCount{}}
		}
		areas[folder].add(list)
	}
	tracks := map[string]bool{}
	for folder, a := range areas {
		sessions := a.hasSessions()
		for title, count := range a.titles {
			recurs := count.anchors >= fewestAlike && 2*count.anchors >= a.anchors && !hasDigit(title)
			tracks[folder+" "+title] = sessions || recurs || 2*count.together >= count.steps
		}
	}
	return tracks
}

// fewestAlike is how many anchors or viewers it takes to show a site's habit.
const fewestAlike = 3

// An area sums up the members of all anchors in one folder.
type area struct {
	anchors int
	titles  map[string]titleCount
}

type titleCount struct {
	anchors, steps, together int
	owner                    owner
}

func (a *area) add(members []member) {
	a.anchors++
	for _, m := range members {
		count := a.titles[m.title]
		a.titles[m.title] = titleCount{count.anchors + 1, count.steps + m.steps, count.together + m.together, count.owner.with(m.owner)}
	}
}

// hasSessions reports whether the titles are viewers' keys: all of one length,
// each one viewer's, and some under several anchors.
func (a *area) hasSessions() bool {
	const shortest = 6
	length, recurs := 0, false
	for title, count := range a.titles {
		if !count.owner.isSole() || len(title) < shortest || length != 0 && len(title) != length {
			return false
		}
		length, recurs = len(title), recurs || count.anchors > 1
	}
	return recurs && len(a.titles) >= fewestAlike
}

// holdsSeveral reports whether an anchor has two titles, neither of which is a track or begins with the other.
func holdsSeveral(members []member, isTrack func(title string) bool) bool {
	if len(members) == 2 && members[0].use&members[1].use&Listed != 0 && (members[0].use^members[1].use)&listedByDASH != 0 {
		return false // one video, packaged in two ways
	}
	var titles []string
	for _, m := range members {
		if m.title != "" && !isTrack(m.title) {
			titles = append(titles, m.title)
		}
	}
	if len(titles) == 0 {
		return false
	}
	first := slices.Min(titles)
	return slices.ContainsFunc(titles, func(title string) bool {
		rest, alike := strings.CutPrefix(title, first)
		return !alike || rest != "" && (!isBoundary(rest[0]) || isNumber(rest[1:]))
	})
}

// titleOf returns what follows an anchor, without all that may be a rendition.
func titleOf(rest string, isWhole bool) string {
	var title []string
	for part := range strings.SplitSeq(lower(rest), "/") {
		numbersAVideo := isLessonNumber(part) || isNumber(part) && len(part) > 2 && !isRoundNumber(part)
		isRendition := !isWhole && !numbersAVideo && (mayBeRendition(part) || marksARendition(part))
		if isRendition || allWords(part, saysNothing) {
			continue
		}
		title = append(title, beforeRendition(part))
	}
	return strings.Join(title, "/")
}

// beforeRendition cuts a lower-case name at the first word, after its first, that names a rendition or a format.
func beforeRendition(name string) string {
	for start := 1; start < len(name); start++ {
		if isBoundary(name[start-1]) && isEncoding(wordAt(name, start)) {
			return name[:start-1]
		}
	}
	return name
}
