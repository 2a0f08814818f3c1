package master

import (
	"bytes"
	"context"
	"slices"

	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/event"
)

// counting returns the number of a batch's events that are not flagged as repeats.
func counting(batch *event.Batch) int {
	n := batch.Len()
	for _, flag := range batch.Repeat.Values {
		n -= int(min(flag, 1))
	}
	return n
}

// readForIndex is how the index of copies reads a segment. Where it cannot, a request counts twice rather than never.
func (d *Dataset) readForIndex(number uint64, into *event.Batch) bool {
	if slices.Contains(d.stats.Lost, number) {
		return false
	}
	// A verdict is stored for good, so it must not depend on whether the hub is stopping.
	data, err := d.Read(context.Background(), number, new(bytes.Buffer))
	if err == nil {
		_, err = decodeInto(into, number, data)
	}
	if err != nil {
		d.log.Warn("cannot compare new events with a segment", "error", err)
	}
	return err == nil
}

// overrule compares the verdicts of a tail with those that were sealed for the same
// events. It returns by how many more of them now count, and whether any verdict differs.
func overrule(tail, sealed *event.Batch) (change int64, differ bool) {
	gained, lost := countedRepeats(sealed, tail), countedRepeats(tail, sealed)
	return gained - lost, gained+lost > 0
}

// countedRepeats returns the number of events that one batch counts and another flags.
func countedRepeats(counts, flags *event.Batch) (n int64) {
	others := copies.Flagged(flags)
	if others == nil {
		return 0
	}
	for row := range others {
		others[row] = !others[row]
	}
	var repeats Identities
	repeats.Add(flags.Without(others))
	for row, isRepeat := range repeats.Mask(counts) {
		if isRepeat && counts.Repeat.Values[row] == 0 {
			n++
		}
	}
	return n
}
