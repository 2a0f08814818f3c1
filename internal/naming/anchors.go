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

// isCollection reports whether a UUID has several videos under it.
func (l *Lessons) isCollection(anchor string) bool {
	_, found := slices.BinarySearch(l.Collections, anchor)
	return found
}

// byAnchor cuts an id after the anchor of its video.
func (l *Lessons) byAnchor(id string) (string, Reason) {
	anchor := anchorFolderOf(id)
	_, isOneVideo := slices.BinarySearch(l.SingleVideos, anchor)
	switch {
	case l.isCollection(anchor):
		anchor += throughUUID(id[len(anchor):])
	case uuidEnd(anchor) < 0 && !isOneVideo:
		return id, unchanged
	}
	if anchor == id {
		return id, unchanged
	}
	return anchor, ByAnchor
}

// A member is one of the things that were played under an anchor.
type member struct {
	title string // its name without renditions; empty if it has no other
	*audience
	use Use
}

// judgeAnchors notes in the lessons which anchors lack their usual meaning.
func (c *conclusion) judgeAnchors() {
	members := c.membersOfAnchors()
	parents := map[string]*anchorParent{}
	for anchor, list := range members {
		folder, _ := split(anchor)
		if parents[folder] == nil {
			parents[folder] = &anchorParent{titles: map[string]titleCount{}}
		}
		parents[folder].add(list)
	}
	for _, s := range parents {
		s.sessions = s.hasSessions()
	}
	for anchor, list := range members {
		if len(list) < 2 {
			continue
		}
		folder, _ := split(anchor)
		isUUID, several := uuidEnd(anchor) >= 0, parents[folder].holdsSeveral(list)
		switch {
		case isUUID && several:
			c.Lessons.Collections = append(c.Lessons.Collections, anchor)
		case !isUUID && !several:
			c.Lessons.SingleVideos = append(c.Lessons.SingleVideos, anchor)
		}
	}
	slices.Sort(c.Lessons.Collections)
	slices.Sort(c.Lessons.SingleVideos)
}

func (c *conclusion) membersOfAnchors() map[string][]member {
	members := map[string][]member{}
	for number, a := range c.audiences {
		video := c.ids[c.Meanings[number].Video]
		anchor := anchorFolderOf(video)
		_, known := productVideo(c.ids[number])
		// Pieces that no manifest lists may be anything, and so show nothing.
		isOpened := c.has(number, whole|Listed) || c.facts[number].source != 0
		if anchor == "" || known != nil || c.has(number, Given) || !isOpened {
			continue
		}
		// Small numbers are renditions only where a master has been seen above them.
		numbersAreTitles := c.has(number, whole) || !c.has(c.number(anchor), Listed)
		title := titleOf(throughUUID(video[len(anchor):]), numbersAreTitles)
		members[anchor] = append(members[anchor], member{title, a, c.facts[number].use})
	}
	return members
}

// fewestAlike is how many anchors or viewers it takes to show a site's habit.
const fewestAlike = 3

// An anchorParent sums up the members of all anchors in one folder.
type anchorParent struct {
	titles   map[string]titleCount
	sessions bool // see hasSessions
}

type titleCount struct {
	anchors, steps, together int
	owner                    owner
}

func (s *anchorParent) add(members []member) {
	for _, m := range members {
		count := s.titles[m.title]
		s.titles[m.title] = titleCount{count.anchors + 1, count.steps + m.steps, count.together + m.together, count.owner.with(m.owner)}
	}
}

// hasSessions reports whether the titles are viewers' keys. Each is then one viewer's, and
// they are either hashes with more after them, or of one length and under several anchors.
func (s *anchorParent) hasSessions() bool {
	const shortest = 6
	lengths := map[int]bool{}
	recurs, signed := false, true
	for title, count := range s.titles {
		if !count.owner.isSole() || len(title) < shortest {
			return false
		}
		lengths[len(title)] = true
		recurs = recurs || count.anchors > 1
		hash := span(title, isHex)
		signed = signed && hash >= shortestHexID && hash < len(title)
	}
	return len(s.titles) >= fewestAlike && (signed || recurs && len(lengths) == 1)
}

// holdsSeveral reports whether one anchor's members have two titles of videos. A
// title that is usually played together with another is a track's, or a camera's.
func (s *anchorParent) holdsSeveral(members []member) bool {
	if s.sessions || len(members) == 2 && arePackagings(members[0], members[1]) {
		return false
	}
	first := ""
	for _, m := range members {
		count := s.titles[m.title]
		switch {
		case m.title == "", atLeast(count.together, count.steps, 50):
		case first == "":
			first = m.title
		case m.title != first:
			return true
		}
	}
	return false
}

// arePackagings reports whether one member is an HLS stream and the other a DASH one.
func arePackagings(a, b member) bool {
	return a.use&b.use&Listed != 0 && a.use&listedByDASH != b.use&listedByDASH
}

// titleOf returns what follows an anchor, without all that may be a rendition.
func titleOf(rest string, numbersAreTitles bool) string {
	var title []string
	for part := range strings.SplitSeq(lower(rest), "/") {
		if isTitle(part, numbersAreTitles) {
			title = append(title, withoutEncodingAtEnd(beforeRendition(part)))
		}
	}
	return strings.Join(title, "/")
}

func isTitle(part string, numbersAreTitles bool) bool {
	switch bare, _ := cutNumber(part); {
	case allWords(part, isGenericEnding), part == "0":
		return false
	case bare == "", bare == "part", bare == "video":
		return numbersAreTitles
	}
	return !marksARendition(part) && !mayBeRendition(part)
}

// beforeRendition cuts a lower-case name at the first word, after its first, that is plainly a rendition or a format.
func beforeRendition(name string) string {
	for start := 1; start < len(name); start++ {
		if isBoundary(name[start-1]) && isTechnical(wordAt(name, start)) {
			return name[:start-1]
		}
	}
	return name
}
