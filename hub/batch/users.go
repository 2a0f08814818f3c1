package batch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
)

// A signedRun is a browser's run that has a logged user.
type signedRun struct {
	generation.Run
	person uint64
}

// An attributor gives each run to the viewer who made it. One with a user is that
// person's. One without, such as a page's beacon, joins the first person's view of
// its video that is under way in the same browser, and is otherwise the browser's.
type attributor struct {
	gap      int64
	names    *names
	unsigned *shuffle[generation.Run]
	signed   *shuffle[signedRun]
	out      *shuffle[generation.Run]
	scratch  []attributorScratch // for each worker
}

type attributorScratch struct {
	unsigned sorter[generation.Run]
	signed   sorter[signedRun]
	views    []signedRun
}

// attribute returns all runs by their viewers, with indexes for videos and labels.
func attribute(ctx context.Context, c *Count, names *names, signed *shuffle[signedRun], out *generation.Writer) (*shuffle[generation.Run], error) {
	workers := c.options.Workers
	a := &attributor{
		gap: c.options.Rules.Gap, names: names, unsigned: c.views, signed: signed,
		out: newShuffle(c.aside, workers, c.memory/2, viewerOfRun), scratch: make([]attributorScratch, workers),
	}
	return a.out, inOrder(ctx, workers, a.attributePartition, func(signIns *[]generation.SignIn) { out.AddSignIns(*signIns) })
}

func (a *attributor) attributePartition(worker, partition int, signIns *[]generation.SignIn) error {
	scratch := &a.scratch[worker]
	unsigned, err := a.unsigned.take(partition, &scratch.unsigned, a.names.apply, compareRuns)
	if err != nil {
		return err
	}
	signed, err := a.signed.take(partition, &scratch.signed, func(r *signedRun) { a.names.apply(&r.Run) }, compareSigned)
	if err != nil {
		return err
	}
	*signIns = (*signIns)[:0]
	for len(signed) > 0 {
		pair := &signed[0].Run
		var before, beside []*generation.Run
		before, unsigned = cutWhile(unsigned, func(r *generation.Run) bool {
			return r.Viewer < pair.Viewer || r.Viewer == pair.Viewer && r.Video < pair.Video
		})
		a.pass(worker, before...)
		beside, unsigned = cutWhile(unsigned, func(r *generation.Run) bool { return isSamePair(r, pair) })

		var own []*signedRun
		own, signed = cutWhile(signed, func(r *signedRun) bool { return isSamePair(&r.Run, pair) })
		scratch.views = a.joinByPerson(scratch.views[:0], own)
		for i := range scratch.views {
			*signIns = append(*signIns, signInOf(&scratch.views[i].Run, generation.WithUser))
		}
		a.pass(worker, a.adopt(scratch.views, beside, signIns)...)
		for _, view := range scratch.views {
			view.Viewer = view.person
			a.pass(worker, &view.Run)
		}
	}
	a.pass(worker, unsigned...)
	return a.out.makeRoom(worker)
}

func (a *attributor) pass(worker int, runs ...*generation.Run) {
	for _, run := range runs {
		*a.out.next(worker, run.Viewer) = *run
	}
}

// joinByPerson appends the views of one browser's signed runs of one video, oldest first.
func (a *attributor) joinByPerson(views []signedRun, runs []*signedRun) []signedRun {
	for _, run := range runs {
		if last := len(views) - 1; last >= 0 && views[last].person == run.person && views[last].Near(run.First, run.Last, a.gap) {
			views[last].Join(&run.Activity)
		} else {
			views = append(views, *run)
		}
	}
	slices.SortFunc(views, func(a, b signedRun) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.person, b.person))
	})
	return views
}

// adopt adds the runs without a user to the people's views that they are near, and returns the others.
// Such a run does not lengthen a view, since it may be another person's.
func (a *attributor) adopt(views []signedRun, runs []*generation.Run, signIns *[]generation.SignIn) (orphans []*generation.Run) {
	for len(runs) > 0 {
		chain := runs[0]
		for runs = runs[1:]; len(runs) > 0 && chain.Near(runs[0].First, runs[0].Last, a.gap); runs = runs[1:] {
			chain.Join(&runs[0].Activity)
		}
		for len(views) > 0 && chain.First-views[0].Last > a.gap {
			views = views[1:]
		}
		if len(views) == 0 || !views[0].Near(chain.First, chain.Last, a.gap) {
			orphans = append(orphans, chain)
			continue
		}
		*signIns = append(*signIns, signInOf(chain, generation.WithoutUser))
		chain.First, chain.Last, chain.Untimed = math.MaxInt64, 0, 0
		views[0].Join(&chain.Activity)
	}
	return orphans
}

func signInOf(run *generation.Run, kind generation.SignInKind) generation.SignIn {
	return generation.SignIn{Browser: run.Viewer, First: run.First, Last: run.Last, Video: run.Video, Kind: kind}
}

func compareSigned(a, b *signedRun) int {
	if isSamePair(&a.Run, &b.Run) && a.person != b.person {
		return cmp.Compare(a.person, b.person)
	}
	return compareRuns(&a.Run, &b.Run)
}
