package rules

import (
	"math"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
)

// A Run is some of one viewer's counted requests for one video, with no gap
// between them that would end a view; or else one failed request.
type Run struct {
	Group  int // in the batch
	Viewer uint64
	Video  string
	// Note, unless nil, is the caller's to keep a number for Video in. It is zero
	// at first, and comes back with later runs of that video from the same Judge.
	Note *uint32
	// Loose is set if the viewer's manifests may name another video. All the
	// run's requests are then in one minute.
	Loose  Stem
	Status uint16 // of a failure, else 0
	Activity
}

// Activity sums up requests. What a ranking reads comes first, to share a cache line.
type Activity struct {
	Bytes       int64
	Requests    uint32
	Playback    Playback
	First, Last int64  // Unix milliseconds
	BitrateSum  uint64 // kbit/s, over Bitrates requests
	Bitrates    uint32
	Stalls      uint32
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

// Claims reports what the manifests of the batch claim. The claim is reused once report returns.
func (j *Judge) Claims(report func(*Claim)) {
	b, open := j.batch, new([2]Claim)
	for _, at := range j.manifests() {
		j.enter(at.group)
		file := j.files.at(at.row)
		reason := j.reason(j.rule(file, at.row), file, at.row)
		if reason != IsManifest && reason != Counted || j.kind() == event.Message || b.Params.Values[at.group] != 0 {
			continue
		}
		viewer, time := b.Viewer.Values[at.group], int64(b.Time.Values[at.row])
		forFolder, forItself := claims(j.folder, file)
		if open[0].renew(viewer, forFolder, time, report) {
			open[0].Video, open[0].Note = j.folder.video, &j.folder.note
		}
		if open[1].renew(viewer, forItself, time, report) {
			open[1].Video = j.folder.prefix + file.name
		}
	}
	for i := range open {
		if !open[i].Stem.IsZero() {
			report(&open[i])
		}
	}
}

// renew extends a claim, as a live player does every few seconds. If a manifest
// makes a different one, it reports the old, and returns true for a Video to be set.
func (c *Claim) renew(viewer uint64, stem Stem, at int64, report func(*Claim)) bool {
	from, to := (at-claimBefore)/claimUnit*claimUnit, ((at+claimAfter)/claimUnit+1)*claimUnit-1
	switch {
	case stem.IsZero():
		return false
	case c.Viewer == viewer && c.Stem == stem && from <= c.To && c.From <= to:
		c.From, c.To = min(c.From, from), max(c.To, to)
		return false
	case !c.Stem.IsZero():
		report(c)
	}
	c.Viewer, c.Stem, c.From, c.To = viewer, stem, from, to
	return true
}

type place struct{ group, row int }

func (j *Judge) manifests() []place {
	b := j.batch
	isManifest := j.marks(func(file *fileName) bool { return file.class == media.Manifest })
	j.places = j.places[:0]
	group := 0
	for row, file := range b.File.Values {
		if isManifest[file] {
			for _, end := b.Rows(group); row >= end; _, end = b.Rows(group) {
				group++
			}
			j.places = append(j.places, place{group, row})
		}
	}
	return j.places
}

// marks returns a test's result for each name in the batch's dictionary of files.
func (j *Judge) marks(test func(*fileName) bool) []bool {
	j.marked = j.marked[:0]
	for _, file := range j.files.byIndex {
		j.marked = append(j.marked, test(file))
	}
	return j.marked
}

// Runs reports the counted and the failed requests of the batch. The run is
// reused once report returns.
func (j *Judge) Runs(report func(*Run)) {
	b, run := j.batch, &j.run
	isPlain := j.marks(func(file *fileName) bool { return file.plain })
	for group := range b.Groups() {
		if j.enter(group); j.fault != Counted {
			continue
		}
		run.Group, run.Viewer, run.Requests = group, b.Viewer.Values[group], 0
		for row, end := b.Rows(group); row < end; row++ {
			j.takeRow(row, report)
			if j.plain && run.Requests > 0 && run.Note == &j.folder.note && run.Loose.IsZero() {
				row = j.takePlainRows(row+1, end, isPlain) - 1
			}
		}
		if run.Requests > 0 {
			report(run)
		}
	}
}

// takeRow adds a row to the run in hand, or reports that run and starts another.
func (j *Judge) takeRow(row int, report func(*Run)) {
	run, file, time := &j.run, j.files.at(row), int64(j.batch.Time.Values[row])
	path := j.rule(file, row)
	switch j.reason(path, file, row) {
	case Counted:
		if run.Requests > 0 && !run.goesOn(path, time, j.rules.Gap) {
			report(run)
			run.Requests = 0
		}
		if run.Requests == 0 {
			run.Video, run.Note, run.Loose, run.Activity = path.video, path.note, path.loose, Activity{First: time, Last: time}
		}
		j.add(&run.Activity, row, time)
	case Failed:
		j.failure = Run{Group: run.Group, Viewer: run.Viewer, Video: path.video, Note: path.note, Loose: path.loose,
			Status: uint16(min(j.batch.Status.Values[row], math.MaxUint16)), Activity: Activity{First: time, Last: time}}
		report(&j.failure)
	}
}

func (r *Run) goesOn(path *ruling, time, gap int64) bool {
	return r.Video == path.video && r.Loose == path.loose && r.Near(time, time, gap) && (path.loose.IsZero() || time/claimUnit == r.First/claimUnit)
}

// takePlainRows extends the run in hand for as long as rows are what most are:
// anonymous segments, delivered, in order. It returns the first that is not.
func (j *Judge) takePlainRows(row, end int, isPlain []bool) int {
	b, a, start := j.batch, &j.run.Activity, row
	files, times, statuses, sizes, reports := b.File.Values[:end], b.Time.Values[:end], b.Status.Values[:end], b.Bytes.Values[:end], b.CMCD.Values[:end]
	last, bytes, gap, least := uint64(a.Last), uint64(0), uint64(j.rules.Gap), uint64(j.rules.minBytes)
	for ; row < end; row++ {
		size := sizes[row] - 1
		if !isPlain[files[row]] || !isDelivered(statuses[row]) || size < least || size > maxBytes || times[row]-last > gap || reports[row] != 0 {
			break
		}
		last, bytes = times[row], bytes+size
	}
	a.Last, a.Bytes, a.Requests = int64(last), a.Bytes+int64(bytes), a.Requests+uint32(row-start)
	return row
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
