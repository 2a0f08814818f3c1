package rules

import (
	"math"

	"github.com/viewtally/viewtally/internal/media"
)

// A Run is some of one viewer's counted requests for one video, with no gap
// between them that would end a view; or else one failed request.
type Run struct {
	Group  int // in the batch
	Viewer uint64
	Video  string
	// Loose is set if the viewer's manifests may name another video. All the
	// run's requests then have one time.
	Loose  Stem
	Status uint16 // of a failure, else 0
	Activity
}

// Activity sums up requests.
type Activity struct {
	First, Last int64 // Unix milliseconds
	Bytes       int64
	BitrateSum  uint64 // kbit/s, over Bitrates requests
	Requests    uint32
	Bitrates    uint32
	Stalls      uint32
	Playback    Playback
}

// Playback is the most that a player has said of itself through CMCD.
type Playback uint32

// The degrees of Playback.
const (
	Unreported Playback = iota
	Reported
	Confirmed
)

// Near reports whether requests from first to last belong to the same view as a.
func (a *Activity) Near(first, last, gap int64) bool {
	return first-a.Last <= gap && a.First-last <= gap
}

// Join adds other's requests.
func (a *Activity) Join(other *Activity) {
	a.First, a.Last = min(a.First, other.First), max(a.Last, other.Last)
	a.Bytes += other.Bytes
	a.Requests += other.Requests
	a.BitrateSum += other.BitrateSum
	a.Bitrates += other.Bitrates
	a.Stalls += other.Stalls
	a.Playback = max(a.Playback, other.Playback)
}

// Claims reports what the manifests of the batch claim.
func (j *Judge) Claims(report func(*Claim)) {
	b := j.batch
	var open [2]Claim
	flush := func(c *Claim) {
		if !c.Stem.IsZero() {
			report(c)
		}
	}
	for _, row := range j.manifests() {
		j.enter(row.group)
		file := j.files.at(row.row)
		ruling := j.rule(file, row.row)
		if reason := j.reason(ruling, file, row.row); reason != IsManifest && reason != Counted {
			continue
		}
		time := int64(b.Time.Values[row.row])
		for i, claim := range ruling.claims {
			claim.Viewer, claim.From, claim.To = b.Viewer.Values[row.group], time-claimBefore, time+claimAfter
			// A live player fetches its manifest again every few seconds.
			if c := &open[i]; c.Viewer == claim.Viewer && c.Stem == claim.Stem && claim.From <= c.To && c.From <= claim.To {
				c.From, c.To = min(c.From, claim.From), max(c.To, claim.To)
				continue
			}
			flush(&open[i])
			open[i] = claim
		}
	}
	flush(&open[0])
	flush(&open[1])
}

type place struct{ group, row int }

func (j *Judge) manifests() (places []place) {
	b := j.batch
	isManifest := make([]bool, len(b.File.Dict))
	for i, file := range b.File.Dict {
		class, _ := media.Classify(file)
		isManifest[i] = class == media.Manifest
	}
	group := 0
	for row, file := range b.File.Values {
		if isManifest[file] {
			for _, end := b.Rows(group); row >= end; _, end = b.Rows(group) {
				group++
			}
			places = append(places, place{group, row})
		}
	}
	return places
}

// Runs reports the counted and the failed requests of the batch. The run is
// reused once report returns.
func (j *Judge) Runs(report func(*Run)) {
	b := j.batch
	var run, failure Run
	for group := range b.Groups() {
		if j.enter(group); j.fault != Counted {
			continue
		}
		run = Run{Group: group, Viewer: b.Viewer.Values[group]}
		for row, end := b.Rows(group); row < end; row++ {
			time, status := int64(b.Time.Values[row]), b.Status.Values[row]
			verdict := Verdict{Video: j.folder.video}
			// Most rows are anonymous segments, delivered whole, and need no more thought.
			if !j.plain || !j.files.at(row).plain || !isDelivered(status) || j.isTooSmall(row) {
				verdict = j.Verdict(group, row)
			}
			switch verdict.Reason {
			case Counted:
				if run.Requests > 0 && !j.continues(&run, &verdict, time) {
					report(&run)
					run.Requests = 0
				}
				if run.Requests == 0 {
					run.Video, run.Loose, run.Activity = verdict.Video, verdict.Loose, Activity{First: time, Last: time}
				}
				j.add(&run.Activity, row, time)
			case Failed:
				failure = Run{Group: group, Viewer: run.Viewer, Video: verdict.Video, Loose: verdict.Loose,
					Status: uint16(min(status, math.MaxUint16)), Activity: Activity{First: time, Last: time}}
				report(&failure)
			}
		}
		if run.Requests > 0 {
			report(&run)
		}
	}
}

func (j *Judge) continues(run *Run, next *Verdict, time int64) bool {
	return run.Video == next.Video && run.Loose == next.Loose && run.Near(time, time, j.rules.Gap) &&
		(next.Loose.IsZero() || time == run.First)
}

// maxBytes keeps an absurd size from overflowing a sum. It is a terabyte.
const maxBytes = 1 << 40

func (j *Judge) add(a *Activity, row int, time int64) {
	a.First, a.Last = min(a.First, time), max(a.Last, time)
	a.Requests++
	a.Bytes += int64(min(max(j.batch.Bytes.Values[row], 1)-1, maxBytes))
	if j.batch.CMCD.Values[row] != 0 {
		j.addReport(a, row)
	}
}

func (j *Judge) addReport(a *Activity, row int) {
	report := j.reports.at(row)
	a.Playback = max(a.Playback, Reported)
	if report.Playing {
		a.Playback = Confirmed
	}
	if report.Stalled {
		a.Stalls++
	}
	if report.Bitrate > 0 {
		a.BitrateSum += uint64(report.Bitrate)
		a.Bitrates++
	}
}
