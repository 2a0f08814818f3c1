package speed

import (
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/naming"
)

// A history is one viewer's steps: the later ones of the generation, and the layer's own.
type history struct {
	naming.History
	// unread are the generation's steps that are too old to have been needed.
	unread []generation.Step
	// incomplete says that some of the layer's own may have been forgotten.
	incomplete bool
	// The ends of the latest steps that the layer has added, or zero.
	lastManifest, lastMedia int64

	changed      bool
	changedSince int64
}

// histories keeps those of the viewers last heard of, up to a number of steps.
type histories struct {
	evidence      *generation.Evidence
	gap           int64
	half, held    int // in steps; held counts the recent
	recent, older map[uint64]*history
	forgotten     forgotten
}

// What the forgotten stretches of a viewer were of.
const (
	ofManifests = iota
	ofMedia
)

func newHistories(evidence *generation.Evidence, gap int64, steps int) *histories {
	half := max(steps/2, 1)
	return &histories{evidence: evidence, gap: gap, half: half, recent: map[uint64]*history{}, forgotten: forgotten{size: 16 * half}}
}

// of returns a viewer's history, with all that bears on a run which begins at an instant.
// No forgotten step of that viewer's media ended after forgottenUntil.
func (hs *histories) of(viewer uint64, at int64) (h *history, forgottenUntil int64) {
	h = hs.recent[viewer]
	if h == nil {
		if h = hs.older[viewer]; h == nil {
			h = &history{unread: hs.evidence.StepsOf(viewer)}
		}
		delete(hs.older, viewer)
		hs.recent[viewer] = h
		hs.held += h.Len()
	}
	since := at - naming.Lookahead - max(naming.Memory, hs.gap)
	if first := slices.IndexFunc(h.unread, func(s generation.Step) bool { return s.Last >= since }); first >= 0 {
		for i := range h.unread[first:] {
			h.Insert(new(hs.evidence.Expand(&h.unread[first+i])))
		}
		hs.held += len(h.unread) - first
		h.unread = h.unread[:first]
	}
	forgottenUntil = hs.forgotten.until(key{viewer, ofMedia})
	if max(hs.forgotten.until(key{viewer, ofManifests}), forgottenUntil) >= since {
		h.incomplete = true
	}
	return h, forgottenUntil
}

// inUse returns the history that of has returned for a viewer since the last shrink.
func (hs *histories) inUse(viewer uint64) *history { return hs.recent[viewer] }

// noteAdded records that a run has made a history longer by some steps.
func (hs *histories) noteAdded(h *history, run *rules.Run, steps int) {
	hs.held += steps
	if run.Clue.Shape.Has(naming.Manifest) {
		h.lastManifest = max(h.lastManifest, run.Last)
	} else {
		h.lastMedia = max(h.lastMedia, run.Last)
	}
}

// shrink forgets the older half once the recent half is full. No history may be in use.
func (hs *histories) shrink() {
	if hs.held < hs.half {
		return
	}
	for viewer, h := range hs.older {
		hs.forget(viewer, h)
	}
	hs.older, hs.recent, hs.held = hs.recent, map[uint64]*history{}, 0
	// One that is always in use would otherwise grow without end.
	for viewer, h := range hs.older {
		if h.Len() > 2*hs.half {
			hs.forget(viewer, h)
			delete(hs.older, viewer)
		}
	}
}

func (hs *histories) forget(viewer uint64, h *history) {
	if h.lastManifest != 0 {
		hs.forgotten.note(key{viewer, ofManifests}, h.lastManifest)
	}
	if h.lastMedia != 0 {
		hs.forgotten.note(key{viewer, ofMedia}, h.lastMedia)
	}
}
