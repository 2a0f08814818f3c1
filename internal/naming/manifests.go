package naming

import "strings"

// A player fetches the rest of a play's manifests within this many milliseconds of the first.
const prompt = 10_000

// Name returns the id that a viewer's manifests give a step of media, which is
// its own if they say nothing. The step need not be in the history.
//
// A piece belongs to the playlist that lists it, and that playlist to its master
// if it has one. A log shows neither, so both are inferred from three things:
// how the names and folders agree, what came first, and the rule that a playlist
// with pieces of its own is no master.
func (h *History) Name(step *Step) string {
	shape := step.Clue.Shape
	if shape.Has(Whole) && !shape.Has(Track) {
		return step.ID
	}
	// Most plays need no search: the viewer has opened just one video lately, or this one by its master.
	only, alone := h.onlyManifestAt(step.First)
	if !shape.Has(Pointer) && (alone && (only == "" || only == step.ID) || h.hasOwnMaster(step)) {
		return step.ID
	}
	h.sortByID()
	p := play{history: h, step: step, at: step.First}
	if shape.Has(Pointer) {
		return p.pointedAt()
	}
	list, found := p.playlist()
	switch {
	case !found:
		return step.ID
	case alone:
		return list.id
	}
	return p.masterOf(list)
}

func (h *History) hasOwnMaster(pieces *Step) bool {
	if pieces.Clue.Tail != (Tail{}) {
		return false
	}
	for step := range lately(h.openedBy(pieces.First+Skew), pieces.First) {
		if step.Clue.Shape.Has(Master|DASH) && step.ID == pieces.ID {
			return true
		}
	}
	return false
}

// A play is a history as it stood when a step began.
type play struct {
	history *History
	step    *Step
	at      int64
}

// A manifest sums up the fetches of the manifests with one id.
type manifest struct {
	id     string
	shape  Shape // all that is true of any of them
	named  bool  // some are files with a name, rather than a folder's
	plain  bool  // some name no rendition
	opened int64 // when the latest step began
}

// playlist finds the manifest that lists the step's pieces. Its id is that of the video which it stands for.
func (p *play) playlist() (manifest, bool) {
	if m, found := p.numberedPlaylist(p.step); found {
		return m, true
	}
	if m, found := p.manifestWith(p.step.ID); found {
		return m, true
	}
	piece := child{play: p, id: p.step.ID, fetched: p.at, isPiece: true}
	return piece.opener()
}

// masterOf returns the video that a playlist is part of.
func (p *play) masterOf(list manifest) string {
	isOwnMaster := list.plain && list.id == p.step.ID && p.step.Clue.Shape.Has(Trimmed)
	if isOwnMaster || list.shape.Has(Master|DASH) || p.hasMasterWithSuffix(list.id) {
		return list.id
	}
	playlist := child{play: p, id: list.id, fetched: list.opened}
	if master, found := playlist.opener(); found {
		return master.id
	}
	return list.id
}

// hasMasterWithSuffix reports whether the viewer has opened a manifest such as talk_master.m3u8 for the id talk.
func (p *play) hasMasterWithSuffix(id string) bool {
	for step := range lately(p.history.openedBy(p.at+Skew), p.at) {
		if step.Clue.Shape.Has(Master) && step.ID != id && withoutGenericEnd(step.ID) == id {
			return true
		}
	}
	return false
}

// pointedAt names a beacon for a manifest as that manifest's pieces are named.
func (p *play) pointedAt() string {
	id := p.step.ID
	if home := homeOf(p.step.Place); home != id && !p.hasAnyPieces(id) {
		for step := range lately(begunBy(p.history.media, home, p.at+Lookahead), p.at) {
			if step.Clue.Shape.Has(Unnamed) && !step.Clue.Shape.Has(Pointer) {
				return home
			}
		}
	}
	return p.masterOf(manifest{id: id, shape: p.step.Clue.Shape, opened: p.at})
}

