// Package speed covers the events that came after a generation, in fixed memory.
//
// A view starts at a request that has no other of its viewer and video within the
// gap before it. So what a run of requests does to the count depends only on its
// neighbours in time: it may add one start, and may undo those of the views that
// it runs into. The layer finds the neighbours in the generation and in a table of
// recent pairs, and counts the starts and the undoings in sketches. Wherever it
// may have forgotten a neighbour, or a late manifest may rename requests already
// counted, it records the most that this could change, and the bounds widen by
// that much. They always hold.
//
// Readings are kept as they came, up to a limit, once the layer has found their
// times neither in its own table nor in the generation.
package speed

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
)

// Sizes bound a layer's memory. Zero values mean the defaults, which come
// to about 130 MiB for views and 60 MiB for readings when all are full.
type Sizes struct {
	Videos  int // counted exactly, in one slice of time or in all together
	Entries int // videos in all slices together
	Slices  int
	Pairs   int // of viewer and video, remembered

	Series   int // of device and metric, with readings since the generation
	Readings int // in all those series together
}

func (s Sizes) orDefaults() Sizes {
	return Sizes{
		Videos:  cmp.Or(s.Videos, 1<<16),
		Entries: cmp.Or(s.Entries, 1<<18),
		Slices:  cmp.Or(s.Slices, 1<<13),
		Pairs:   cmp.Or(s.Pairs, 1<<18),

		Series:   cmp.Or(s.Series, 100_000),
		Readings: cmp.Or(s.Readings, 2_000_000),
	}
}

// Options say what a Layer builds on.
type Options struct {
	Generation *generation.Generation
	Rules      *rules.Rules // the generation's
	// Tracked reports whether a video is in the catalogue, and must not change its mind.
	Tracked func(id string) bool
	Sizes   Sizes
	Now     func() time.Time
}

// A Layer holds the estimates that go with one generation. One goroutine at a
// time may Add, while any number Read.
type Layer struct {
	Options
	events atomic.Int64

	// Only Add uses these.
	judge   *rules.Judge
	pairs   *memory
	claims  *memory
	loose   *memory
	pending []update

	mu       sync.Mutex
	all      *tally
	slices   timeline
	doubts   doubts
	watchers watchers

	series seriesTable
}

// New returns a layer that has seen no events.
func New(options Options) *Layer {
	options.Sizes = options.Sizes.orDefaults()
	l := &Layer{
		Options: options,
		judge:   options.Rules.NewJudge(),
		pairs:   newMemory(options.Sizes.Pairs),
		claims:  newMemory(options.Sizes.Pairs / 4),
		loose:   newMemory(options.Sizes.Pairs / 4),
		all:     newTally(options.Sizes.Videos, generation.AllTime),
		slices:  timeline{sizes: options.Sizes},
		doubts:  newDoubts(options.Sizes.Videos),
	}
	now := l.Now().UnixMilli()
	for view := range l.Generation.Recent() {
		l.watchers.see(view.Viewer, string(l.Generation.ID(view.Video)), view.Last, now)
	}
	return l
}

// Events returns the number of events added.
func (l *Layer) Events() int64 { return l.events.Load() }

// Add takes in events that neither the generation nor this layer has had.
func (l *Layer) Add(batch *event.Batch) {
	if batch.HasReadings() {
		l.addReadings(batch)
	}
	l.judge.Take(batch)
	l.judge.Claims(l.addClaim)
	l.judge.Runs(l.addRun)

	// The slow part is done, so readers wait only for this.
	now := l.Now().UnixMilli()
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.pending {
		l.apply(&l.pending[i], now)
	}
	l.slices.shrink()
	l.events.Add(int64(batch.Len()))
	l.pending = l.pending[:0]
}

// An update is what one run does to a video's figures at one minute.
type update struct {
	video  string
	minute generation.Minute // when the view concerned starts
	effect effect

	viewer          uint64
	newViewer       bool
	requests, bytes int64
	last            int64 // the time of the run's last request
	doubt           uint64
}

type effect uint8

const (
	extends effect = iota
	starts
	movesHere // a view starts earlier than it did
	movesAway // the other half of that
	undoes    // a view was joined to the one before it
	fails
	doubtsVideo
	doubtsAll
)

func (l *Layer) addRun(run *rules.Run) {
	video := l.nameOf(run)
	switch {
	case l.Rules.ListedOnly && !l.Tracked(video):
	case run.Status != 0:
		l.pending = append(l.pending, update{video: video, minute: generation.MinuteOf(run.First), effect: fails})
	default:
		l.addRequests(video, run)
	}
}

// addRequests works out which views a run starts, extends and joins.
func (l *Layer) addRequests(video string, run *rules.Run) {
	gap, key := l.Rules.Gap, pairKey(run.Viewer, video)
	counted, own := l.Generation.ViewsOf(run.Viewer, video), l.pairs.recall(key)
	if l.pairs.mayHaveForgotten(key, run.First-gap) {
		l.doubt(doubtsVideo, video, run.First, run.Last)
	}

	u := update{video: video, viewer: run.Viewer, newViewer: len(counted)+len(own) == 0,
		requests: int64(run.Requests), bytes: run.Bytes, last: run.Last, effect: starts}
	var buffer [4]stretch
	view := stretch{from: run.First, to: run.Last}
	for i, neighbour := range neighbours(buffer[:0], counted, own, view, gap) {
		view.from, view.to = min(view.from, neighbour.from), max(view.to, neighbour.to)
		minute := generation.MinuteOf(neighbour.from)
		switch {
		case i > 0:
			l.pending = append(l.pending, update{video: video, minute: minute, effect: undoes})
		case minute > generation.MinuteOf(run.First):
			l.pending = append(l.pending, update{video: video, minute: minute, effect: movesAway})
			u.effect = movesHere
		default:
			u.effect = extends
		}
	}
	u.minute = generation.MinuteOf(view.from)
	l.pending = append(l.pending, u)
	l.pairs.remember(key, own, view, gap)
}

// doubt records that requests between two instants may have been miscounted for
// one viewer. That can add a start, and can undo those up to a gap after the last
// instant, which lie more than a gap apart.
func (l *Layer) doubt(of effect, video string, from, to int64) {
	gaps := (to - from + l.Rules.Gap - 1) / l.Rules.Gap
	l.pending = append(l.pending, update{video: video, effect: of, doubt: uint64(gaps + 2)})
}

func (l *Layer) apply(u *update, now int64) {
	if u.effect == doubtsVideo || u.effect == doubtsAll {
		l.doubts.add(u)
		return
	}
	slice := l.slices.at(u.minute)
	if u.effect == fails {
		return // it is enough that the slice exists: its span is no longer exact
	}
	if u.requests > 0 {
		l.watchers.see(u.viewer, u.video, u.last, now)
	}
	index, tracked := l.identify(u.video)
	slice.apply(u, index, tracked)
	// Over all time, a view that moves is neither started nor undone.
	if u.effect == movesHere || u.effect == movesAway {
		u.effect = extends
	}
	l.all.apply(u, index, tracked)
}

func (l *Layer) identify(video string) (index int, tracked bool) {
	if known := l.all.find(video); known != nil {
		return int(known.Data.index), known.Data.tracked
	}
	return l.Generation.Find(video), l.Tracked(video)
}
