package copies

import (
	"maps"
	"slices"
)

// A comparison weighs the evidence that one log is a copy of another.
//
// Two logs can share requests without being copies. A monitor asks every server
// for the same file in the same second, and the viewers of a live stream ask for
// the same segments. So evidence lies in variety and in order, and more is needed
// where the viewers differ, since a wrong verdict could then lose a view.
type comparison struct {
	own   *excerpt
	other *counterpart

	samePath    bool // one agent read both under one path
	maybePath   bool // or the other does not say its path
	sameOpening bool // one agent read both, and they open with the same line

	likeLines map[uint64]int // how many lines of both logs have each key, once that has been needed
}

// compare returns the pairs of lines that are shown to be one request, and
// whether the two logs are worth comparing again.
func compare(own *excerpt, other *counterpart) (proven []pair, related bool) {
	sameAgent := own.Agent == other.Agent
	c := comparison{
		own:         own,
		other:       other,
		samePath:    own.samePath(other.log),
		maybePath:   sameAgent && (own.name == other.name || other.name == 0),
		sameOpening: sameAgent && own.Source.SameContent(other.Source),
	}
	alignment := newAlignment(own, other)
	exact := alignment.match((*mark).exactKey)
	proven = c.provenWithViewers(exact)
	if len(exact) < len(other.lines) {
		if all := alignment.match((*mark).key); len(all) > len(exact) {
			proven = slices.Concat(proven, c.provenWithoutViewers(all, len(exact)))
		}
	}
	// A young log may be a copy that has yet to show it.
	const young = 64
	return proven, len(proven) > 0 || len(own.lines) < young && (len(exact) > 0 || c.samePath)
}

// provenWithViewers returns those pairs of the same viewer that are shown to be one request.
func (c *comparison) provenWithViewers(pairs []pair) (proven []pair) {
	// Two files of one path share requests only in the moments around a rotation.
	const rotation = 60_000
	edited := c.sameOpening && hasDistinct(pairs, 3, fetches)
	if c.samePath && (edited || hasDistinct(pairs, 16, fetches) && length(pairs) > rotation) {
		return pairs
	}
	// Editions have lines in common, unless all that they share is how they open.
	onlyOpening := c.own.events == 0 && c.own.positions.first == c.other.positions.first
	if c.samePath && areEditions(c.own.Source, c.other.Source) && !onlyOpening {
		proven = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return p.own.position != p.other.position })
	}
	for stretch := range stretches(pairs) {
		switch {
		case hasRun(stretch, isTraffic), hasDistinct(stretch, 32, viewers) && hasDistinct(stretch, 32, requests):
			if mostlyInOrder(pairs) {
				return pairs
			}
			proven = append(proven, stretch...)
		case c.isWholeOverlap(stretch) && c.isTelling(stretch):
			proven = append(proven, stretch...)
		default:
			for run := range runs(stretch) {
				if slices.ContainsFunc(run, isFlagged) {
					proven = append(proven, run...)
				}
			}
		}
	}
	return proven
}

// isTelling reports whether a stretch, which is all that two logs overlap in, is enough to take them for one.
func (c *comparison) isTelling(stretch []pair) bool {
	// A rotation can put like lines of one second into two files, but not those of two.
	trimmed := c.samePath && hasDistinct(stretch, 2, fetches) && hasDistinct(stretch, 2, seconds)
	return c.sameOpening || trimmed || hasDistinct(stretch, 3, fetches) && !c.mayBeMonitors(stretch)
}

// mayBeMonitors reports whether a few monitors could have made some pairs: each fetch
// comes again and again, or they are for a file or two and have had no time to.
func (c *comparison) mayBeMonitors(pairs []pair) bool {
	const round = 60_000
	if hasDistinct(pairs, 16, fetches) {
		return false
	}
	// What the first release stored is history: monitors have had their time to come again.
	if c.other.name != 0 && length(pairs) < round && !hasDistinct(pairs, 3, paths) {
		return true
	}
	times := map[uint64]int{}
	for _, p := range pairs {
		times[fetches(p.own)]++
	}
	return slices.Min(slices.Collect(maps.Values(times))) > 1
}

// isFlagged reports whether an earlier verdict found either line of a pair to be in a copy.
func isFlagged(p pair) bool { return p.own.verdict == repeat || p.other.verdict == repeat }

// isTraffic reports whether a run is more than a few monitors would make.
func isTraffic(run []pair) bool {
	return hasDistinct(run, 16, fetches) && hasDistinct(run, 3, viewers) && hasDistinct(run, 3, requests)
}