// homeOf returns the folder in which a manifest's pieces are to be expected.
func homeOf(manifest Place) string {
	home, _, _ := strings.Cut(manifest.ID, "?")
	if !manifest.Clue.Shape.Has(Unnamed) {
		home, _ = split(home)
		home = trimRenditions(home)
	}
	if parent, name := split(home); isFormat(lower(name)) && depthOf(parent) >= 1 {
		return parent
	}
	return home
}

// manifestWith finds the recent manifests that have an id.
func (p *play) manifestWith(id string) (m manifest, found bool) {
	for step := range lately(begunBy(p.history.manifests, id, p.at+Skew), p.at) {
		shape := step.Clue.Shape
		m.id = step.ID
		m.shape |= shape
		m.opened = max(m.opened, step.First)
		m.named = m.named || !shape.Has(Unnamed)
		m.plain = m.plain || !shape.Has(Trimmed)
	}
	return m, m.shape != 0
}

// numberedPlaylist finds the manifest whose name reaches furthest into the tail of some pieces.
func (p *play) numberedPlaylist(pieces *Step) (manifest, bool) {
	id, tail, manifests := pieces.ID, pieces.Clue.Tail.bytes(), p.history.manifests
	if len(tail) == 0 || pieces.Clue.Shape.Has(Unnumbered) {
		return manifest{}, false
	}
	if _, next := rangeOf(manifests, id); next == len(manifests) || !strings.HasPrefix(manifests[next].ID, id) {
		return manifest{}, false
	}
	if mention, found := strings.CutPrefix(string(tail), "/"+mentionMark); found {
		return p.mentionedPlaylist(id+"/", mention, len(tail) == len(Tail{}))
	}
	longest, isWholeNumber := strings.CutSuffix(id+string(tail), "_")
	shortest := len(id) + 1
	if isWholeNumber {
		shortest = len(longest)
	}
	for end := len(longest); end >= shortest && isDigit(longest[end-1]); end-- {
		if m, found := p.manifestWith(longest[:end]); found && m.named {
			return m, true
		}
	}
	return manifest{}, false
}

// mentionedPlaylist finds the manifest in a folder with the longest name that a piece's mention begins with.
func (p *play) mentionedPlaylist(folder, mention string, isCutShort bool) (manifest, bool) {
	best := ""
	for step := range lately(p.history.openedBy(p.at+Skew), p.at) {
		name, inFolder := strings.CutPrefix(step.ID, folder)
		isMentioned := strings.HasPrefix(mention, name) || isCutShort && strings.HasPrefix(name, mention)
		if inFolder && isMentioned && !step.Clue.Shape.Has(Unnamed) && min(len(name), len(mention)) > min(len(best), len(mention)) {
			best = name
		}
	}
	return p.manifestWith(folder + best)
}

// hasOwnPieces reports whether the viewer has fetched pieces that a playlist lists itself.
func (p *play) hasOwnPieces(id string) bool { return p.hasMedia(id, Whole|Pointer|Trimmed) }

// hasAnyPieces reports whether the viewer has fetched segments of any rendition under a manifest's own id.
func (p *play) hasAnyPieces(id string) bool { return p.hasMedia(id, Whole|Pointer) }

func (p *play) hasMedia(id string, except Shape) bool {
	for step := range lately(begunBy(p.history.media, id, p.at+Skew), p.at) {
		if _, isAnothers := p.numberedPlaylist(step); !isAnothers && !step.Clue.Shape.Has(except) {
			return true
		}
	}
	// The pieces of ep1 are at the id ep.
	bare, digits := cutNumber(id)
	if digits == "" {
		return false
	}
	bare = strings.TrimRight(bare, "/_-. ")
	for step := range lately(begunBy(p.history.media, bare, p.at+Skew), p.at) {
		if strings.HasPrefix(string(step.Clue.Tail.bytes()), id[len(bare):]) {
			return true
		}
	}
	return false
}
