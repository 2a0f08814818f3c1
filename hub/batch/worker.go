package batch

import (
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
)

// A looseRun is a run that waits for its viewer's claims, or a failed request.
type looseRun struct {
	generation.Run
	stem   rules.Stem
	status uint64
}

// An openRun repeats its run's viewer, which spares fetching a run that cannot match.
type openRun struct {
	viewer uint64
	run    *generation.Run
}

// A worker applies the rules to batches.
type worker struct {
	count   *Count
	number  int
	judge   *rules.Judge
	columns [generation.LabelCount]*event.Column // where the batch has each label
	sampler *sampler

	// numbers holds, for each label, one more than the number of each text in
	// the batch's dictionary, or zero until it is needed.
	numbers [generation.LabelCount][]uint32
	// open points at runs lately dealt, so that a viewer's next run, from
	// another rendition or batch, can join one before the shuffle.
	open   [1 << 13]openRun
	spills int
	view   generation.Run // the run in hand
}

func newWorker(c *Count, number int, sampler *sampler) *worker {
	return &worker{count: c, number: number, judge: c.options.Rules.NewJudge(), sampler: sampler}
}

func (w *worker) add(b *event.Batch) {
	if spills := w.count.views.spills(w.number); spills != w.spills {
		w.spills = spills
		clear(w.open[:])
	}
	w.columns = [...]*event.Column{
		generation.Referrer: &b.Referrer,
		generation.Device:   &b.UserAgent,
		generation.Player:   &b.UserAgent,
		generation.Country:  &b.Country,
		generation.Host:     &b.Host,
		generation.Agent:    &b.Agent,
	}
	for label := range generation.LabelCount {
		w.numbers[label] = append(w.numbers[label][:0], make([]uint32, len(w.columns[label].Dict))...)
	}
	w.judge.Take(b)
	w.judge.Claims(func(c *rules.Claim) {
		*w.count.claims.next(w.number, c.Viewer) = generation.Naming{
			Viewer: c.Viewer, Key: c.Stem.Key(), First: generation.MinuteOf(c.From), Last: generation.MinuteOf(c.To), Video: w.video(c.Video, c.Note),
		}
	})
	w.judge.Runs(w.deal)
}

func (w *worker) deal(run *rules.Run) {
	view := &w.view
	view.Video, view.Activity, view.Viewer = w.video(run.Video, run.Note), run.Activity, run.Viewer
	for label, column := range &w.columns {
		number := &w.numbers[label][column.Values[run.Group]]
		if *number == 0 {
			*number = w.count.texts.number(w.label(generation.Label(label), run.Group)) + 1
		}
		view.Labels[label] = *number - 1
	}
	if run.Status != 0 || !run.Loose.IsZero() {
		*w.count.loose.next(w.number, run.Viewer) = looseRun{*view, run.Loose, uint64(run.Status)}
		return
	}
	slot := &w.open[(view.Viewer+uint64(view.Video))%uint64(len(w.open))]
	if slot.viewer != view.Viewer || !absorb(slot.run, view, w.count.options.Rules.Gap) {
		*slot = openRun{view.Viewer, w.count.views.next(w.number, view.Viewer)}
		*slot.run = *view
	}
}

// video returns the number of an id, which the note spares looking up again.
func (w *worker) video(id string, note *uint32) uint32 {
	if note == nil {
		return w.count.ids.number(id)
	}
	if *note == 0 {
		*note = w.count.ids.number(id) + 1
	}
	return *note - 1
}

// absorb joins run to open, which may be nil, if both are surely one view with
// open's labels. The earlier run gives the labels, and a tie must wait until
// texts can be compared.
func absorb(open, run *generation.Run, gap int64) bool {
	if open == nil || open.Viewer != run.Viewer || open.Video != run.Video ||
		!open.Near(run.First, run.Last, gap) || open.First >= run.First && open.Labels != run.Labels {
		return false
	}
	open.Join(&run.Activity)
	return true
}

func (w *worker) label(label generation.Label, group int) string {
	switch label {
	case generation.Device:
		return w.judge.Client(group).Device
	case generation.Player:
		return w.judge.Client(group).Player
	}
	return w.columns[label].Text(group)
}
