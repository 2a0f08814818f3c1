package speed

import (
	"math"
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
)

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

// A joiner works out which views each run starts, extends and joins.
type joiner struct {
	generation *generation.Generation
	gap        int64
	views      *memory // by viewer and video
	signIns    *memory // by browser and video; marked by their generation.SignInKind
	transfers  *memory // by viewer and video; marked by their size

	updates []update // not yet applied
}

// add takes in a run that counts for a video.
func (j *joiner) add(video string, run *rules.Run) {
	signIns := j.signInsOf(run, video)
	whole := stretch{from: run.First, to: run.Last}
	switch near := slices.IndexFunc(signIns, func(s stretch) bool { return s.near(whole, j.gap) }); {
	case run.Person != 0:
		j.join(run.Person, video, run)
		j.adopt(run, video, signIns, generation.WithUser)
	case near >= 0:
		j.updates = append(j.updates, update{
			video: video, minute: generation.MinuteOf(signIns[near].from), effect: extends,
			requests: int64(run.Requests), bytes: run.Bytes,
		})
		j.adopt(run, video, signIns, generation.WithoutUser)
	default:
		j.join(run.Viewer, video, run)
	}
}

// join adds a run to a viewer's views.
func (j *joiner) join(viewer uint64, video string, run *rules.Run) {
	key := pairKey(viewer, video)
	counted, own := j.generation.ViewsOf(viewer, video), j.views.recall(key)
	view := stretch{from: run.First, to: run.Last}
	reach := j.gap
	if transfer := j.transferTime(key, video, run); transfer > 0 {
		reach = transfer
		if len(counted) > 0 || len(own) > 1 || len(own) == 1 && !own[0].near(view, j.gap) {
			view = j.bridge(video, view, counted, own, transfer)
		}
	}
	if j.views.mayHaveForgotten(key, run.First-reach) {
		j.doubt(video, run.First, run.Last)
	}

	u := update{
		video: video, viewer: viewer, newViewer: len(counted)+len(own) == 0,
		requests: int64(run.Requests), bytes: run.Bytes, last: run.Last, effect: starts,
	}
	var buffer [4]stretch
	for i, neighbour := range neighbours(buffer[:0], counted, own, view, j.gap) {
		view.from, view.to = min(view.from, neighbour.from), max(view.to, neighbour.to)
		minute := generation.MinuteOf(neighbour.from)
		switch {
		case i > 0:
			j.updates = append(j.updates, update{video: video, minute: minute, effect: undoes})
		case minute > generation.MinuteOf(run.First):
			j.updates = append(j.updates, update{video: video, minute: minute, effect: movesAway})
			u.effect = movesHere
		default:
			u.effect = extends
		}
	}
	u.minute = generation.MinuteOf(view.from)
	j.updates = append(j.updates, u)
	j.views.remember(key, own, view, j.gap)
}

// transferTime returns the longest that a response of a pair may have lasted,
// counting the run's, if that is longer than the gap; and otherwise zero.
func (j *joiner) transferTime(pair key, video string, run *rules.Run) int64 {
	largest, known := j.generation.Evidence.LargestTransfer(pair.viewer, video), j.transfers.recall(pair)
	for _, s := range known {
		largest = max(largest, s.mark)
	}
	if rules.TransferTime(run.Untimed) > j.gap && run.Untimed > largest {
		largest = run.Untimed
		j.transfers.remember(pair, nil, stretch{run.First, run.Last, largest}, 0)
	}
	if j.transfers.mayHaveForgotten(pair, 0) {
		largest = math.MaxUint32
	}
	return rules.TransferTime(largest)
}

// bridge stretches a run back to the view before it, if a transfer may have
// filled the silence. Which silence it filled depends on all the pair's views,
// so that is only a guess.
func (j *joiner) bridge(video string, run stretch, counted []generation.View, own []stretch, transfer int64) stretch {
	j.doubtBothWays(video, run.from, run.to)
	var buffer [4]stretch
	from := int64(-1)
	for _, before := range neighbours(buffer[:0], counted, own, run, transfer) {
		if before.from <= run.from {
			from = min(before.to, run.from)
		}
	}
	if from >= 0 {
		run.from = from
	}
	return run
}

// signInsOf returns the times in which a run's browser has fetched a video for its users.
func (j *joiner) signInsOf(run *rules.Run, video string) []stretch {
	var signIns []stretch
	if !j.signIns.isUnused() {
		key := pairKey(run.Viewer, video)
		signIns = slices.Clone(j.signIns.recall(key))
		if j.signIns.mayHaveForgotten(key, run.First-j.gap) {
			j.doubt(video, run.First, run.Last)
		}
	}
	for _, s := range j.generation.Evidence.SignInsOf(run.Viewer, video) {
		signIns = append(signIns, stretch{s.First, s.Last, uint32(s.Kind)})
	}
	return signIns
}

// adopt records a run as a sign-in. The browser's own views near it were those
// of a person, and are undone, unless another sign-in has done that.
func (j *joiner) adopt(run *rules.Run, video string, signIns []stretch, kind generation.SignInKind) {
	key, whole := pairKey(run.Viewer, video), stretch{run.First, run.Last, uint32(kind)}
	j.signIns.remember(key, j.signIns.recall(key), whole, j.gap)
	if j.views.mayHaveForgotten(key, run.First-j.gap) || j.transferTime(key, video, &rules.Run{}) > 0 {
		j.doubtBothWays(video, run.First, run.Last)
	}

	// Requests without a user may pass from one person's view to another's, in any minute.
	moves := kind == generation.WithoutUser || slices.ContainsFunc(signIns, func(s stretch) bool {
		return s.mark == uint32(generation.WithoutUser) && s.near(whole, j.gap)
	})
	var buffer [4]stretch
	for _, view := range neighbours(buffer[:0], j.generation.ViewsOf(run.Viewer, video), j.views.recall(key), whole, j.gap) {
		if slices.ContainsFunc(signIns, func(s stretch) bool { return s.near(view, j.gap) }) {
			continue
		}
		moves, view.mark = true, uint32(generation.WithoutUser)
		j.updates = append(j.updates, update{video: video, minute: generation.MinuteOf(view.from), effect: undoes})
		j.signIns.remember(key, j.signIns.recall(key), view, j.gap)
	}
	if moves {
		j.updates = append(j.updates, update{video: video, effect: doubtsVideo})
	}
}

// doubt records that one viewer's requests between two instants may have been
// miscounted, for a video or, if that is empty, for any. That can add a start, and
// can undo those up to a gap after the last instant, which lie more than a gap apart.
func (j *joiner) doubt(video string, from, to int64) {
	gaps := (min(to, event.MaxTime) - from + j.gap - 1) / j.gap
	u := update{video: video, effect: doubtsVideo, doubt: uint64(gaps + 2)}
	if video == "" {
		u.effect = doubtsAll
	}
	j.updates = append(j.updates, u)
}

// doubtBothWays is doubt for requests that the estimate may have counted in one
// wrong way while the truth moved in the other, so that the errors add up.
func (j *joiner) doubtBothWays(video string, from, to int64) {
	for range 2 {
		j.doubt(video, from, to)
	}
}
