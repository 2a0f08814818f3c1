package generation

import (
	"cmp"

	"github.com/viewtally/viewtally/internal/naming"
)

// Evidence is what a recount went by in naming requests and joining them into
// views. The speed layer needs it to treat later requests alike.
type Evidence struct {
	Lessons naming.Lessons

	ids       stringTable
	steps     []Step
	ranks     []uint32         // the index of each number in steps
	meanings  []naming.Meaning // by index
	signIns   []SignIn
	transfers []Transfer
}

// StepsOf returns a viewer's steps, oldest first.
func (e *Evidence) StepsOf(viewer uint64) []Step {
	return equalRange(e.steps, func(s *Step) int { return cmp.Compare(s.Viewer, viewer) })
}

// Expand returns a stored step with its ids as texts.
func (e *Evidence) Expand(s *Step) naming.Step {
	step := naming.Step{First: s.First, Last: s.Last}
	step.ID, step.Clue = string(e.ids.at(e.ranks[s.Path])), s.Clue
	step.Video = step.ID
	if s.Named != s.Path {
		step.Video = string(e.ids.at(e.ranks[s.Named]))
	}
	return step
}

// Meaning returns the video that an id stands for and why, if the recount met that id.
func (e *Evidence) Meaning(id string) (video string, reason naming.Reason, known bool) {
	index := e.ids.find(id)
	if index == NoVideo {
		return id, naming.ByPath, false
	}
	m := e.meanings[index]
	if int(m.Video) == index {
		return id, naming.ByPath, true
	}
	return string(e.ids.at(m.Video)), m.Reason, true
}

// VideoOf returns the video of media whose path gave one id, of which its viewer's
// manifests made another. It guesses, and gives no reason, if the recount did not meet that one.
func (e *Evidence) VideoOf(path, named string) (video string, reason naming.Reason, known bool) {
	if video, reason, known = e.Meaning(named); !known {
		video, _, _ = e.Meaning(e.Lessons.Guess(path, named))
	}
	return video, reason, known
}

// SignInsOf returns a browser's sign-ins for the video with an id.
func (e *Evidence) SignInsOf(browser uint64, id string) (found []SignIn) {
	for _, s := range equalRange(e.signIns, func(s *SignIn) int { return cmp.Compare(s.Browser, browser) }) {
		if string(e.ids.at(s.Video)) == id {
			found = append(found, s)
		}
	}
	return found
}

// LargestTransfer returns the size of a viewer's largest Transfer of the video with an id, or zero.
func (e *Evidence) LargestTransfer(viewer uint64, id string) (bytes uint32) {
	for _, t := range equalRange(e.transfers, func(t *Transfer) int { return cmp.Compare(t.Viewer, viewer) }) {
		if string(e.ids.at(t.Video)) == id {
			bytes = max(bytes, t.Bytes)
		}
	}
	return bytes
}
