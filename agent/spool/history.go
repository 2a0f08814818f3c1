package spool

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
)

// A spool remembers how many events of each source it has let go of, so that a
// hub which has since lost some is found out. Each such delivery is kept as a mark.

const (
	deliveryPrefix = "sent "
	// keptRetired is how many deliveries are kept of sources that have no mark of
	// their own, such as logs that are gone. A restore loses the latest first.
	keptRetired = 1024
	// pruneEvery is how many new sources there may be before the rest are looked through.
	pruneEvery = 256
)

func deliveryKey(source event.Source) string { return deliveryPrefix + source.String() }

// delivery returns false if nothing of a source was delivered under the agent's present name.
func (s *Spool) delivery(source event.Source) (d jetstream.Delivery, known bool) {
	r := envelope.NewReader(s.marks.values[deliveryKey(source)])
	owner := string(r.Bytes())
	d.Extent = event.Extent{Source: source, Last: r.Uint(), Count: r.Uint()}
	d.From, d.To, d.Lacking = int64(r.Uint()), int64(r.Uint()), r.Uint()
	return d, r.Err() == nil && owner == s.options.Owner
}

func (s *Spool) putDelivery(d jetstream.Delivery) {
	mark := envelope.AppendBytes(nil, s.options.Owner)
	mark = envelope.AppendUints(mark, d.Last, d.Count, uint64(d.From), uint64(d.To), d.Lacking)
	s.marks.putOwed(deliveryKey(d.Source), mark)
}

// letGo adds a file's claims to the deliveries, in place of its batches.
func (s *Spool) letGo(f *file) {
	claimed := f.claimed.all
	f.claimed = extentList{}
	if s.options.Transient {
		return
	}
	for _, extent := range claimed {
		d, known := s.delivery(extent.Source)
		switch {
		case !known:
			d = jetstream.Delivery{Extent: extent, From: f.created.Unix()}
			s.newSources++
		case extent.First > d.Last:
			d.Count += extent.Count
		case extent.Last > d.Last:
			d.Count = max(d.Count+1, extent.Count)
		default:
			// Lines that were read again may or may not be new. The hub's own count will tell.
			d.Count = max(d.Count, extent.Count)
		}
		d.Last, d.To = max(d.Last, extent.Last), time.Now().Unix()
		s.putDelivery(d)
		s.unconfirmed[d.Source] = true
	}
	if s.newSources >= pruneEvery {
		s.prune()
	}
}

// deliveredSources lists those that have a delivery, under any name.
func (s *Spool) deliveredSources() (sources []event.Source) {
	for key := range s.marks.values {
		var source event.Source
		if name, ok := strings.CutPrefix(key, deliveryPrefix); ok && source.UnmarshalText([]byte(name)) == nil {
			sources = append(sources, source)
		}
	}
	return sources
}

// prune keeps the deliveries from growing with history.
func (s *Spool) prune() {
	s.newSources = 0
	var retired []jetstream.Delivery
	for _, source := range s.deliveredSources() {
		if d, known := s.delivery(source); !known {
			s.marks.putOwed(deliveryKey(source), nil)
		} else if s.marks.values[source.String()] == nil {
			retired = append(retired, d)
		}
	}
	slices.SortFunc(retired, func(a, b jetstream.Delivery) int { return cmp.Compare(b.To, a.To) })
	for _, d := range retired[min(len(retired), keptRetired):] {
		s.marks.putOwed(deliveryKey(d.Source), nil)
	}
}

// DeliveredSources returns every source of which the spool has let go of events.
func (s *Spool) DeliveredSources() []event.Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.deliveredSources()
}

// TakeUnconfirmed returns the sources whose deliveries have changed since it was last called.
func (s *Spool) TakeUnconfirmed() []event.Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	sources := slices.Collect(maps.Keys(s.unconfirmed))
	s.unconfirmed = map[event.Source]bool{}
	return sources
}

// Delivery returns what the hub should have of a source, or false if nothing is remembered.
func (s *Spool) Delivery(source event.Source) (jetstream.Delivery, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.delivery(source)
}

// Confirm notes how many of a delivery's events the hub has sealed, and how
// many it lacks that cannot be read again.
func (s *Spool) Confirm(asked jetstream.Delivery, sealed, lacking uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, known := s.delivery(asked.Source)
	if known && (sealed > d.Count || lacking != d.Lacking) {
		d.Count, d.Lacking = max(d.Count, sealed), lacking
		s.putDelivery(d)
	}
}
