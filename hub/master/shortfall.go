package master

import (
	"slices"
	"time"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
)

// A shortfall is a hole that only an agent knows of: the hub has fewer events of
// some extents than it once had, as after a restore, and the agent cannot supply
// them. Which events they are is not known, so it closes when the counts are right.

// NoteShortfall opens a gap for what the hub lacks of some deliveries, unless it knows of that already.
func (d *Dataset) NoteShortfall(agent string, deliveries []jetstream.Delivery) {
	d.mu.Lock()
	defer d.mu.Unlock()
	known := map[event.Source]int64{}
	for _, h := range d.holes {
		for _, extent := range h.Short {
			if h.Agent == agent {
				known[extent.Source] = d.lackingOf(agent, extent)
			}
		}
	}
	news := &hole{Cause: Lost, Agent: agent, Found: time.Now()}
	superseded := map[event.Source]bool{}
	for _, delivery := range deliveries {
		if d.lackingOf(agent, delivery.Extent) > known[delivery.Source] {
			news.Short = append(news.Short, delivery.Extent)
			news.widen(time.Unix(delivery.From, 0), time.Unix(delivery.To, 0))
			superseded[delivery.Source] = true
		}
	}
	if len(news.Short) == 0 {
		return
	}
	// An agent has one open shortfall. One that was accepted keeps the sources that have lost no more.
	d.closeHoles(func(h *hole) bool {
		if h.Agent != agent || len(h.Short) == 0 {
			return false
		}
		h.Short = slices.DeleteFunc(h.Short, func(extent event.Extent) bool { return superseded[extent.Source] })
		if d.accepted.covers(h) {
			return len(h.Short) == 0
		}
		news.Short = append(news.Short, h.Short...)
		news.widen(h.From, h.To)
		return true
	})
	d.holes = append(d.holes, news)
	d.recountShortfalls()
	d.saveHoles()
	d.announce()
}

func (h *hole) widen(from, to time.Time) {
	if h.From.IsZero() || from.Before(h.From) {
		h.From = from
	}
	if to.After(h.To) {
		h.To = to
	}
}

// lackingOf returns how many of an extent's events are neither here nor in a hole that lists them.
func (d *Dataset) lackingOf(agent string, extent event.Extent) int64 {
	accounted := d.all.Count(agent, extent)
	for _, h := range d.holes {
		if h.events != nil {
			accounted += h.events.Count(agent, extent)
		}
	}
	return int64(min(extent.Count-min(accounted, extent.Count), maxShortfall))
}

// maxShortfall keeps the sum of what an agent claims from overflowing.
const maxShortfall = 1 << 40

// recountShortfalls brings the open shortfalls up to date, and closes those that have been filled.
func (d *Dataset) recountShortfalls() {
	var filled []*hole
	for _, h := range d.holes {
		if len(h.Short) == 0 || d.accepted.covers(h) {
			continue
		}
		h.lacking = 0
		for _, extent := range h.Short {
			h.lacking += d.lackingOf(h.Agent, extent)
		}
		if h.lacking == 0 {
			filled = append(filled, h)
		}
	}
	d.closeHoles(func(h *hole) bool { return slices.Contains(filled, h) })
}
