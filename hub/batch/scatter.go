package batch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/text"
)

// A scatter is the sign of a stream whose pieces were each taken for a video: one
// viewer has many videos of one small request each, one after another.
type scatter struct {
	videos      int
	first, last string // of their ids, bytewise
}

const (
	fewestScattered = 100
	// Pieces are smaller than this, and come sooner one after another, than songs or episodes.
	largestPiece = 16 << 20
	longestPiece = 30_000
)

// findScatter returns the worst scatter among views that are by viewer and video, or none.
func findScatter(views []generation.Run, ids []string) (worst scatter) {
	for start := 0; start+fewestScattered <= len(views); {
		viewer := views[start].Viewer
		if views[start+fewestScattered-1].Viewer != viewer {
			start++
			continue
		}
		own, _ := cutWhile(views[start:], func(view generation.Run) bool { return view.Viewer == viewer })
		worst = worst.orWorse(scatterOf(own, ids))
		start += len(own)
	}
	return worst
}

func scatterOf(views []generation.Run, ids []string) (s scatter) {
	var times []int64
	for _, view := range views {
		if id := ids[view.Video]; view.Requests == 1 && view.Bytes > 0 && view.Bytes <= largestPiece && id != s.last {
			if s.first == "" {
				s.first = id
			}
			times, s.last = append(times, view.First), id
		}
	}
	slices.Sort(times)
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] <= longestPiece {
			s.videos++
		}
	}
	if s.videos < fewestScattered-1 {
		return scatter{}
	}
	s.videos = len(times)
	return s
}

func (s scatter) orWorse(other scatter) scatter {
	if other.videos > s.videos || other.videos == s.videos && other.first < s.first {
		return other
	}
	return s
}

func (s scatter) warning() string {
	shared := 0
	for shared < min(len(s.first), len(s.last)) && s.first[shared] == s.last[shared] {
		shared++
	}
	folder := s.first[:max(strings.LastIndexByte(s.first[:shared], '/'), 0)]
	if folder == "" {
		folder = s.first[:max(strings.LastIndexByte(s.first, '/'), 0)]
	}
	return fmt.Sprintf("one viewer has %s of one request each, such as %s; if they are pieces of one stream, add a rule: [[video]] match = %q id = %q",
		text.Plural(int64(s.videos), "video"), text.Printable(s.first), "^("+regexp.QuoteMeta(folder)+")/", "$1")
}
