package naming

import "strings"

// A part is a piece or a playlist, in search of the manifest that led a player to it.
type part struct {
	play    *play
	id      string
	fetched int64 // when it was first asked for
	isPiece bool
}

// opener finds that manifest, under the id of the video that it stands for. One whose
// id the part's begins with is preferred, unless another lies in a deeper folder.
func (p *part) opener() (manifest, bool) {
	above, found := p.openerAbove()
	if beside, found := p.openerBeside(len(above.id)); found {
		return beside, true
	}
	return above, found
}

func (p *part) shape() Shape { return p.play.step.Clue.Shape }

func (p *part) soonAfter(m manifest) bool { return p.fetched-m.opened <= prompt }

// openerAbove finds the longest manifest's id that the part's begins with:
// /hls/talk for /hls/talk_hd720, or /vod/7 for /vod/7/english.
func (p *part) openerAbove() (manifest, bool) {
	beforeNumber, _ := cutNumber(p.id)
	for end := len(p.id) - 1; end > 0; end-- {
		// A piece's number, or a word such as "Frag", may follow the name with nothing between.
		isGlued := p.isPiece && (end == len(beforeNumber) || strings.HasPrefix(p.id[end:], "Frag") || strings.HasPrefix(p.id[end:], "Seg"))
		if !isBoundary(p.id[end]) && !isGlued {
			continue
		}
		m, found := p.play.manifestWith(p.id[:end])
		if found && (m.named || p.id[end] == '/') && p.isUnder(m, p.id[end:]) {
			return m, true
		}
	}
	return manifest{}, false
}

// isUnder reports whether the part belongs to a manifest, to whose id its own adds rest.
func (p *part) isUnder(m manifest, rest string) bool {
	switch {
	case !p.isPiece && m.shape.Has(DASH) && !m.shape.Has(Master):
		return false
	case p.isPiece && p.shape().Has(Whole):
		return p.isTrackOf(m, rest)
	case marksARendition(rest) && !isStreamKey(rest[1:]), m.shape.Has(DASH), m.shape.Has(Master) && p.soonAfter(m):
		return true
	case p.play.hasPieces(m.id):
		return false
	}
	// A master whose renditions have plain names has no folders with others, unless they come at once.
	return p.soonAfter(m) || rest[0] != '/' || !m.shape.Has(Trimmed) || mayBeRendition(rest[1:])
}

// isTrackOf reports whether a whole file is a track or a piece of a manifest's
// video, and not another video beside it, as lesson-2.mp4 is beside lesson.m3u8.
func (p *part) isTrackOf(m manifest, rest string) bool {
	if rest[0] == '/' {
		return allWords(rest, isAnonymousWord) || !p.play.hasSegments(m.id)
	}
	if namesATrack(rest) && allWords(rest, isAnonymousWord) {
		return true
	}
	return !p.play.hasSegments(m.id) && !m.shape.Has(Trimmed)
}

// openerBeside finds a recent manifest whose id the part's does not begin with. The
// deepest folder wins, which must be as long as least; and then the latest manifest.
func (p *part) openerBeside(least int) (best manifest, found bool) {
	now := p.play.at
	for step := range lately(p.play.history.openedBy(now+Skew), now) {
		if step.ID == p.id || len(step.ID) <= least || found && step.First > now {
			continue
		}
		home := homeOf(step.Place)
		isAbove := home == step.ID && strings.HasPrefix(p.id, home+"/")
		isBelow := !p.isPiece && strings.HasPrefix(step.ID, p.id+"/")
		if len(home) < least || isAbove || isBelow {
			continue
		}
		m := manifest{id: step.ID, shape: step.Clue.Shape, opened: step.First}
		if m.id = p.videoBeside(m, home); m.id == "" {
			continue
		}
		best, found, least = m, true, len(home)
		// One that is dated after the piece, by a clock that is ahead, yields to an earlier one.
		if step.First <= now {
			least++
		}
	}
	return best, found
}

