package naming

import "strings"

// A player fetches the rest of a play's manifests within this many milliseconds of the first.
const prompt = 10_000

// Name returns the id that a viewer's manifests give a step of media, which is
// its own if they say nothing. The step need not be in the history.
//
// A piece belongs to the manifest that lists it, and that manifest to its master
// if it has one. A log shows neither, so both are inferred from three things:
// how the names and folders agree, what came first, and the rule that a playlist
// with pieces of its own is no master.
func (h *History) Name(step *Step) string {
	shape := step.Clue.Shape
	if shape.Has(Whole) && !shape.Has(Track) {
		return step.ID
	}
	// Most viewers have opened one video lately, and that needs no search.
	manifest, alone := h.onlyManifestAt(step.First)
	if alone && !shape.Has(Pointer) && (manifest == "" || manifest == step.ID) {
		return step.ID
	}
	h.sortByID()
	play := play{History: h, step: step, at: step.First}
	if shape.Has(Pointer) {
		return play.pointedAt()
	}
	list, found := play.playlist()
	switch {
	case !found:
		return step.ID
	case alone:
		return list.id
	}
	return play.masterOf(list)
}

// A play is a history as it stood when a step began.
type play struct {
	*History
	step *Step
	at   int64
}

// A manifest sums up the fetches of the manifests with one id.
type manifest struct {
	id     string
	shape  Shape // all that is true of any of them
	named  bool  // some are files with a name, rather than a folder's
	plain  bool  // some name no rendition
	opened int64 // when the latest step began
}

func (p *play) manifestWith(id string) (m manifest, found bool) {
	for step := range lately(begunBy(p.manifests, id, p.at+Skew), p.at) {
		shape := step.Clue.Shape
		m.id, m.shape, m.opened = step.ID, m.shape|shape, max(m.opened, step.First)
		m.named = m.named || !shape.Has(Unnamed)
		m.plain = m.plain || !shape.Has(Trimmed)
	}
	return m, m.shape != 0
}

// playlist finds the manifest that lists the step's pieces. Its id is that of the
// video which it stands for.
func (p *play) playlist() (manifest, bool) {
	if m, found := p.numberedPlaylist(); found {
		return m, true
	}
	if m, found := p.manifestWith(p.step.ID); found {
		return m, true
	}
	return p.opener(p.step.ID, p.at, true)
}

// numberedPlaylist finds the manifest whose name reaches furthest into the piece's number.
func (p *play) numberedPlaylist() (manifest, bool) {
	id, tail := p.step.ID, p.step.Clue.Tail.bytes()
	if len(tail) == 0 || p.step.Clue.Shape.Has(Unnumbered) {
		return manifest{}, false
	}
	_, next := rangeOf(p.manifests, id)
	if next == len(p.manifests) || !strings.HasPrefix(p.manifests[next].ID, id) {
		return manifest{}, false
	}
	whole, isExact := strings.CutSuffix(id+string(tail), "_")
	shortest := len(id) + 1
	if isExact {
		shortest = len(whole)
	}
	for end := len(whole); end >= shortest && isDigit(whole[end-1]); end-- {
		if m, found := p.manifestWith(whole[:end]); found && m.named {
			return m, true
		}
	}
	return manifest{}, false
}

// masterOf returns the video that a playlist is part of.
func (p *play) masterOf(list manifest) string {
	isOwnMaster := list.plain && list.id == p.step.ID && p.step.Clue.Shape.Has(Trimmed)
	if isOwnMaster || list.shape.Has(Master|DASH) {
		return list.id
	}
	if master, found := p.opener(list.id, list.opened, false); found {
		return master.id
	}
	return list.id
}

// opener finds the manifest that led to an id, which was first fetched at an
// instant and is that of a piece or else of a playlist. One whose id it begins
// with is preferred, unless another lies in a deeper folder.
func (p *play) opener(id string, fetched int64, isPiece bool) (manifest, bool) {
	above, found := p.manifestAbove(id, fetched, isPiece)
	if beside, found := p.manifestBeside(id, fetched, isPiece, len(above.id)); found {
		return beside, true
	}
	return above, found
}

