package speed

import (
	"slices"

	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/naming"
)

// A namer names runs as a recount would by the evidence so far. Evidence that
// comes late cannot move requests that are counted already, so it doubts them.
type namer struct {
	gap       int64
	histories *histories
	doubt     func(video string, from, to int64) // of all videos, if that is empty
	videos    *videos

	// What the batch in hand has changed.
	changed []*history
	counted []countedStep
}

// A countedStep is a step, as it was named, that has since been joined to others.
type countedStep struct {
	history *history
	naming.Step
}

// isStep reports whether a run is media that its viewer's manifests may rename.
func isStep(run *rules.Run) bool { return run.Status == 0 && run.Clue.Shape != 0 }

// add notes a run of manifests or of media. Call review before name.
func (n *namer) add(run *rules.Run) {
	h, forgottenUntil := n.histories.of(run.Viewer, run.First)
	video := ""
	before := h.Len()
	step := h.Add(naming.Step{Place: run.Place, First: run.First, Last: run.Last}, n.gap, func(old *naming.Step) {
		// The oldest comes last. It keeps its name if the whole still begins with it.
		video = ""
		if old.First <= run.First {
			video = old.Video
		}
		if old.Video != "" && old.Clue.Shape.Has(naming.Media) {
			n.counted = append(n.counted, countedStep{h, *old})
		}
	})
	step.Video = video
	n.histories.noteAdded(h, run, h.Len()-before)

	if !h.changed && len(h.Media()) > 0 {
		h.changed, h.changedSince = true, run.First
		n.changed = append(n.changed, h)
	}
	h.changedSince = min(h.changedSince, run.First)

	if run.Clue.Shape.Has(naming.Media) && h.incomplete {
		n.doubt("", run.First, run.Last)
	}
	if forgottenUntil >= run.First-naming.Lookahead {
		n.doubt("", run.First-naming.Lookahead, forgottenUntil)
	}
}

// review names the new steps, and those that the new evidence may bear on.
func (n *namer) review() {
	for _, h := range n.changed {
		h.changed = false
		for _, step := range h.Media() {
			if step.Video != "" && step.First < h.changedSince-naming.Lookahead {
				continue
			}
			named := h.Name(step)
			switch {
			case step.Video == "":
				n.doubtIfNew(step, named)
			case h.incomplete:
				n.doubt("", step.First, step.Last)
			default:
				n.doubtIfRenamed(step, named)
			}
			step.Video = named
		}
	}
	for i := range n.counted {
		old := &n.counted[i]
		n.doubtIfRenamed(&old.Step, old.history.StepAt(old.Place, old.First).Video)
	}
	n.changed, n.counted = n.changed[:0], n.counted[:0]
}

func (n *namer) doubtIfRenamed(step *naming.Step, named string) {
	if named == step.Video {
		return
	}
	if was, is := n.videos.of(step.ID, step.Video).id, n.videos.of(step.ID, named).id; was != is {
		n.doubt(was, step.First, step.Last)
		n.doubt(is, step.First, step.Last)
	}
}

// doubtIfNew doubts a guess, and the ids that the next recount is most likely to choose instead.
func (n *namer) doubtIfNew(step *naming.Step, named string) {
	if named == step.ID && !step.Clue.Shape.Has(naming.Opaque) {
		return
	}
	video := n.videos.of(step.ID, named)
	if video.known {
		return
	}
	rivals := []string{video.id, named, step.ID}
	slices.Sort(rivals)
	for _, id := range slices.Compact(rivals) {
		n.doubt(id, step.First, step.Last)
	}
}

// name returns the video of a run, which add has had if it is a step.
func (n *namer) name(run *rules.Run) string {
	switch {
	case run.Given:
		return run.ID
	case !isStep(run):
		return n.videos.ofRun(run, run.ID)
	}
	step := n.histories.inUse(run.Viewer).StepAt(run.Place, run.First)
	return n.videos.ofRun(run, step.Video)
}
