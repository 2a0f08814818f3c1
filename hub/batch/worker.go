package batch

import (
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/naming"
)

// A looseRun is a run that waits for its viewer's manifests or has a user, or a failed request.
type looseRun struct {
	generation.Run
	clue   naming.Clue
	person uint64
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

	// A batch's records gather here first. Dealt in a loop of their own, their waits for memory overlap.
	manifests []generation.Step
	runs      []generation.Run
	loose     []looseRun
	marks     []mark
	videos    unnumbered

	uses []naming.Use // by the number of an id
}

// A mark is a use of an id that has yet to be noted.
type mark struct {
	id  uint32
	use naming.Use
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
	w.manifests, w.runs, w.loose, w.marks = w.manifests[:0], w.runs[:0], w.loose[:0], w.marks[:0]
	w.judge.Take(b)
	w.judge.Manifests(w.gatherManifest)
	w.judge.Runs(w.gatherRun)
	w.numberVideos()
	w.count.manifests.deal(w.number, w.manifests)
	w.count.loose.deal(w.number, w.loose)
	w.dealRuns()
}

func (w *worker) gatherManifest(from *rules.Run) {
	step := extend(&w.manifests)
	step.Viewer, step.First, step.Last = from.Viewer, from.First, from.Last
	step.Path, step.Clue = w.numberOf(from), from.Clue
}

// numberOf returns the number of a run's id, or a stand-in, and marks how the id is used.
func (w *worker) numberOf(run *rules.Run) uint32 {
	id := w.videos.number(run.ID, run.Note)
	var use naming.Use
	if run.Status == 0 {
		use = naming.UseOf(run.Clue.Shape)
	}
	if run.Given {
		use |= naming.Given
	}
	if int(id) >= len(w.uses) || w.uses[id]&use != use {
		w.marks = append(w.marks, mark{id, use})
	}
	return id
}

func (w *worker) gatherRun(from *rules.Run) {
	var run *generation.Run
	if from.Status == 0 && from.Clue.Shape == 0 && from.Person == 0 {
		run = extend(&w.runs)
	} else {
		loose := extend(&w.loose)
		run, loose.clue, loose.person, loose.status = &loose.Run, from.Clue, from.Person, uint64(from.Status)
	}
	run.Viewer, run.Video, run.Activity = from.Viewer, w.numberOf(from), from.Activity
	for label, column := range &w.columns {
		number := &w.numbers[label][column.Values[from.Group]]
		if *number == 0 {
			*number = w.count.texts.Number(w.label(generation.Label(label), from.Group)) + 1
		}
		run.Labels[label] = *number - 1
	}
}

// extend adds a record to a table, and returns it to be filled.
func extend[T any](table *[]T) *T {
	n := len(*table)
	*table = slices.Grow(*table, 1)[:n+1]
	return &(*table)[n]
}

func (w *worker) dealRuns() {
	for i := range w.runs {
		run := &w.runs[i]
		slot := &w.open[(run.Viewer+uint64(run.Video))%uint64(len(w.open))]
		if slot.viewer != run.Viewer || !absorb(slot.run, run, w.count.options.Rules.Gap) {
			slot.viewer, slot.run = run.Viewer, w.count.views.next(w.number, run.Viewer)
			*slot.run = *run
		}
	}
}

// numberVideos replaces the stand-ins in what has been gathered.
func (w *worker) numberVideos() {
	numbered := w.videos.resolve(&w.count.ids)
	for _, m := range w.marks {
		numbered.replace(&m.id)
		w.noteUse(m.id, m.use)
	}
	for i := range w.manifests {
		numbered.replace(&w.manifests[i].Path)
	}
	for i := range w.runs {
		numbered.replace(&w.runs[i].Video)
	}
	for i := range w.loose {
		numbered.replace(&w.loose[i].Video)
	}
}

func (w *worker) noteUse(id uint32, use naming.Use) {
	if missing := int(id) + 1 - len(w.uses); missing > 0 {
		w.uses = append(w.uses, make([]naming.Use, missing)...)
	}
	w.uses[id] |= use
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
