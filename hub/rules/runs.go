package rules

import (
	"math"

	"github.com/viewtally/viewtally/internal/event"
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

// Activity sums up requests.
type Activity struct {
	First, Last int64 // Unix milliseconds
	Bytes       int64
	Requests    uint32
	Reports
}

// Reports sum up what a player has said through CMCD.
type Reports struct {
	Playback   Playback
	Stalls     uint32
	Bitrates   uint32
	bitrateSum [2]uint32 // in halves, so that a stored run has no padding
}

// BitrateSum returns the sum of the bitrates, in kbit/s.
func (r *Reports) BitrateSum() int64 { return int64(r.bitrateSum[1])<<32 | int64(r.bitrateSum[0]) }

func (r *Reports) addBitrates(count uint32, sum int64) {
	sum += r.BitrateSum()
	r.Bitrates, r.bitrateSum = r.Bitrates+count, [2]uint32{uint32(sum), uint32(sum >> 32)}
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
	a.addBitrates(other.Bitrates, other.BitrateSum())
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
			open[1].Video = file.videoIn(j.folder).id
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
	b, isManifest := j.batch, j.isManifest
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

// Runs reports the counted and the failed requests of the batch. The run is
// reused once report returns.
func (j *Judge) Runs(report func(*Run)) {
	b, run := j.batch, &j.run
	for group := range b.Groups() {
		if j.enter(group); j.fault != Counted {
			continue
		}
		run.Group, run.Viewer, run.Requests = group, b.Viewer.Values[group], 0
		for row, end := b.Rows(group); row < end; row++ {
			if j.takeRow(row, report) && j.plain {
				row = j.takeAlikeRows(row+1, end) - 1
			}
		}
		if run.Requests > 0 {
			report(run)
		}
	}
}

// takeRow adds a row to the run in hand, or reports that run and starts another.
// It reports whether the row counts.
func (j *Judge) takeRow(row int, report func(*Run)) bool {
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
		return true
	case Failed:
		j.failure = Run{Group: run.Group, Viewer: run.Viewer, Video: path.video, Note: path.note, Loose: path.loose,
			Status: uint16(min(j.batch.Status.Values[row], math.MaxUint16)), Activity: Activity{First: time, Last: time}}
		report(&j.failure)
	}
	return false
}

func (r *Run) goesOn(path *ruling, time, gap int64) bool {
	return r.Video == path.video && r.Loose == path.loose && r.Near(time, time, gap) && (path.loose.IsZero() || time/claimUnit == r.First/claimUnit)
}

// takeAlikeRows extends the run in hand for as long as rows are what most are:
// for files like that of the row before, delivered, in order. It returns the first that is not.
func (j *Judge) takeAlikeRows(row, end int) int {
	b, a, start := j.batch, &j.run.Activity, row
	files, times, statuses, sizes, reports := b.File.Values[:end], b.Time.Values[:end], b.Status.Values[:end], b.Bytes.Values[:end], b.CMCD.Values[:end]
	last, bytes, gap, least := uint64(a.Last), uint64(0), uint64(j.rules.Gap), uint64(j.rules.minBytes)
	alike, until := j.alike, uint64(math.MaxUint64)
	if !j.run.Loose.IsZero() {
		until = uint64(a.First/claimUnit+1) * uint64(claimUnit)
	}
	for like := alike[files[row-1]]; row < end; row++ {
		size, time := sizes[row]-1, times[row]
		if alike[files[row]] != like || !isDelivered(statuses[row]) || size < least || size > maxBytes || time-last > gap || time >= until {
			break
		}
		if last, bytes = time, bytes+size; reports[row] != 0 {
			j.addReport(a, row)
		}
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
		a.addBitrates(1, int64(report.Bitrate))
	}
}
