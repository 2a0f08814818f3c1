package rules

import (
	"math"
	"slices"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/naming"
)

// A Run is some of one viewer's counted requests for one place, with no gap
// between them that would end a view; or else one failed request.
type Run struct {
	Group int // in the batch
	// Viewer is the browser or player, whoever is signed in on it.
	Viewer uint64
	// Person is the viewer that a logged user makes of that, or zero.
	Person uint64
	naming.Place
	Given bool // see Verdict
	// Note, unless nil, is the caller's to keep a number for the id in. It is zero
	// at first, and comes back with later runs of that id from the same Judge.
	Note   *uint32
	Status uint16 // of a failure, else 0
	Activity
}

// personOf returns who a group's logged user is as a viewer, or zero if it has none.
// Many people may share an account, so unless the operator says that users
// identify viewers, they only tell apart those behind one browser.
func personOf(b *event.Batch, group int) uint64 {
	user := b.User.Values[group]
	if user == 0 || b.UserIsViewer.Values[group] != 0 {
		return user
	}
	return b.Viewer.Values[group] ^ user
}

// Manifests reports the manifests that the batch's viewers have received, as runs
// with only a viewer, a place and times. The run is reused once report returns.
func (j *Judge) Manifests(report func(*Run)) {
	b, run := j.batch, &j.run
	*run = Run{}
	for _, at := range j.findManifests() {
		j.enter(at.group)
		path := j.rule(at.row)
		if reason := j.reason(path, at.row); reason != IsManifest && reason != Counted || !path.Clue.Shape.Has(naming.Manifest) {
			continue
		}
		viewer := b.Viewer.Values[at.group]
		time, _ := j.span(at.row)
		if run.Viewer == viewer && run.Place == path.Place && run.Near(time, time, naming.ManifestGap) {
			run.First, run.Last = min(run.First, time), max(run.Last, time)
			continue
		}
		if run.Clue.Shape != 0 {
			report(run)
		}
		run.Viewer, run.Place, run.Given, run.Note = viewer, path.Place, path.given, path.note
		run.First, run.Last = time, time
		// A file's note passes to another id when the file is met in another folder.
		if path.note != &j.folder.note {
			run.Note = nil
		}
	}
	if run.Clue.Shape != 0 {
		report(run)
	}
}

type rowOfGroup struct{ group, row int }

func (j *Judge) findManifests() []rowOfGroup {
	b, isManifest := j.batch, j.isManifest
	j.manifestRows = j.manifestRows[:0]
	hasKept := slices.Contains(b.Kind.Values, uint64(event.KeptManifest))
	group, end := -1, 0
	for row, file := range b.File.Values {
		if !isManifest[file] && !hasKept {
			continue
		}
		for row >= end {
			group++
			_, end = b.Rows(group)
		}
		if isManifest[file] || b.Kind.Values[group] == uint64(event.KeptManifest) {
			j.manifestRows = append(j.manifestRows, rowOfGroup{group, row})
		}
	}
	return j.manifestRows
}

// Runs reports the counted and the failed requests of the batch. The run is
// reused once report returns.
func (j *Judge) Runs(report func(*Run)) {
	b, run := j.batch, &j.run
	for group := range b.Groups() {
		if j.enter(group); j.fault != Counted {
			continue
		}
		run.Group, run.Viewer, run.Person, run.Requests = group, b.Viewer.Values[group], personOf(b, group), 0
		for row, end := b.Rows(group); row < end; row++ {
			if j.takeRow(row, report) && j.steady {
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
	run, path := &j.run, j.rule(row)
	reason := j.reason(path, row)
	if reason != Counted && reason != Failed {
		return false
	}
	first, last := j.span(row)
	place := path.placeAt(first)
	if reason == Failed {
		j.failure = Run{
			Group: run.Group, Viewer: run.Viewer, Place: place, Given: path.given, Note: path.note,
			Status: uint16(min(j.batch.Status.Values[row], math.MaxUint16)), Activity: Activity{First: first, Last: first},
		}
		report(&j.failure)
		return false
	}
	if run.Requests > 0 && (run.Place != place || run.Given != path.given || !run.Near(first, last, j.rules.Gap)) {
		report(run)
		run.Requests = 0
	}
	if run.Requests == 0 {
		run.Place, run.Given, run.Note, run.Activity = place, path.given, path.note, Activity{First: first, Last: last}
	}
	j.add(&run.Activity, row, first, last)
	return true
}

// takeAlikeRows extends the run in hand for as long as rows are what most are:
// for files like that of the row before, delivered, brief, in order. It returns the first that is not.
func (j *Judge) takeAlikeRows(row, end int) int {
	b, a, start := j.batch, &j.run.Activity, row
	duration := b.Duration.Values[row-1]
	if duration > uint64(event.Brief) || j.run.Clue.Shape.Has(naming.Unnumbered) {
		return row
	}
	files, times, statuses := b.File.Values[:end], b.Time.Values[:end], b.Status.Values[:end]
	sizes, durations, reports := b.Bytes.Values[:end], b.Duration.Values[:end], b.CMCD.Values[:end]
	alike, gap, least := j.alike, uint64(j.rules.Gap), uint64(j.rules.minBytes)
	last, bytes, largest := uint64(a.Last), uint64(0), uint64(0)
	for like := alike[files[row-1]]; row < end; row++ {
		size, time := sizes[row]-1, times[row]
		if alike[files[row]] != like || !isDelivered(statuses[row]) || durations[row] != duration {
			break
		}
		if size < least || size > maxBytes || time-last > gap {
			break
		}
		last, bytes, largest = time, bytes+size, max(largest, size)
		if reports[row] != 0 {
			j.addReport(a, row)
		}
	}
	a.Last, a.Bytes, a.Requests = int64(last), a.Bytes+int64(bytes), a.Requests+uint32(row-start)
	a.noteSize(largest, event.Duration(duration))
	return row
}

// maxBytes keeps an absurd size from overflowing a sum. It is a terabyte.
const maxBytes = 1 << 40

func (j *Judge) add(a *Activity, row int, first, last int64) {
	size := min(max(j.batch.Bytes.Values[row], 1)-1, maxBytes)
	a.First, a.Last = min(a.First, first), max(a.Last, last)
	a.Requests++
	a.Bytes += int64(size)
	a.noteSize(size, event.Duration(j.batch.Duration.Values[row]))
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