// provenWithoutViewers returns those pairs that are shown to be one request although
// the addresses or the viewer key may differ. So many of them have the same viewer.
func (c *comparison) provenWithoutViewers(pairs []pair, sameViewer int) (proven []pair) {
	convincing := func(run []pair) bool {
		if !hasDistinct(run, 16, moments) {
			return false
		}
		both := audiencesOf(run, audiences.areOne)
		return both.areOne() || c.maybePath && hasDistinct(run, 3, seconds) && both.seemOne(run)
	}
	for stretch := range stretches(pairs) {
		switch {
		case hasRun(stretch, convincing), c.isFilteredCopy(stretch):
			if 2*sameViewer < len(pairs) && mostlyInOrder(pairs) {
				return pairs
			}
			proven = append(proven, stretch...)
		// At a rotation, the second that ends one file looks like the same second in the next.
		case c.maybePath && c.isWholeOverlap(stretch) && hasDistinct(stretch, 3, seconds):
			if audiencesOf(stretch, audiences.areOne).seemOne(stretch) {
				proven = append(proven, stretch...)
			}
		}
	}
	return proven
}

// isFilteredCopy reports whether a stretch shows one audience although lines are left out of it.
// A busy server has several lines like each of a quiet one's, so nearly all pairs must have had no rival.
func (c *comparison) isFilteredCopy(stretch []pair) bool {
	mingle := func(a audiences) bool {
		return a.fine.mingles() && a.fine.isRenamed() && (c.maybePath || a.coarse.mingles())
	}
	if len(stretch) < 32 || !mingle(audiencesOf(stretch, mingle)) {
		return false
	}
	if c.likeLines == nil {
		c.likeLines = make(map[uint64]int, len(c.own.lines))
		for i := range c.own.lines {
			c.likeLines[c.own.lines[i].key()]++
		}
		for i := range c.other.lines {
			c.likeLines[c.other.lines[i].key()]++
		}
	}
	rivalled := 0
	for _, p := range stretch {
		if c.likeLines[p.own.key()] > 2 {
			rivalled++
		}
	}
	return 10*rivalled <= len(stretch)
}

// isWholeOverlap reports whether a stretch runs from where either log starts to
// where either ends, mostly line for line. Nothing then tells the two logs apart.
func (c *comparison) isWholeOverlap(stretch []pair) bool {
	last := stretch[len(stretch)-1]
	closes := last.own.position == c.own.positions.last || last.other.position == c.other.positions.last
	if !closes || !c.opensOwn(stretch) && !c.opensOther(stretch) {
		return false
	}
	edits := -1
	for range runs(stretch) {
		edits++
	}
	return 3*edits <= changes(stretch)
}

func (c *comparison) opensOwn(stretch []pair) bool {
	return stretch[0].own.position == c.own.positions.first
}

func (c *comparison) opensOther(stretch []pair) bool {
	return stretch[0].other.position == c.other.positions.first
}

// mostlyInOrder reports whether a stretch ends at no more than one pair in ten,
// other than at lines that were changed in place. What one proves then holds for all.
func mostlyInOrder(pairs []pair) bool {
	breaks, start := 0, 0
	for stretch := range stretches(pairs) {
		if start > 0 && !sameDistance(pairs[start-1], pairs[start]) {
			breaks++
		}
		start += len(stretch)
	}
	return 10*breaks <= changes(pairs)
}

// changes counts the pairs that differ from the one before. Identical lines are
// in order by any matching, so they are no evidence of it.
func changes(pairs []pair) (n int) {
	for i := 1; i < len(pairs); i++ {
		if pairs[i].other.exactKey() != pairs[i-1].other.exactKey() {
			n++
		}
	}
	return n
}

func hasRun(stretch []pair, convincing func(run []pair) bool) bool {
	for run := range runs(stretch) {
		if convincing(run) {
			return true
		}
	}
	return false
}

// hasDistinct reports whether some pairs show at least n different values of a trait.
func hasDistinct(pairs []pair, n int, trait func(*mark) uint64) bool {
	if len(pairs) < n {
		return false
	}
	seen := make([]uint64, 0, 32)
	for _, p := range pairs {
		if value := trait(&p.other.mark); !slices.Contains(seen, value) {
			seen = append(seen, value)
		}
		if len(seen) == n {
			return true
		}
	}
	return false
}

// The traits of a line. A fetch is one viewer's request at whatever time, so all
// of a monitor's are one. A moment is a request at one time, by whatever viewer.
func fetches(m *mark) uint64  { return uint64(m.viewer)<<32 | uint64(m.request) }
func moments(m *mark) uint64  { return m.key() }
func requests(m *mark) uint64 { return uint64(m.request) }
func viewers(m *mark) uint64  { return uint64(m.viewer) }
func folders(m *mark) uint64  { return uint64(m.folder) }
func paths(m *mark) uint64    { return uint64(m.folder)<<8 | uint64(m.file) }
func seconds(m *mark) uint64  { return m.time / 1000 }

// length returns the milliseconds from the earliest pair to the latest.
func length(pairs []pair) uint64 {
	times := noInterval
	for _, p := range pairs {
		times = times.join(at(p.own.time))
	}
	return times.last - times.first
}
