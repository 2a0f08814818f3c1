package batch

import (
	"cmp"
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/naming"
)

// names turn the numbers that a count gave ids and texts into a generation's indexes.
type names struct {
	generation.Names
	videos []uint32 // the index of each id's video, by the id's number
	texts  []uint32
}

func rankNames(ids, texts ranking, conclusions naming.Conclusions) *names {
	n := &names{
		Names: generation.Names{
			IDs: ids.words, Texts: texts.words, Ranks: ids.ranks,
			Meanings: make([]naming.Meaning, len(ids.words)), Lessons: conclusions.Lessons,
		},
		videos: make([]uint32, len(ids.words)),
		texts:  texts.ranks,
	}
	for number, m := range conclusions.Meanings {
		n.videos[number] = ids.ranks[m.Video]
		n.Meanings[ids.ranks[number]] = naming.Meaning{Video: n.videos[number], Reason: m.Reason}
	}
	return n
}

// apply exchanges a run's numbers for indexes.
func (n *names) apply(run *generation.Run) {
	run.Video = n.videos[run.Video]
	for label, number := range &run.Labels {
		run.Labels[label] = n.texts[number]
	}
}

// tallyFailures makes a generation's table of single failures whose videos are numbers.
func tallyFailures(all []generation.Failure, names *names, counts func(video uint32) bool) []generation.Failure {
	for i := range all {
		all[i].Video = names.videos[all[i].Video]
	}
	compare := func(a, b generation.Failure) int {
		if a.Video != b.Video {
			return cmp.Compare(a.Video, b.Video)
		}
		return cmp.Or(cmp.Compare(a.Minute, b.Minute), cmp.Compare(a.Status, b.Status))
	}
	slices.SortFunc(all, compare)
	table := all[:0]
	for _, failure := range all {
		if last := len(table) - 1; last >= 0 && compare(table[last], failure) == 0 {
			table[last].Requests++
		} else if counts(failure.Video) {
			table = append(table, failure)
		}
	}
	return table
}
