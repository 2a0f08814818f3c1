// Package batch counts views from scratch.
//
// Workers turn batches of events into runs of requests, and deal them into
// partitions by viewer. Each partition is then sorted, and its runs are joined
// into views. The result depends on the set of events alone: not on their order,
// their batching or the number of workers. Runs beyond a fixed budget wait in a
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
	workers []*worker

	aside              *aside
	ids, texts, series dictionary
	views              *shuffle[generation.Run]
	claims             *shuffle[generation.Naming]
	loose              *shuffle[looseRun]
}

// New starts a count. The caller must Close it.
func New(options Options) *Count {
	a, memory := &aside{dir: filepath.Dir(options.Path)}, cmp.Or(options.Memory, defaultMemory)
	c := &Count{
		options: options,
		aside:   a,
		views:   newShuffle(a, options.Workers, memory*5/8, func(r *generation.Run) uint64 { return r.Viewer }),
		claims:  newShuffle(a, options.Workers, memory/4, func(n *generation.Naming) uint64 { return n.Viewer }),
		loose:   newShuffle(a, options.Workers, memory/8, func(r *looseRun) uint64 { return r.Viewer }),
	}
	for number := range options.Workers {
		c.workers = append(c.workers, newWorker(c, number, newSampler(&c.series, a, memory/2/options.Workers)))
	}
	return c
}

// Add counts a batch, whose events must be new to this count. Each worker
// number may be in one call at a time. Batches with readings need their Number.
func (c *Count) Add(worker int, batch *event.Batch) error {
	c.workers[worker].add(batch)
	return errors.Join(c.views.makeRoom(worker), c.claims.makeRoom(worker), c.loose.makeRoom(worker), c.workers[worker].sampler.add(batch))
}

// Finish writes the generation, which the caller must Release.
func (c *Count) Finish(ctx context.Context) (*generation.Generation, error) {
	for _, w := range c.workers {
		w.judge = nil // its memory is of more use to what follows
	}
	ids, texts := c.ids.sort(), c.texts.sort()
	stamp := c.options.Stamp
	stamp.Rules = c.options.Rules.Text
	out, err := generation.Create(c.options.Path, stamp, ids.words, texts.words)
	if err != nil {
		return nil, err
	}
	defer out.Discard()

	r := newReducer(c, ids, texts)
	if err := inOrder(ctx, c.options.Workers, r.name, out.AddNamings); err != nil {
		return nil, err
	}
	if err := out.ExpectViews(c.views.len()); err != nil {
		return nil, err
	}
	if err := inOrder(ctx, c.options.Workers, r.joinViews, out.AddViews); err != nil {
		return nil, err
	}
	if err := c.writeReadings(ctx, out); err != nil {
		return nil, err
	}
	return out.Finish(r.failures())
}

// Close frees the count's temporary file.
func (c *Count) Close() { c.aside.close() }
