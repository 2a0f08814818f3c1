// Package serve answers questions by merging the two layers.
//
// A figure is the generation's exact part plus the speed layer's estimate of
// what has happened since. A reply is marked exact only if the speed layer surely
// adds nothing to it. Breakdowns and ad hoc queries use the generation alone.
package serve

import (
	"net/http"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/speed"
)

// A Catalogue lists the tracked videos.
type Catalogue interface {
	Title(id string) (title string, tracked bool)
	IDs() []string // sorted
}

// A State is what one question is answered from.
type State struct {
	Generation *generation.Generation
	Speed      *speed.Layer
	Catalogue  Catalogue
	// Whole says that the two layers hold all that the hub has received, under
	// the current settings, with no known gap.
	Whole    bool
	Warnings []string
	Now      time.Time
}

func (s *State) basis(p Period, untouched bool) api.Basis {
	basis := api.Basis{Exact: s.Whole && untouched, Generation: s.Generation.Number, Warnings: s.Warnings}
	basis.From, basis.To = p.Ends()
	return basis
}

func (s *State) minute() generation.Minute { return generation.MinuteOf(s.Now.UnixMilli()) }

// row merges one video's figures.
func (s *State) row(id string, counted generation.Figures, reading speed.Reading, window *speed.Window) api.Row {
	change, _ := window.Of(id)
	low, high, touched := window.Bounds(id)
	row := api.Row{
		Video:        id,
		ViewsLow:     max(counted.Views+low, 0),
		ViewsHigh:    max(counted.Views+high, 0),
		ViewsCounted: counted.Views,
		Estimated:    touched,
		Requests:     counted.Requests + change.Requests,
		Bytes:        counted.Bytes + change.Bytes,
		Watching:     reading.Watching(id),
	}
	row.Title, _ = s.Catalogue.Title(id)
	row.Views = min(max(counted.Views+change.Views, row.ViewsLow), row.ViewsHigh)
	row.Viewers = min(max(counted.Viewers+change.Viewers, 1), row.Views)
	return row
}

// badRequest returns an error that is the asker's to mend.
func badRequest(format string, args ...any) error {
	return api.Errorf(http.StatusBadRequest, format, args...)
}

// limitOf returns the most rows that a request wants.
func limitOf(limit *int, otherwise int) (int, error) {
	const all = 1<<30 - 1
	if limit != nil {
		otherwise = *limit
	}
	switch {
	case otherwise < 0:
		return 0, badRequest("limit is %d; use 0 for all rows, or more for that many", otherwise)
	case otherwise == 0:
		return all, nil
	}
	return min(otherwise, all), nil
}
