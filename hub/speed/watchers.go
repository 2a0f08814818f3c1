package speed

import (
	"iter"
	"strings"
)

const (
	watchingSeconds = 60
	// A request may be dated this far ahead, by a server whose clock is fast.
	aheadSeconds = 60
	maxWatchers  = 1 << 20
)

// watchers counts, for each video, the viewers with a request in the last minute.
type watchers struct {
	seen     map[key]watcher
	byVideo  map[string]*audience
	bySecond map[int64][]key // who to look at once that second is a minute old
	expired  int64           // the last second looked at
}

type watcher struct {
	second int64
	of     *audience
}

type audience struct {
	video string
	size  int64
}

// see notes a request. Times are in Unix milliseconds.
func (w *watchers) see(viewer uint64, video string, at, now int64) {
	second := at / 1000
	if second < now/1000-watchingSeconds || second > now/1000+aheadSeconds {
		return
	}
	if w.seen == nil {
		w.seen, w.byVideo, w.bySecond = map[key]watcher{}, map[string]*audience{}, map[int64][]key{}
	}
	w.expire(now)
	k := pairKey(viewer, video)
	known, ok := w.seen[k]
	if !ok {
		if len(w.seen) >= maxWatchers {
			return
		}
		if known.of = w.byVideo[video]; known.of == nil {
			known.of = &audience{video: strings.Clone(video)}
			w.byVideo[known.of.video] = known.of
		}
		known.of.size++
		w.bySecond[second] = append(w.bySecond[second], k)
	}
	w.seen[k] = watcher{max(known.second, second), known.of}
}

// expire drops those whose last request is over a minute old.
func (w *watchers) expire(now int64) {
	oldest := now/1000 - watchingSeconds
	if oldest == w.expired {
		return
	}
	w.expired = oldest
	for second, keys := range w.bySecond {
		if second >= oldest {
			continue
		}
		delete(w.bySecond, second)
		for _, k := range keys {
			known := w.seen[k]
			if known.second >= oldest {
				w.bySecond[known.second] = append(w.bySecond[known.second], k)
				continue
			}
			delete(w.seen, k)
			if known.of.size--; known.of.size == 0 {
				delete(w.byVideo, known.of.video)
			}
		}
	}
}

// Watching returns how many are watching a video now.
func (r Reading) Watching(video string) int64 {
	if a := r.layer.watchers.byVideo[video]; a != nil {
		return a.size
	}
	return 0
}

// AllWatching returns how many are watching any video now.
func (r Reading) AllWatching() int64 { return int64(len(r.layer.watchers.seen)) }

// Audiences yields each video that is being watched now, and by how many.
func (r Reading) Audiences() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for video, a := range r.layer.watchers.byVideo {
			if !yield(video, a.size) {
				return
			}
		}
	}
}