// manifestAbove finds the longest manifest's id that an id begins with:
// /hls/talk for /hls/talk_hd720, or /vod/7 for /vod/7/english.
func (p *play) manifestAbove(id string, fetched int64, isPiece bool) (manifest, bool) {
	number, _ := cutNumber(id)
	for end := len(id) - 1; end > 0; end-- {
		if !isBoundary(id[end]) && (end != len(number) || !isPiece) {
			continue
		}
		m, found := p.manifestWith(id[:end])
		if found && (m.named || id[end] == '/') && p.leadsTo(m, id[end:], fetched, isPiece) {
			return m, true
		}
	}
	return manifest{}, false
}

// leadsTo reports whether a manifest opened the play of what adds rest to its id.
func (p *play) leadsTo(m manifest, rest string, fetched int64, isPiece bool) bool {
	soon := fetched-m.opened <= prompt
	switch {
	case m.shape.Has(DASH) && !isPiece && !m.shape.Has(Master):
		return false
	case p.step.Clue.Shape.Has(Whole) && isPiece:
		return p.isTrackOf(m, rest)
	case marksARendition(rest), m.shape.Has(DASH), m.shape.Has(Master) && soon:
		return true
	case p.hasPieces(m.id):
		return false
	}
	// A master whose renditions have plain names has no others, unless they come at once.
	return soon || rest[0] != '/' || !m.shape.Has(Trimmed) || mayBeRendition(rest[1:])
}

// isTrackOf reports whether a whole file is a track or a piece of a manifest's
// video, and not another video beside it, as lesson-2.mp4 is beside lesson.m3u8.
func (p *play) isTrackOf(m manifest, rest string) bool {
	if rest[0] != '/' {
		return anyWord(rest, isPartOfAStream) && allWords(rest, isAnonymousWord) || !p.hasSegments(m.id) && !m.shape.Has(Trimmed)
	}
	return allWords(rest, isAnonymousWord) || !p.hasSegments(m.id)
}

// manifestBeside finds a recent manifest that an id does not begin with, but
// whose folder holds it or whose name it repeats. The folder must be longer than least.
func (p *play) manifestBeside(id string, fetched int64, isPiece bool, least int) (best manifest, found bool) {
	for step := range lately(p.openedBy(p.at+Skew), p.at) {
		if step.ID == id || len(step.ID) <= least || found && step.First > p.at {
			continue
		}
		home := homeOf(step)
		if len(home) < least || home == step.ID && strings.HasPrefix(id, home+"/") || !isPiece && strings.HasPrefix(step.ID, id+"/") {
			continue
		}
		m := manifest{id: step.ID, shape: step.Clue.Shape, opened: step.First}
		if video, leads := p.leadsAside(m, home, id, fetched, isPiece); leads {
			best, found = m, true
			best.id = video
			// Only a deeper folder beats a later manifest, but one from the future yields to any.
			if least = len(home); step.First <= p.at {
				least++
			}
		}
	}
	return best, found
}

// homeOf returns the folder in which a manifest's pieces are to be expected.
func homeOf(m *Step) string {
	home, _, _ := strings.Cut(m.ID, "?")
	if !m.Clue.Shape.Has(Unnamed) {
		home, _ = split(home)
		home = trimRenditions(home)
	}
	if parent, name := split(home); isFormat(lower(name)) && depthOf(parent) >= 1 {
		return parent
	}
	return home
}

// leadsAside reports whether a manifest opened the play of an id that is not called after it, and names the video.
func (p *play) leadsAside(m manifest, home, id string, fetched int64, isPiece bool) (video string, leads bool) {
	_, name := split(m.id)
	rest, inside := strings.CutPrefix(id, home)
	inside = inside && (rest == "" || rest[0] == '/')
	soon := fetched-m.opened <= prompt
	switch {
	case strings.Contains(m.id, "?"):
		return m.id, inside // the operator has said that the query names the video
	case m.shape.Has(DASH|Trimmed) && !isPiece, m.opened > fetched+Skew:
		return "", false
	case home == m.id:
		if p.hasSegments(m.id) {
			return "", false
		}
		return p.byRepeatedName(m, id, soon, isPiece)
	case inside && rest == "":
		return id, isPiece
	case p.hasSegments(m.id) && !m.shape.Has(DASH):
		return "", false
	case inside && home != "" && isRenditionOfFolder(rest, p.step.Clue.Shape, m.shape):
		return home, true
	case p.step.Clue.Shape.Has(Whole), p.hasSegments(m.id):
		return "", false
	case !inside || home == "":
	case isPiece && p.isNameless(rest), !isPiece && (isGenericName(name) || soon && namesATrack(rest) && !namesATrack(name)):
		if p.hasSegments(home) {
			return home, true // nameless pieces have shown that the folder is the video
		}
		return m.id, true
	}
	return p.byRepeatedName(m, id, soon, isPiece)
}

