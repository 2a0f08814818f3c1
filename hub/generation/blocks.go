package generation

import "slices"

// In order of time, the views form blocks of equal size, each summed up by video.
// A range adds up its whole blocks, and reads single views only at its two ends.
const blockViews = 8192

type blockTables struct {
	starts    []blockStart // and one for the end of the last
	subtotals []subtotal
	comebacks []comeback
}

type blockStart struct{ subtotals, comebacks uint32 }

// A subtotal is one video's part of a block.
type subtotal struct {
	requests, bytes int64
	video, views    uint32
}

// A comeback is a view that is not its viewer's first of the video. It adds no
// viewer to a range that holds the one before.
type comeback struct {
	video    uint32
	previous Minute
}

// sum returns each video's figures over byTime[first:end], which are the views since from.
func (g *Generation) sum(first, end int, from Minute) []Figures {
	figures := make([]Figures, g.VideoCount())
	addViews := func(first, end int) {
		for _, index := range g.byTime[first:end] {
			view := &g.Views[index]
			figures[view.Video].add(view, from)
		}
	}
	low, high := (first+blockViews-1)/blockViews, end/blockViews
	if low >= high {
		addViews(first, end)
		return figures
	}
	addViews(first, low*blockViews)
	addViews(high*blockViews, end)
	start, stop := g.blocks.starts[low], g.blocks.starts[high]
	for _, s := range g.blocks.subtotals[start.subtotals:stop.subtotals] {
		f := &figures[s.video]
		f.Views += int64(s.views)
		f.Viewers += int64(s.views)
		f.Requests += s.requests
		f.Bytes += s.bytes
	}
	for _, c := range g.blocks.comebacks[start.comebacks:stop.comebacks] {
		figures[c.video].Viewers -= 1 - c.previous.isBefore(from)
	}
	return figures
}

// A gist is what the writer keeps of each view, for its indexes. To read the views
// back from the file instead would jump all over it, which thrashes where memory is short.
type gist struct {
	bytes           int64
	video, requests uint32
	previous        Minute
}

func (w *Writer) addBlocks(byTime []uint32) {
	var comebacks []comeback
	var subtotals []subtotal
	starts := []blockStart{{}}
	places := make([]uint32, len(w.ids)) // of each video among all subtotals, plus one
	gists := make([]gist, 0, min(len(byTime), blockViews))
	for indexes := range slices.Chunk(byTime, blockViews) {
		// Fetched in a loop of their own, their waits for memory overlap.
		gists, subtotals = gists[:0], subtotals[:0]
		for _, index := range indexes {
			gists = append(gists, w.gists[index])
		}
		written := starts[len(starts)-1].subtotals
		for _, view := range gists {
			if places[view.video] <= written {
				subtotals = append(subtotals, subtotal{video: view.video})
				places[view.video] = written + uint32(len(subtotals))
			}
			s := &subtotals[places[view.video]-written-1]
			s.views, s.requests, s.bytes = s.views+1, s.requests+int64(view.requests), s.bytes+view.bytes
			if view.previous != NoPrevious {
				comebacks = append(comebacks, comeback{view.video, view.previous})
			}
		}
		add(w, subtotalsSection, subtotals)
		starts = append(starts, blockStart{written + uint32(len(subtotals)), uint32(len(comebacks))})
	}
	add(w, comebacksSection, comebacks)
	add(w, blockStartsSection, starts)
}
