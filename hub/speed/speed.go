// Package speed covers the events that came after a generation, in fixed memory.
//
// A view starts at a request that has no other of its viewer and video within the
// gap before it. So what a run of requests does to the count depends only on its
// neighbours in time: it may add one start, and may undo those of the views that
// it runs into. The layer finds the neighbours in the generation and in a table of
// recent pairs, and counts the starts and the undoings in sketches. Wherever it
// may have forgotten a neighbour, or a late manifest may rename requests already
// counted, it records the most that this could change, and the bounds widen by
// that much. They always hold, under the rules and the generation's lessons.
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
	judge  *rules.Judge
	namer  namer
	joiner joiner
	steps  []rules.Run // of the batch in hand, which wait until all its evidence is in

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
		all:     newTally(options.Sizes.Videos, generation.AllTime),
		slices:  timeline{sizes: options.Sizes},
		doubts:  newDoubts(options.Sizes.Videos),
	}
	evidence, pairs := &l.Generation.Evidence, options.Sizes.Pairs
	l.joiner = joiner{
		generation: l.Generation, gap: l.Rules.Gap,
		views: newMemory(pairs), signIns: newMemory(pairs / 2), transfers: newMemory(pairs / 4),
	}
	l.namer = namer{
		gap: l.Rules.Gap, histories: newHistories(evidence, l.Rules.Gap, pairs/2),
		doubt: l.joiner.doubt, videos: &videos{evidence: evidence, rules: l.Rules},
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
	l.judge.Manifests(l.namer.add)
	l.judge.Runs(func(run *rules.Run) {
		if isStep(run) {
			l.namer.add(run)
			l.steps = append(l.steps, *run)
		} else {
			l.count(run)
		}
	})
	l.namer.review()
	for i := range l.steps {
		l.count(&l.steps[i])
	}
	l.steps = l.steps[:0]
	l.namer.histories.shrink()

	// The slow part is done, so readers wait only for this.
	now := l.Now().UnixMilli()
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.joiner.updates {
		l.apply(&l.joiner.updates[i], now)
	}
	l.slices.shrink()
	l.events.Add(int64(batch.Len()))
	l.joiner.updates = l.joiner.updates[:0]
}

func (l *Layer) count(run *rules.Run) {
	video := l.namer.name(run)
	switch {
	case l.Rules.ListedOnly && !l.Tracked(video):
	case run.Status != 0:
		l.joiner.updates = append(l.joiner.updates, update{video: video, minute: generation.MinuteOf(run.First), effect: fails})
	default:
		l.joiner.add(video, run)
	}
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
	if u.last != 0 {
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
