package audience

import (
	"cmp"
	"slices"
)

const viewGap = 30 * 60 // seconds of silence that still belong to one view

// Figures are the right count of one video.
type Figures struct {
	Video    string `json:"video"`
	Views    int64  `json:"views"`
	Viewers  int64  `json:"viewers"`
	Requests int64  `json:"requests"`
	Bytes    int64  `json:"bytes"`
}

// A tally counts from what the simulation knows rather than from the logs, and
// shares no code with the counting that it serves to check.
type tally struct {
	lastSeen map[viewing]int64
	figures  map[int]*Figures // by video
}

type viewing struct{ video, viewer int }

func newTally() tally { return tally{map[viewing]int64{}, map[int]*Figures{}} }

func (t tally) count(id string, p *play, bytes int) {
	f := t.figures[p.video]
	if f == nil {
		f = &Figures{Video: id}
		t.figures[p.video] = f
	}
	key, now := viewing{p.video, p.viewer}, int64(p.at)
	last, seen := t.lastSeen[key]
	if !seen {
		f.Viewers++
	}
	if !seen || now-last > viewGap {
		f.Views++
	}
	t.lastSeen[key] = now
	f.Requests++
	f.Bytes += int64(bytes)
}

// Truth returns the right figures of what has been written, most viewed first.
func (t tally) Truth() []Figures {
	truth := make([]Figures, 0, len(t.figures))
	for _, f := range t.figures {
		truth = append(truth, *f)
	}
	slices.SortFunc(truth, func(a, b Figures) int {
		return cmp.Or(cmp.Compare(b.Views, a.Views), cmp.Compare(a.Video, b.Video))
	})
	return truth
}
