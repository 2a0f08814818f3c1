// Package batch counts views from scratch.
//
// Workers turn batches of events into runs of requests, and deal them into
// partitions by viewer. The partitions are then gone through up to three times:
//
//  1. Each viewer's manifests name the runs that need them. What all viewers
//     show then settles which ids are one video.
//  2. If the logs have users, each browser's runs go to the people who made them.
//  3. Runs are joined into views.
//
// The result depends on the set of events alone: not on their order, their
// batching or the number of workers. Runs beyond a fixed budget wait in a
// temporary file.
//
// Readings are sorted by series and time, and the first received of each is kept.
package batch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
)

const defaultMemory = 64 << 20

// Options say how to count.
type Options struct {
	Rules *rules.Rules
	// Listed reports whether a video is in the catalogue. Only rules that count
	// listed videos alone ask.
	Listed func(id string) bool
	// Expected are the ids that should have views. The generation's stamp lists those that do not.
	Expected []string
	// Path is where the generation goes. Temporary files go beside it.
	Path string
	// Stamp needs its Created time, from which its duration is measured.
	Stamp   generation.Stamp
	Workers int
	// Memory is roughly the bytes of runs held in memory; 64 MiB if zero. Readings
	// take up to half as much again.
	Memory int
}

// A Count is one count under way.
type Count struct {
	options Options
	memory  int
	workers []*worker

	aside              *aside
	ids, texts, series dictionary
	views              *shuffle[generation.Run]
	manifests          *shuffle[generation.Step]
	loose              *shuffle[looseRun]
}

// New starts a count. The caller must Close it.
func New(options Options) *Count {
	a, memory := &aside{dir: filepath.Dir(options.Path)}, cmp.Or(options.Memory, defaultMemory)
	c := &Count{
		options:   options,
		aside:     a,
		memory:    memory,
		views:     newShuffle(a, options.Workers, memory*5/8, viewerOfRun),
		manifests: newShuffle(a, options.Workers, memory/4, func(s *generation.Step) uint64 { return s.Viewer }),
		loose:     newShuffle(a, options.Workers, memory/4, func(r *looseRun) uint64 { return r.Viewer }),
	}
	for number := range options.Workers {
		c.workers = append(c.workers, newWorker(c, number, newSampler(&c.series, a, memory/2/options.Workers)))
	}
	return c
}

func viewerOfRun(r *generation.Run) uint64 { return r.Viewer }

// Add counts a batch, whose events must be new to this count. Each worker
// number may be in one call at a time. Batches with readings need their Number.
func (c *Count) Add(worker int, batch *event.Batch) error {
	c.workers[worker].add(batch)
	return errors.Join(c.views.makeRoom(worker), c.manifests.makeRoom(worker), c.loose.makeRoom(worker), c.workers[worker].sampler.add(batch))
}

// Finish writes the generation, which the caller must Release.
func (c *Count) Finish(ctx context.Context) (*generation.Generation, error) {
	for _, w := range c.workers {
		w.judge = nil // its memory is of more use to what follows
	}
	stamp := c.options.Stamp
	stamp.Rules = c.options.Rules.Text
	out, err := generation.Create(c.options.Path, stamp)
	if err != nil {
		return nil, err
	}
	defer out.Discard()

	namer := newNamer(c)
	conclusions, err := namer.run(ctx, out)
	if err != nil {
		return nil, err
	}
	names := rankNames(c.ids.sort(), c.texts.sort(), conclusions)
	if err := out.SetNames(names.Names); err != nil {
		return nil, err
	}
	out.Warn(conclusions.Advice...)

	joiner := newJoiner(c.options, names, c.views, names.apply)
	if namer.signed.len() > 0 {
		views, err := attribute(ctx, c, names, namer.signed, out)
		if err != nil {
			return nil, err
		}
		joiner = newJoiner(c.options, names, views, func(*generation.Run) {})
	}
	if err := joiner.run(ctx, out); err != nil {
		return nil, err
	}
	out.NoteLost(c.options.Expected)
	if err := c.writeReadings(ctx, out); err != nil {
		return nil, err
	}
	return out.Finish(tallyFailures(namer.failures(), names, joiner.counts))
}

// Close frees the count's temporary file.
func (c *Count) Close() { c.aside.close() }
