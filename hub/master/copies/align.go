package copies

import (
	"cmp"
	"iter"
	"slices"
)

// A pair is a line of an excerpt and the line of a counterpart that it is matched with.
type pair struct {
	line  int // in the excerpt
	own   *mark
	other *likeLine
}

// An alignment matches lines one to one, so identical lines are matched only as
// often as the counterpart has them.
type alignment struct {
	own     *excerpt
	other   *counterpart
	matched []*likeLine // for each line of the excerpt
	taken   []bool      // for each line of the counterpart
}

func newAlignment(own *excerpt, other *counterpart) *alignment {
	return &alignment{own, other, make([]*likeLine, len(own.lines)), make([]bool, len(other.lines))}
}

// match gives the lines that have no match yet one with the same key, if there
// is any left: the next after the match before, or else the first. It returns all pairs so far.
func (a *alignment) match(keyOf func(*mark) uint64) (pairs []pair) {
	free := map[uint64][]int{}
	for i := range a.other.lines {
		if !a.taken[i] {
			key := keyOf(&a.other.lines[i].mark)
			free[key] = append(free[key], i)
		}
	}
	var reached uint64
	for line := range a.own.lines {
		own := &a.own.lines[line]
		if choices := free[keyOf(own)]; a.matched[line] == nil && len(choices) > 0 {
			if next, found := a.choose(own, choices, reached); found {
				a.matched[line], a.taken[choices[next]] = &a.other.lines[choices[next]], true
				copy(choices[1:], choices[:next])
				free[keyOf(own)] = choices[1:]
			}
		}
		if other := a.matched[line]; other != nil {
			pairs = append(pairs, pair{line, own, other})
			reached = other.position
		}
	}
	return pairs
}

// choose returns the first of some lines of the counterpart, from a position on, that is not another user's.
func (a *alignment) choose(own *mark, choices []int, from uint64) (choice int, found bool) {
	const mostTries = 64
	start, _ := slices.BinarySearchFunc(choices, from, func(i int, position uint64) int {
		return cmp.Compare(a.other.lines[i].position, position)
	})
	for try := range min(len(choices), mostTries) {
		choice = (start + try) % len(choices)
		if !own.isOtherUser(&a.other.lines[choices[choice]].mark) {
			return choice, true
		}
	}
	return 0, false
}

// A step is how two logs get from one pair to the next.
type step uint8

const (
	together step = iota // no event lies between the pairs that both logs would have kept
	inserted             // only the excerpt has events between them
	deleted              // only the counterpart has
	apart                // both have, or the counterpart has the pairs in the other order
)

func stepBetween(from, to pair) step {
	ownBetween, otherBetween := to.line != from.line+1, to.other.previous != from.other.position
	switch {
	case to.other.position < from.other.position, ownBetween && otherBetween:
		return apart
	case !ownBetween && !otherBetween, sameDistance(from, to):
		return together
	case ownBetween:
		return inserted
	}
	return deleted
}

// sameDistance reports whether both logs have as many lines between two pairs.
func sameDistance(from, to pair) bool {
	return to.own.position-from.own.position == to.other.position-from.other.position
}

// runs yields the longest series of pairs in which two logs go on together.
func runs(pairs []pair) iter.Seq[[]pair] {
	return cut(pairs, func(s step) bool { return s != together })
}

// stretches yields the longest series of pairs in which one log is the other with
// some lines left out. The logs of two servers each have lines that the other lacks.
func stretches(pairs []pair) iter.Seq[[]pair] {
	edit := together
	return cut(pairs, func(s step) bool {
		if s == together {
			return false
		}
		ends := s == apart || edit != together && s != edit
		edit = s
		if s == apart {
			edit = together
		}
		return ends
	})
}

func cut(pairs []pair, ends func(step) bool) iter.Seq[[]pair] {
	return func(yield func([]pair) bool) {
		start := 0
		for end := 1; end <= len(pairs); end++ {
			if end < len(pairs) && !ends(stepBetween(pairs[end-1], pairs[end])) {
				continue
			}
			if !yield(pairs[start:end]) {
				return
			}
			start = end
		}
	}
}
