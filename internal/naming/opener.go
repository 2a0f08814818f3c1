package naming

import "strings"

// A child is a piece or a playlist, in search of the manifest that led a player to it.
type child struct {
	play    *play
	id      string
	fetched int64 // when it was first asked for
	isPiece bool
}

// opener finds that manifest, under the id of the video that it stands for. One whose
// id the child's begins with is preferred, unless another lies in a deeper folder.
func (c *child) opener() (manifest, bool) {
	above, found := c.openerAbove()
	if beside, found := c.openerBeside(len(above.id)); found {
		return beside, true
	}
	return above, found
}

func (c *child) shape() Shape { return c.play.step.Clue.Shape }

func (c *child) soonAfter(m manifest) bool { return c.fetched-m.opened <= prompt }

// openerAbove finds the longest manifest's id that the child's begins with:
// /hls/talk for /hls/talk_hd720, or /vod/7 for /vod/7/english.
func (c *child) openerAbove() (manifest, bool) {
	beforeNumber, _ := cutNumber(c.id)
	for end := len(c.id) - 1; end > 0; end-- {
		// A piece's number, or a word such as "Frag", may follow the name with nothing between.
		isGlued := c.isPiece && (end == len(beforeNumber) || strings.HasPrefix(c.id[end:], "Frag") || strings.HasPrefix(c.id[end:], "Seg"))
		if !isBoundary(c.id[end]) && !isGlued {
			continue
		}
		m, found := c.play.manifestWith(c.id[:end])
		if found && (m.named || c.id[end] == '/') && c.isUnder(m, c.id[end:]) {
			return m, true
		}
	}
	return manifest{}, false
}

// isUnder reports whether the child belongs to a manifest, to whose id its own adds rest.
func (c *child) isUnder(m manifest, rest string) bool {
	switch {
	case !c.isPiece && m.shape.Has(DASH) && !m.shape.Has(Master):
		return false
	case c.isPiece && c.shape().Has(Whole):
		return c.isTrackOf(m, rest)
	case marksARendition(rest) && !isStreamKey(rest[1:]), m.shape.Has(DASH), m.shape.Has(Master) && c.soonAfter(m):
		return true
	case c.play.hasOwnPieces(m.id), !c.isPiece && !m.plain:
		return false
	}
	if folder, _ := split(c.id); c.isPiece && !c.shape().Has(Unnamed) && trimRenditions(folder) == m.id {
		return true // it lies where a nameless piece would be the manifest's
	}
	// A master whose renditions have plain names has no folders with others, unless they come at once.
	return c.soonAfter(m) || rest[0] != '/' || !m.shape.Has(Trimmed) || mayBeRendition(rest[1:])
}

// isTrackOf reports whether a whole file is a track or a piece of a manifest's
// video, and not another video beside it, as lesson-2.mp4 is beside lesson.m3u8.
func (c *child) isTrackOf(m manifest, rest string) bool {
	if allWords(rest, mayBeStockWord) && (rest[0] == '/' || namesATrack(rest)) {
		return true
	}
	if m.shape.Has(Trimmed) || c.play.hasAnyPieces(m.id) {
		return false
	}
	_, number := cutNumber(rest)
	return m.shape.Has(DASH) || namesATrack(rest) || len(number) > len("99") || c.soonAfter(m)
}

// openerBeside finds a recent manifest whose id the child's does not begin with. The
// deepest folder wins, which must be as long as minHome; and then the latest manifest.
func (c *child) openerBeside(minHome int) (best manifest, found bool) {
	now := c.play.at
	for step := range lately(c.play.history.openedBy(now+Skew), now) {
		if step.ID == c.id || len(step.ID) <= minHome || found && step.First > now {
			continue
		}
		home := homeOf(step.Place)
		isAbove := home == step.ID && strings.HasPrefix(c.id, home+"/")
		isBelow := !c.isPiece && strings.HasPrefix(step.ID, c.id+"/")
		if len(home) < minHome || isAbove || isBelow {
			continue
		}
		m := manifest{id: step.ID, shape: step.Clue.Shape, opened: step.First}
		if m.id = c.videoBeside(m, home); m.id == "" {
			continue
		}
		best, found, minHome = m, true, len(home)
		// Only a deeper folder may now win, unless this one is dated after the piece by a clock that is ahead.
		if step.First <= now {
			minHome++
		}
	}
	return best, found
}

// videoBeside returns the video that a manifest makes the child part of, or "" if it did not lead to it.
func (c *child) videoBeside(m manifest, home string) string {
	rest, atHome := strings.CutPrefix(c.id, home)
	atHome = atHome && (rest == "" || rest[0] == '/')
	switch {
	case strings.Contains(m.id, "?") && atHome:
		return m.id // the operator has said that the query names the video
	case strings.Contains(m.id, "?"), m.opened > c.fetched+Skew, !c.isPiece && m.shape.Has(DASH|Trimmed):
		return ""
	case atHome:
		return c.videoAtHome(m, home, rest)
	}
	return c.videoElsewhere(m)
}

