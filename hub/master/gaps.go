package master

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// A Cause is why events are missing, and so what brings them back.
type Cause string

// The causes of a Gap. The values are stored.
const (
	// Lost events had no whole copy left. If the gap counts them, it closes when
	// they have all come again; otherwise only by an Acceptance.
	Lost Cause = "lost"
	// Unread events left the intake stream before the hub had read them, so their
	// agents still have them. The gap closes once those have found nothing missing.
	Unread Cause = "unread"
	// Newer events wait in the intake stream for a hub that can read them.
	Newer Cause = "newer"
)

// A Gap is some events that the hub was sent and does not count. What is not known of them is zero.
type Gap struct {
	Cause    Cause
	Agent    string
	From, To time.Time
	// Dated says that those are the events' own times, and not when they were received.
	Dated  bool
	Events int64
}

// An Acceptance says which missing events are no longer waited for.
type Acceptance struct {
	Segments []uint64  `json:"segments,omitempty"` // lost ones
	Until    time.Time `json:"until"`              // every other gap found by then
}

func (a Acceptance) covers(h *hole) bool {
	if h.Segment > 0 {
		return slices.Contains(a.Segments, h.Segment)
	}
	return !h.Found.After(a.Until)
}

// losses is what a Dataset knows to be missing.
type losses struct {
	holes    []*hole
	accepted Acceptance
	unsaved  bool        // whether the file of holes is out of date
	suspect  atomic.Bool // whether a segment has been lost that no hole stands for
}

// A hole is one loss. Those of segments are found anew at each start, and the others are kept in a file.
type hole struct {
	Cause   Cause     `json:"cause"`
	Found   time.Time `json:"found"`
	Segment uint64    `json:"-"`
	Agent   string    `json:"agent,omitempty"`
	// The events were sent between these times, if From is known.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Stored is the encoded form of events.
	Stored []byte `json:"events,omitempty"`
	// Short is set in a shortfall, and lacking is how many of its events have yet to come.
	Short   []event.Extent `json:"short,omitempty"`
	lacking int64

	inventory // of the events yet to come again; nil if they are not known
}

