package spool

import "github.com/viewtally/viewtally/internal/event"

// smallBatch is the size below which a batch is mostly overhead.
const smallBatch = 4 << 10

// A Joiner makes one batch of a run of small ones, such as a quiet site gives:
// together they take a tenth of the bytes. The zero Joiner is ready to use.
type Joiner struct {
	builder event.Builder
	batch   event.Batch
}

// Join returns a batch that stands for the first n of some batches, where n is at least one.
func (j *Joiner) Join(batches []Batch) (joined Batch, n int) {
	if len(batches) < 2 || len(batches[0].Data) >= smallBatch {
		return batches[0], 1
	}
	var extents extentList
	j.builder.Reset()
	for _, batch := range batches {
		if len(batch.Data) >= smallBatch || j.builder.Full() || j.batch.Decode(batch.Data) != nil {
			break
		}
		j.builder.Append(&j.batch)
		extents.add(batch.Extents)
		n++
	}
	if n < 2 {
		return batches[0], 1
	}
	j.builder.Build(&j.batch)
	return Batch{Data: j.batch.Encode(nil), Extents: extents.all}, n
}

func (j *Joiner) joinAll(batches []Batch) (joined []Batch) {
	for len(batches) > 0 {
		batch, n := j.Join(batches)
		joined, batches = append(joined, batch), batches[n:]
	}
	return joined
}

// An extentList joins each extent to its source's last, so that it needs about
// one a source. Those that overlap stay apart, or events would be claimed twice.
type extentList struct {
	all  []event.Extent
	last map[event.Source]int // indexes into all
}

func (l *extentList) add(extents []event.Extent) {
	if l.last == nil {
		l.last = map[event.Source]int{}
	}
	for _, extent := range extents {
		if i, known := l.last[extent.Source]; known && l.all[i].Last < extent.First {
			l.all[i].Last = extent.Last
			l.all[i].Count += extent.Count
			continue
		}
		l.last[extent.Source] = len(l.all)
		l.all = append(l.all, extent)
	}
}