// videoBeside returns the video that a manifest makes the part of, or "" if it did not lead to it.
func (p *part) videoBeside(m manifest, home string) string {
	rest, atHome := strings.CutPrefix(p.id, home)
	atHome = atHome && (rest == "" || rest[0] == '/')
	switch {
	case strings.Contains(m.id, "?") && atHome:
		return m.id // the operator has said that the query names the video
	case strings.Contains(m.id, "?"), m.opened > p.fetched+Skew, !p.isPiece && m.shape.Has(DASH|Trimmed):
		return ""
	case atHome && rest == "" && p.isPiece:
		return home // nameless pieces beside a manifest show that the folder is the video
	case atHome && rest == "":
		return ""
	case atHome && p.isRenditionOf(withoutGenericEnd(m.id)):
		return withoutGenericEnd(m.id)
	case atHome && home != "" && p.isRenditionOfFolder(m, rest):
		return home
	case p.play.hasSegments(m.id):
		return ""
	case !atHome && p.isNameless() && sharedIDFolder(m.id, p.id) != "":
		return sharedIDFolder(m.id, p.id)
	case p.shape().Has(Whole):
		return ""
	case atHome && home != "" && p.namesNoStream(m, rest):
		if p.play.hasSegments(home) {
			return home
		}
		return m.id
	}
	return p.videoByRepeatedName(m)
}

// withoutGenericEnd makes /hls/cam of a master's id such as /hls/cam_adaptive.
func withoutGenericEnd(id string) string {
	cut := strings.LastIndexAny(id, "_-.")
	if cut > strings.LastIndexByte(id, '/') && saysNothing(lower(id[cut+1:])) {
		return id[:cut]
	}
	return id
}

// isRenditionOf reports whether the part's id is a video's with a rendition after it.
func (p *part) isRenditionOf(video string) bool {
	rest, found := strings.CutPrefix(p.id, video)
	return found && rest != "" && isBoundary(rest[0]) && marksARendition(rest)
}

// isRenditionOfFolder reports whether what the part adds to a manifest's folder is
// a rendition, which shows that the folder holds one video.
func (p *part) isRenditionOfFolder(m manifest, rest string) bool {
	switch {
	case !m.shape.Has(DASH) && p.play.hasSegments(m.id):
		return false
	case p.shape().Has(Whole):
		return marksARendition(rest) && (m.shape.Has(DASH|Master) || !hasDigit(rest))
	}
	return isRenditionPath(rest)
}

// isRenditionPath reports whether some folders, from their first slash, are a rendition's.
func isRenditionPath(rest string) bool {
	return marksARendition(rest) || mayBeRendition(rest[1:]) && !isStreamKey(rest[1:])
}

// isNameless reports whether the part is a piece whose file's name says nothing.
func (p *part) isNameless() bool {
	_, name := split(p.id)
	if p.shape().Has(Whole) {
		return p.isPiece && allWords(name, isFiller)
	}
	return p.isPiece && (p.shape().Has(Unnamed) || isRandom(name) || isShortID(name))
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

// namesNoStream reports whether what the part adds to a manifest's folder is
// unlikely to be the name of another stream in that folder.
func (p *part) namesNoStream(m manifest, rest string) bool {
	if !p.isPiece {
		_, name := split(m.id)
		return isGenericName(name) || p.soonAfter(m) && namesATrack(rest) && !namesATrack(name)
	}
	inSubfolder := p.shape().Has(Unnamed) || depthOf(rest) > 1
	return inSubfolder || isRandom(rest) || isFiller(lower(wordAt(rest, 1))) || anyWord(rest, isLongNumber)
}

// videoByRepeatedName names a part that lies elsewhere than a manifest but has
// its name, as /storage/12/0 has that of /api/videos/12/master.m3u8.
func (p *part) videoByRepeatedName(m manifest) string {
	_, name := split(m.id)
	start := strings.LastIndex(p.id, name)
	if start <= 0 || saysNothing(lower(name)) || isStore(name) || !isBoundary(p.id[start-1]) {
		return ""
	}
	end := start + len(name)
	rest := p.id[end:]
	if _, known := productVideo(p.id); known != nil || rest != "" && !isBoundary(rest[0]) {
		return ""
	}
	if anchor := anchorFolderOf(m.id); isRandom(name) && anchor != "" && anchor != m.id {
		return "" // an id that follows another may be a setting's, which many videos have
	}
	isTelling := len(name) > 2 && p.soonAfter(m)
	switch {
	case rest == "" && !p.isPiece && !isRandom(name):
		// The playlists of different videos often have one name.
	case p.shape().Has(Opaque):
		if isTelling || isStreamKey(name) || isRandom(name) || isShortID(name) {
			return m.id
		}
	case rest != "":
		if isTelling && p.isPiece || p.id[start-1] == '/' && rest[0] == '/' && isRenditionPath(rest) {
			return p.id[:end]
		}
	}
	return ""
}