func (d *Dataset) gaps() (gaps []Gap) {
	for _, h := range d.holes {
		switch {
		case d.accepted.covers(h):
		case h.events == nil:
			gaps = append(gaps, Gap{Cause: h.Cause, Agent: h.Agent, From: h.From, To: h.To, Events: h.lacking})
		default:
			gaps = h.addGaps(gaps)
		}
	}
	for _, agent := range slices.Sorted(maps.Keys(d.newer)) {
		if gap := d.newer[agent]; gap.To.After(d.accepted.Until) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// addGaps adds a gap for each agent of a hole, or widens one that it nearly touches.
func (h *hole) addGaps(gaps []Gap) []Gap {
	const near = time.Hour
	for _, agent := range h.events.agents() {
		gap := Gap{Cause: Lost, Agent: agent, From: h.From, To: h.To, Events: h.events.countOf(agent)}
		if s, known := h.spans[agent]; known {
			gap.From, gap.To, gap.Dated = time.UnixMilli(int64(s.from)), time.UnixMilli(int64(s.to)), true
		}
		i := slices.IndexFunc(gaps, func(g Gap) bool {
			return g.Agent == agent && g.Events > 0 && g.Dated == gap.Dated && g.From.Sub(gap.To) < near && gap.From.Sub(g.To) < near
		})
		if i < 0 {
			gaps = append(gaps, gap)
			continue
		}
		ends := []time.Time{gap.From, gap.To, gaps[i].From, gaps[i].To}
		gaps[i].From, gaps[i].To = slices.MinFunc(ends, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare)
		gaps[i].Events += gap.Events
	}
	return gaps
}

// noteLost opens the hole that a segment leaves. If the ledger has lost its
// inventory too, the events are those in fallback, which may be nil.
func (d *Dataset) noteLost(ctx context.Context, number uint64, fallback *Identities) error {
	h := &hole{Cause: Lost, Found: time.Now(), Segment: number}
	h.From, h.To = d.sealedBy(number-1), time.Now()
	if i := slices.IndexFunc(d.seals[number:], func(s seal) bool { return !s.time.IsZero() }); i >= 0 {
		h.To = d.seals[int(number)+i].time
	}
	data, err := d.ledger.Read(ctx, number, new(bytes.Buffer))
	if err == nil {
		h.inventory, err = decodeInventory(number, data)
	}
	if h.events.Empty() {
		if h.events = nil; !fallback.Empty() {
			h.events = new(Identities)
			h.events.Merge(fallback)
		}
	}
	if d.holes = append(d.holes, h); errors.Is(err, streams.ErrNoCopy) || errors.Is(err, envelope.ErrDamaged) {
		return nil
	}
	return err
}

// sealedBy returns when the last of the first segments was sealed, passing over lost ones.
func (d *Dataset) sealedBy(segments uint64) time.Time {
	for _, s := range slices.Backward(d.seals[:segments]) {
		if !s.time.IsZero() {
			return s.time
		}
	}
	return time.Time{}
}

// noteUnread opens a hole for messages that have left the intake stream.
func (d *Dataset) noteUnread() {
	h := &hole{Cause: Unread, From: d.sealedBy(d.count()), To: time.Now()}
	if d.journal.doubtful {
		h.Cause = Lost // the last run may have read them, and told an import that it had them
	}
	d.open(h)
}

// NoteMissing opens a gap for events that an agent sent and the hub lacks.
func (d *Dataset) NoteMissing(agent string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open(&hole{Cause: Unread, Agent: agent})
	d.announce()
}

// noteAwaited opens a hole for events that were counted and are gone, since the next recount will forget them.
func (d *Dataset) noteAwaited() {
	if d.counted.Empty() || d.stats.Behind {
		return
	}
	events := new(Identities)
	events.Merge(d.counted)
	for _, h := range d.holes {
		events.Subtract(h.events)
	}
	if !events.Empty() {
		d.open(&hole{Cause: Lost, From: d.sealedBy(d.count()), To: time.Now(), inventory: inventory{events: events}})
	}
}

// open adds a hole, in the place of a like one whose events are not known either.
func (d *Dataset) open(h *hole) {
	h.Found = time.Now()
	i := slices.IndexFunc(d.holes, func(old *hole) bool {
		return old.Cause == h.Cause && old.Agent == h.Agent && old.Segment == 0 && old.events == nil && h.events == nil && !d.accepted.covers(old)
	})
	if i >= 0 {
		h.From, d.holes[i] = d.holes[i].From, h
	} else {
		d.holes = append(d.holes, h)
	}
	d.saveHoles()
}

// fill takes new events off the list of those that are missing.
func (d *Dataset) fill(batch *event.Batch) {
	if slices.ContainsFunc(d.holes, func(h *hole) bool { return h.events != nil }) {
		var come Identities
		come.Add(batch)
		d.subtractFromHoles(&come)
	}
}

func (d *Dataset) subtractFromHoles(come *Identities) {
	d.closeHoles(func(h *hole) bool {
		if h.events == nil {
			return false
		}
		h.events.Subtract(come)
		return h.events.Empty()
	})
}

func (d *Dataset) closeHoles(closed func(*hole) bool) {
	before := len(d.holes)
	d.holes = slices.DeleteFunc(d.holes, closed)
	d.unsaved = d.unsaved || len(d.holes) < before
}

// Review closes the gaps that need no more waiting. Checked returns when an
// agent last found nothing missing or, given no name, when all of them had.
// The caller must CatchUp between those times and this call.
func (d *Dataset) Review(accepted Acceptance, checked func(agent string) time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.accepted = accepted
	d.closeHoles(func(h *hole) bool { return h.Cause == Unread && checked(h.Agent).After(h.Found) })
	d.recountShortfalls()
	if d.unsaved {
		d.saveHoles()
	}
	d.announce()
}