// byRepeatedName names an id that lies elsewhere than a manifest but has its name,
// as /storage/12/0 has that of /api/videos/12/master.m3u8.
func (p *play) byRepeatedName(m manifest, id string, soon, isPiece bool) (video string, leads bool) {
	_, name := split(m.id)
	start := strings.LastIndex(id, name)
	if start <= 0 || !isBoundary(id[start-1]) || saysNothing(lower(name)) || isStore(name) {
		return "", false
	}
	end := start + len(name)
	rest := id[end:]
	if _, known := productVideo(id); known != nil || rest != "" && !isBoundary(rest[0]) {
		return "", false
	}
	isOpaque := p.step.Clue.Shape.Has(Opaque)
	switch {
	case rest != "" && !isOpaque:
		isRendition := marksARendition(rest) || rest[0] == '/' && mayBeRendition(rest[1:]) && !isStreamKey(rest[1:])
		return id[:end], isRendition && id[start-1] == '/' || soon && isPiece && len(name) > 2
	case rest == "" && !isPiece:
		return m.id, isRandom(name) // the playlists of different videos often have one name
	}
	return m.id, isOpaque && len(name) > 2 && (soon || isStreamKey(name) || isRandom(name))
}

// isNameless reports whether what a piece's id adds to a manifest's folder is no
// stream's name: a subfolder, or a file name that a machine made up.
func (p *play) isNameless(rest string) bool {
	isLongNumber := func(word string) bool { return len(word) >= 6 && strings.Trim(word, "0123456789abcdef") == "" }
	return p.step.Clue.Shape.Has(Unnamed) || depthOf(rest) > 1 || isRandom(rest) || isFiller(lower(wordAt(rest, 1))) || anyWord(rest, isLongNumber)
}

func namesATrack(name string) bool { return anyWord(name, isPartOfAStream) }

// isRenditionOfFolder reports whether what an id adds to a folder is a rendition,
// which shows that the folder holds one video.
func isRenditionOfFolder(rest string, piece, list Shape) bool {
	if piece.Has(Whole) {
		return list.Has(DASH|Master) && marksARendition(rest) || marksARendition(rest) && !hasDigit(rest)
	}
	return marksARendition(rest) || mayBeRendition(rest[1:]) && !isStreamKey(rest[1:])
}

// hasPieces reports whether the viewer has fetched pieces that a playlist lists itself.
func (p *play) hasPieces(id string) bool { return p.hasMedia(id, Whole|Pointer|Trimmed) }

// hasSegments reports whether the viewer has fetched segments of any rendition under a manifest's own id.
func (p *play) hasSegments(id string) bool { return p.hasMedia(id, Whole|Pointer) }

func (p *play) hasMedia(id string, except Shape) bool {
	for step := range lately(begunBy(p.media, id, p.at+Skew), p.at) {
		other := play{History: p.History, step: step, at: p.at}
		if _, listed := other.numberedPlaylist(); !listed && !step.Clue.Shape.Has(except) {
			return true
		}
	}
	// The pieces of ep1 are at the id ep.
	bare, digits := cutNumber(id)
	if digits == "" {
		return false
	}
	bare = strings.TrimRight(bare, "/_-. ")
	for step := range lately(begunBy(p.media, bare, p.at+Skew), p.at) {
		if strings.HasPrefix(string(step.Clue.Tail.bytes()), id[len(bare):]) {
			return true
		}
	}
	return false
}

// pointedAt names a beacon for a manifest as that manifest's pieces are named.
func (p *play) pointedAt() string {
	id := p.step.ID
	if home := homeOf(p.step); home != id && !p.hasSegments(id) {
		for step := range lately(begunBy(p.media, home, p.at+Lookahead), p.at) {
			if step.Clue.Shape.Has(Unnamed) && !step.Clue.Shape.Has(Pointer) {
				return home
			}
		}
	}
	return p.masterOf(manifest{id: id, shape: p.step.Clue.Shape, opened: p.at})
}
