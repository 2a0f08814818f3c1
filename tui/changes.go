package tui

import (
	"time"

	"github.com/viewtally/viewtally/hub/api"
)

const (
	moveLasts = 20 * time.Second
	unranked  = -1
)

// A change is what lately happened to a row.
type change struct {
	from      int // the row that it started moving from
	movedAt   time.Time
	settledAt time.Time // when a recount took in its estimate
}

// changes holds the change of each listed video.
type changes map[string]change

// note compares two replies to one request, and returns how many rows a recount settled.
func (c *changes) note(old, top api.Top, now time.Time) (settled int64) {
	before := make(map[string]int, len(old.Videos))
	for i, row := range old.Videos {
		before[row.Video] = i
	}
	next := make(changes, len(top.Videos))
	for i, row := range top.Videos {
		change := (*c)[row.Video]
		was, listed := before[row.Video]
		if !listed {
			was = unranked
		}
		if was != i && len(old.Videos) > 0 {
			// Steps in one direction add up, so a climber shows its whole climb.
			if goesOn := change.from == unranked || (change.from > was) == (was > i); !goesOn || now.Sub(change.movedAt) >= moveLasts {
				change.from = was
			}
			if change.from != unranked || was == unranked {
				change.movedAt = now
			}
		}
		if listed && top.Generation > old.Generation && old.Videos[was].Estimated {
			change.settledAt = now
			settled++
		}
		next[row.Video] = change
	}
	*c = next
	return settled
}
