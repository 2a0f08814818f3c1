package master

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream/streams"
)

var allButOutline = event.AllBut(copies.Outline...)

// Load reads the identities of every segment and the journal, and restores a
// copy that is missing from either a stream or the folder. The caller must Close the dataset.
func (d *Dataset) Load(ctx context.Context, accepted Acceptance) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.accepted = accepted
	if d.segments, err = d.streams.Archive(ctx, Segments, d.data, d.log); err != nil {
		return err
	}
	if d.ledger, err = d.streams.Archive(ctx, Ledger, d.data, d.log); err != nil {
		return err
	}
	if err := d.loadSegments(ctx); err != nil {
		return err
	}
	d.read, d.listed = d.sealedAt(), d.count()
	if err := errors.Join(d.loadHoles(), d.loadJournal()); err != nil {
		d.tail.Reset() // so that stopping writes nothing
		return err
	}
	d.trusted = d.read.Sequence
	for _, number := range d.stats.Lost {
		if err := d.noteLost(ctx, number, nil); err != nil {
			return err
		}
	}
	d.subtractFromHoles(&d.all)
	d.reread = slices.ContainsFunc(d.holes, func(h *hole) bool { return h.Segment > 0 && !d.accepted.covers(h) })
	if err := d.mend(ctx, d.count()); err != nil {
		d.log.Warn("some segments have only one copy", "error", err)
	}
	d.announce()
	return ctx.Err()
}

// Close lets go of the journal.
func (d *Dataset) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeJournal()
}

func (d *Dataset) loadSegments(ctx context.Context) error {
	last, err := d.segments.Last(ctx)
	if err != nil {
		return err
	}
	listed, err := d.ledger.Last(ctx)
	if err != nil {
		return err
	}
	var buffer bytes.Buffer
	for number := uint64(1); number <= max(last, listed) && ctx.Err() == nil; number++ {
		data, err := d.segments.Read(ctx, number, &buffer)
		if errors.Is(err, streams.ErrNoCopy) {
			d.seals, d.stats.Lost = append(d.seals, seal{}), append(d.stats.Lost, number)
			d.copies.Forget(number)
			continue
		}
		if err != nil {
			return err
		}
		segment, err := decodeInto(&d.scratch, number, data, allButOutline...)
		if err != nil {
			return err
		}
		d.all.Add(&d.scratch)
		d.copies.AddSegment(number, &d.scratch)
		events := counting(&d.scratch)
		d.stats.Events += int64(events)
		d.noteSealed(segment, data, events)
		if _, err := d.ledger.Read(ctx, number, &buffer); errors.Is(err, streams.ErrNoCopy) {
			d.Relist(ctx, number)
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Mend restores the copies of segments and inventories that are missing altogether.
func (d *Dataset) Mend(ctx context.Context) error { return d.mend(ctx, d.Stats().Segments) }

func (d *Dataset) mend(ctx context.Context, last uint64) error {
	if err := d.segments.Mend(ctx, last); err != nil {
		return err
	}
	return d.ledger.Mend(ctx, last)
}

// Suspect reports whether a segment has proved unreadable since the last Reload.
func (d *Dataset) Suspect() bool { return d.suspect.Load() }

// Reload reads every segment again, and opens a gap for each that has been lost
// since Load. Positions from before such a loss are foreign.
func (d *Dataset) Reload(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.suspect.Store(false)
	var left Identities
	var lost []uint64
	var buffer bytes.Buffer
	for number := uint64(1); number <= d.count(); number++ {
		if slices.Contains(d.stats.Lost, number) {
			continue
		}
		data, err := d.segments.Read(ctx, number, &buffer)
		if err == nil {
			_, err = decodeInto(&d.scratch, number, data, allButOutline...)
		}
		switch {
		case err == nil:
			left.Add(&d.scratch)
		case errors.Is(err, streams.ErrNoCopy):
			lost = append(lost, number)
		default:
			return err
		}
	}
	if len(lost) == 0 {
		return nil
	}
	left.Merge(&d.unsealed)
	gone := d.all
	gone.Subtract(&left)
	d.all, d.stats.Lost = left, slices.Concat(d.stats.Lost, lost)
	d.counted.Merge(&gone)
	d.seals = slices.Clone(d.seals)
	d.reread, d.stats.Behind, d.stats.following = true, true, false
	defer d.announce()
	var err error
	for _, number := range lost {
		d.copies.Forget(number)
		d.stats.Events -= d.seals[number-1].events
		d.stats.SealedEvents -= d.seals[number-1].events
		d.stats.SegmentBytes -= d.seals[number-1].bytes
		d.seals[number-1] = seal{}
		err = errors.Join(err, d.noteLost(ctx, number, &gone))
	}
	d.subtractFromHoles(&d.all)
	return err
}
