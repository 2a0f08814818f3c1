package batch

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/naming"
)

// A namer gives the loose runs their videos, by their viewers' manifests, and passes them on.
type namer struct {
	count   *Count
	gap     int64
	ids     []string // by number, as they were when it began
	signed  *shuffle[signedRun]
	scratch []namerScratch // for each worker
}

type namerScratch struct {
	manifests sorter[generation.Step]
	loose     sorter[looseRun]
	history   naming.History
	steps     []naming.Step
	failures  []generation.Failure // whose videos are numbers
	// The id last looked up, which the next step is likely to have too.
	lastID     string
	lastNumber uint32
}

// named is what a partition's naming leaves to be written and surveyed.
type named struct {
	steps   []generation.Step
	visits  []naming.Visit
	viewers []viewerVisits
}

type viewerVisits struct {
	viewer uint64
	end    int // in visits
}

func newNamer(c *Count) *namer {
	return &namer{
		count: c, gap: c.options.Rules.Gap, ids: c.ids.Words(),
		signed:  newShuffle(c.aside, c.options.Workers, c.memory/4, func(r *signedRun) uint64 { return r.Viewer }),
		scratch: make([]namerScratch, c.options.Workers),
	}
}

// run names all partitions, writes their steps, and returns what they show together.
func (n *namer) run(ctx context.Context, out *generation.Writer) (naming.Conclusions, error) {
	survey := naming.NewSurvey(&n.count.ids)
	for _, w := range n.count.workers {
		survey.Mark(w.uses)
	}
	err := inOrder(ctx, len(n.scratch), n.namePartition, func(result *named) {
		out.AddSteps(result.steps)
		start := 0
		for _, v := range result.viewers {
			survey.Observe(v.viewer, result.visits[start:v.end])
			start = v.end
		}
	})
	if err != nil {
		return naming.Conclusions{}, err
	}
	return survey.Conclude(n.count.options.Rules.KeepsID), nil
}

func (n *namer) namePartition(worker, partition int, out *named) error {
	scratch := &n.scratch[worker]
	manifests, err := n.count.manifests.take(partition, &scratch.manifests, func(*generation.Step) {}, compareManifests)
	if err != nil {
		return err
	}
	runs, err := n.count.loose.take(partition, &scratch.loose, func(*looseRun) {}, compareLoose)
	if err != nil {
		return err
	}
	*out = named{steps: slices.Grow(out.steps[:0], len(manifests)), visits: out.visits[:0], viewers: out.viewers[:0]}
	for len(manifests)+len(runs) > 0 {
		viewer := uint64(math.MaxUint64)
		if len(manifests) > 0 {
			viewer = manifests[0].Viewer
		}
		if len(runs) > 0 {
			viewer = min(viewer, runs[0].Viewer)
		}
		start := len(out.steps)
		for ; len(manifests) > 0 && manifests[0].Viewer == viewer; manifests = manifests[1:] {
			out.steps = n.extendSteps(out.steps, manifests[0])
		}
		if len(runs) > 0 && runs[0].Viewer == viewer {
			var own []*looseRun
			own, runs = cutWhile(runs, func(r *looseRun) bool { return r.Viewer == viewer })
			n.nameRuns(worker, own, out, start)
		}
		if steps := out.steps[start:]; len(steps) > 1 {
			slices.SortFunc(steps, func(a, b generation.Step) int { return cmp.Compare(a.First, b.First) })
		}
	}
	return errors.Join(n.count.views.makeRoom(worker), n.signed.makeRoom(worker))
}

// extendSteps adds a step to a table that is by place and time, joined to the last if it continues that.
func (n *namer) extendSteps(steps []generation.Step, step *generation.Step) []generation.Step {
	if len(steps) > 0 {
		last := &steps[len(steps)-1]
		if last.Viewer == step.Viewer && last.Path == step.Path && last.Clue == step.Clue && step.First-last.Last <= step.Clue.Shape.Gap(n.gap) {
			last.Last = max(last.Last, step.Last)
			return steps
		}
	}
	step.Named = step.Path
	return append(steps, *step)
}

