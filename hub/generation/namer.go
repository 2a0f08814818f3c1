package generation

import (
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/naming"
)

// mostStepsHeld bounds a Namer's memory.
const mostStepsHeld = 1 << 18

// A Namer tells which video a generation counted a request for. It is not safe for concurrent use.
type Namer struct {
	evidence  *Evidence
	histories map[uint64]*naming.History // by viewer
	held      int
}

// NewNamer returns a Namer of the generation's requests.
func (g *Generation) NewNamer() *Namer {
	return &Namer{evidence: &g.Evidence, histories: map[uint64]*naming.History{}}
}

// A Name is a request's video, and how it came to be that.
type Name struct {
	Video string
	// Manifest is the id that the viewer's manifests gave it, if that is not its path's.
	Manifest string
	Reason   naming.Reason
}

// Name names a viewer's request at an instant.
func (n *Namer) Name(verdict rules.Verdict, viewer uint64, at int64) (name Name) {
	if verdict.Given || verdict.ID == "" {
		return Name{Video: verdict.ID}
	}
	named := verdict.ID
	if verdict.Clue.Shape != 0 {
		history := n.historyOf(viewer)
		if step := history.StepAt(verdict.Place, at); step != nil {
			named = step.Video
		} else {
			named = history.Name(&naming.Step{Place: verdict.Place, First: at, Last: at})
		}
	}
	if named != verdict.ID {
		name.Manifest = named
	}
	name.Video, name.Reason, _ = n.evidence.VideoOf(verdict.ID, named)
	return name
}

func (n *Namer) historyOf(viewer uint64) *naming.History {
	if history := n.histories[viewer]; history != nil {
		return history
	}
	if n.held > mostStepsHeld {
		clear(n.histories)
		n.held = 0
	}
	stored := n.evidence.StepsOf(viewer)
	steps := make([]naming.Step, len(stored))
	for i := range stored {
		steps[i] = n.evidence.Expand(&stored[i])
	}
	history := new(naming.History)
	history.Reset(steps)
	n.histories[viewer] = history
	n.held += len(steps) + 1
	return history
}
