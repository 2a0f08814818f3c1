package speed

import (
	"strings"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
)

// mostVideosNoted bounds the answers that videos remembers.
const mostVideosNoted = 1 << 16

// videos tells which video an id stands for, by the generation's lessons.
type videos struct {
	evidence *generation.Evidence
	rules    *rules.Rules
	// noted is a ring of recent answers. A run's note is a place in it, which is much quicker than a map.
	noted []answer
	next  int
}

// A video is an id's, and says whether the generation met that id or it is a guess.
type video struct {
	id    string
	known bool
}

type answer struct{ path, named, video string }

// of returns the video of media whose path gave one id, of which its viewer's manifests made another.
func (v *videos) of(path, named string) video {
	if v.rules.KeepsID(named) || strings.Contains(named, "?") {
		return video{named, true}
	}
	id, _, known := v.evidence.VideoOf(path, named)
	return video{id, known}
}

func (v *videos) ofRun(run *rules.Run, named string) string {
	if run.Note != nil && int(*run.Note) < len(v.noted) {
		if a := &v.noted[*run.Note]; a.path == run.ID && a.named == named {
			return a.video
		}
	}
	id := v.of(run.ID, named).id
	if run.Note == nil {
		return id
	}
	if v.next == len(v.noted) {
		v.noted = append(v.noted, answer{})
	}
	v.noted[v.next], *run.Note = answer{run.ID, named, id}, uint32(v.next)
	v.next = (v.next + 1) % mostVideosNoted
	return id
}
