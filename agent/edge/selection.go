package edge

import (
	"fmt"
	"hash/fnv"
	"slices"
)

// builtInSelection is raised whenever a release keeps lines that the one before passed over.
const builtInSelection = 2

// Selection returns a hash of all that decides which lines give events. It is
// never zero, and stays the same from run to run. Once it has changed, a log
// that is read again may give events that it did not give before.
func (e *Edge) Selection() uint64 { return e.selection }

func selectionOf(options Options) uint64 {
	set := func(patterns []string) []string { return slices.Compact(slices.Sorted(slices.Values(patterns))) }
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%d %q %q %q", builtInSelection, options.Format, set(options.Keep), set(options.Drop))
	return max(hash.Sum64(), 1)
}
