package settings

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/viewtally/viewtally/hub/api"
)

// A Catalogue is the tracked videos and their titles. It never changes.
type Catalogue struct {
	titles map[string]string

	sorted sync.Once
	ids    []string
}

// Title returns a video's title, which may be empty, and whether it is tracked.
func (c *Catalogue) Title(id string) (title string, tracked bool) {
	title, tracked = c.titles[id]
	return title, tracked
}

// Has reports whether a video is tracked.
func (c *Catalogue) Has(id string) bool {
	_, tracked := c.titles[id]
	return tracked
}

// Len returns the number of tracked videos.
func (c *Catalogue) Len() int { return len(c.titles) }

// IDs returns the tracked videos, sorted.
func (c *Catalogue) IDs() []string {
	c.sorted.Do(func() { c.ids = slices.Sorted(maps.Keys(c.titles)) })
	return c.ids
}

func (c *Catalogue) with(track, untrack []api.Tracked) *Catalogue {
	titles := cloneMap(c.titles)
	for _, t := range track {
		titles[t.Video] = cmp.Or(t.Title, titles[t.Video])
	}
	for _, t := range untrack {
		delete(titles, t.Video)
	}
	return &Catalogue{titles: titles}
}