// videoAtHome is videoBeside for a child whose id adds rest to the manifest's home.
func (c *child) videoAtHome(m manifest, home, rest string) string {
	stem := withoutGenericEnd(m.id)
	_, name := split(stem)
	folders, file := split(rest)
	after, isCalledAfter := strings.CutPrefix(file, name)
	switch {
	case rest == "" && c.isPiece:
		return home // nameless pieces beside a manifest show that the folder is the video
	case rest == "":
		return ""
	case c.isRenditionOf(stem):
		return stem
	case isCalledAfter && marksARendition(folders) && (after == "" || isBoundary(after[0]) && marksARendition(after)):
		return stem // as audio/talk_eng.mp4 is a track of talk.mpd
	case home != "" && c.isRenditionOfFolder(m, rest):
		return home
	case home == "" || c.shape().Has(Whole) || !c.namesNoStream(m, rest):
		return c.videoElsewhere(m)
	case c.play.hasAnyPieces(m.id):
		return ""
	case c.play.hasAnyPieces(home):
		return home
	}
	return m.id
}

// videoElsewhere is videoBeside for a child that only a name or an id in its path ties to the manifest.
func (c *child) videoElsewhere(m manifest) string {
	if c.play.hasAnyPieces(m.id) {
		return ""
	}
	if shared := sharedIDFolder(m.id, c.id); shared != "" && c.isUnlistedPiece() {
		return shared
	}
	if c.shape().Has(Whole) {
		return ""
	}
	return c.videoByRepeatedName(m)
}

// withoutGenericEnd makes /hls/cam of a master's id such as /hls/cam_adaptive.
func withoutGenericEnd(id string) string {
	cut := strings.LastIndexAny(id, "_-.")
	if cut > strings.LastIndexByte(id, '/') && isGenericEnding(lower(id[cut+1:])) {
		return id[:cut]
	}
	return id
}

// isRenditionOf reports whether the child's id is a video's with a rendition after it.
func (c *child) isRenditionOf(video string) bool {
	rest, found := strings.CutPrefix(c.id, video)
	return found && rest != "" && isBoundary(rest[0]) && marksARendition(rest)
}

// isRenditionOfFolder reports whether what the child adds to a manifest's folder is
// a rendition, which shows that the folder holds one video.
func (c *child) isRenditionOfFolder(m manifest, rest string) bool {
	switch {
	case !m.shape.Has(DASH) && c.play.hasAnyPieces(m.id):
		return false
	case c.shape().Has(Whole):
		return marksARendition(rest) && (m.shape.Has(DASH|Master) || !hasDigit(rest))
	}
	return isRenditionPath(rest)
}

// isRenditionPath reports whether some folders, from their first slash, are a rendition's.
func isRenditionPath(rest string) bool {
	return marksARendition(rest) || mayBeRendition(rest[1:]) && !isStreamKey(rest[1:])
}

// isUnlistedPiece reports whether the child is a piece, and not a whole file with a name.
func (c *child) isUnlistedPiece() bool {
	_, name := split(c.id)
	return c.isPiece && (!c.shape().Has(Whole) || allWords(name, isStockWord))
}

// sharedIDFolder returns the folders that two ids share, through the last that is a long id, or "".
func sharedIDFolder(a, b string) (shared string) {
	const longNumber = 12 // more than a date or a Unix time has
	end := -1
	for part := range strings.SplitSeq(a, "/") {
		end += len(part) + 1
		if !strings.HasPrefix(b, a[:end]+"/") {
			break
		}
		if uniqueNameOf(part) != "" || isNumber(part) && len(part) >= longNumber {
			shared = a[:end]
		}
	}
	return shared
}

// namesNoStream reports whether what the child adds to a manifest's folder is
// unlikely to be the name of another stream in that folder.
func (c *child) namesNoStream(m manifest, rest string) bool {
	if !c.isPiece {
		_, name := split(m.id)
		return isGenericName(name) || c.soonAfter(m) && namesATrack(rest) && !namesATrack(name)
	}
	inSubfolder := c.shape().Has(Unnamed) || depthOf(rest) > 1
	return inSubfolder || isRandom(rest) || isStockWord(lower(wordAt(rest, 1))) || anyWord(rest, isLongNumber)
}

// videoByRepeatedName names a child that lies elsewhere than a manifest but has
// its name, as /storage/12/0 has that of /api/videos/12/master.m3u8.
func (c *child) videoByRepeatedName(m manifest) string {
	_, name := split(m.id)
	start := strings.LastIndex(c.id, name)
	if start <= 0 || isGenericEnding(lower(name)) || isStore(name) || !isBoundary(c.id[start-1]) {
		return ""
	}
	end := start + len(name)
	rest := c.id[end:]
	if _, known := productVideo(c.id); known != nil || rest != "" && !isBoundary(rest[0]) {
		return ""
	}
	if anchor := anchorFolderOf(m.id); isRandom(name) && anchor != "" && anchor != m.id {
		return "" // an id that follows another may be a setting's, which many videos have
	}
	isTelling := len(name) > 2 && c.soonAfter(m)
	switch {
	case rest == "" && !c.isPiece && !isRandom(name):
		// The playlists of different videos often have one name.
	case c.shape().Has(Opaque):
		if isTelling || isStreamKey(name) || isRandom(name) || isShortID(name) {
			return m.id
		}
	case rest != "":
		if isTelling && c.isPiece || c.id[start-1] == '/' && rest[0] == '/' && isRenditionPath(rest) {
			return c.id[:end]
		}
	}
	return ""
}