// nameRuns names one viewer's runs and deals them on. That viewer's manifests are in out.steps from start.
func (n *namer) nameRuns(worker int, runs []*looseRun, out *named, start int) {
	scratch, viewer, firstMedia := &n.scratch[worker], runs[0].Viewer, len(out.steps)
	for _, run := range runs {
		if run.isStep() {
			out.steps = n.extendSteps(out.steps, &generation.Step{Viewer: viewer, First: run.First, Last: run.Last, Path: run.Video, Clue: run.clue})
		}
	}
	scratch.steps = scratch.steps[:0]
	for _, step := range out.steps[start:] {
		scratch.steps = append(scratch.steps, n.expand(step.Path, step.Clue, step.First, step.Last))
	}
	scratch.history.Reset(scratch.steps)

	firstVisit := len(out.visits)
	for i := firstMedia; i < len(out.steps); i++ {
		step := &out.steps[i]
		step.Named = n.name(scratch, &scratch.steps[i-start], step.Path)
		out.visits = append(out.visits, naming.Visit{Path: step.Path, Named: step.Named, Shape: step.Clue.Shape, First: step.First, Last: step.Last})
	}
	out.viewers = append(out.viewers, viewerVisits{viewer, len(out.visits)})
	n.deal(worker, runs, out.steps[firstMedia:], out.visits[firstVisit:])
}

func (r *looseRun) isStep() bool { return r.status == 0 && r.clue.Shape != 0 }

func (n *namer) expand(id uint32, clue naming.Clue, first, last int64) naming.Step {
	return naming.Step{Place: naming.Place{ID: n.ids[id], Clue: clue}, First: first, Last: last}
}

// name returns the number of the id that a viewer's history gives a step, whose own has the number path.
func (n *namer) name(scratch *namerScratch, step *naming.Step, path uint32) uint32 {
	id := scratch.history.Name(step)
	if id == step.ID {
		return path
	}
	if id != scratch.lastID {
		scratch.lastID, scratch.lastNumber = id, n.count.ids.Number(id)
	}
	return scratch.lastNumber
}

// deal passes on one viewer's runs, under the names of the steps that they form.
func (n *namer) deal(worker int, runs []*looseRun, steps []generation.Step, visits []naming.Visit) {
	scratch := &n.scratch[worker]
	var open *generation.Run
	at := 0 // the step of the latest run
	for _, run := range runs {
		switch {
		case run.status != 0:
			if run.clue.Shape != 0 {
				failed := n.expand(run.Video, run.clue, run.First, run.Last)
				run.Video = n.name(scratch, &failed, run.Video)
			}
			failure := generation.Failure{Video: run.Video, Minute: generation.MinuteOf(run.First), Status: uint32(run.status), Requests: 1}
			scratch.failures = append(scratch.failures, failure)
			continue
		case run.isStep():
			if step := &steps[at]; step.Path != run.Video || step.Clue != run.clue || step.Last < run.First {
				at++
			}
			run.Video = steps[at].Named
			visits[at].Largest = max(visits[at].Largest, run.Largest)
		}
		if run.person != 0 {
			*n.signed.next(worker, run.Viewer) = signedRun{run.Run, run.person}
		} else if !absorb(open, &run.Run, n.gap) {
			open = n.count.views.next(worker, run.Viewer)
			*open = run.Run
		}
	}
}

// failures returns every worker's failures.
func (n *namer) failures() (all []generation.Failure) {
	for i := range n.scratch {
		all = append(all, n.scratch[i].failures...)
	}
	return all
}

func compareManifests(a, b *generation.Step) int {
	switch {
	case a.Viewer != b.Viewer:
		return cmp.Compare(a.Viewer, b.Viewer)
	case a.Path != b.Path:
		return cmp.Compare(a.Path, b.Path)
	case a.Clue != b.Clue:
		return a.Clue.Compare(&b.Clue)
	}
	return cmp.Compare(a.First, b.First)
}

func compareLoose(a, b *looseRun) int {
	switch {
	case a.Viewer != b.Viewer:
		return cmp.Compare(a.Viewer, b.Viewer)
	case a.Video != b.Video:
		return cmp.Compare(a.Video, b.Video)
	case a.clue != b.clue:
		return a.clue.Compare(&b.clue)
	}
	return cmp.Compare(a.First, b.First)
}
