package spool

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// deliver stores, sends and seals a batch that stands for some extents.
func deliver(t *testing.T, s *Spool, extents ...event.Extent) {
	t.Helper()
	testkit.Must(t, s.Commit([]Batch{{Data: []byte("events"), Extents: extents}}, nil))
	parcel, err := s.Unsent(MinSize)
	testkit.Must(t, err)
	s.MarkSent(parcel, len(parcel.Batches))
	for _, claim := range s.Claims() {
		s.MarkSealed(claim)
	}
}

func TestADeliveryNeverClaimsMoreThanWasSent(t *testing.T) {
	o := options(t.TempDir())
	s := open(t, o)
	for _, step := range []struct {
		name                          string
		first, last, count, wantCount uint64
	}{
		{"the first lines", 1, 100, 40, 40},
		{"the next", 101, 200, 50, 90},
		{"some again", 1, 150, 70, 90},
		{"some again, and at least one new", 151, 210, 30, 91},
		{"all again, with more kept", 1, 210, 200, 200},
	} {
		deliver(t, s, event.Extent{First: step.first, Last: step.last, Count: step.count})
		s.Close()
		s = open(t, o)
		if d, _ := s.Delivery(event.Source{}); d.Count != step.wantCount {
			t.Errorf("after %s: got %+v, want a count of %d", step.name, d, step.wantCount)
		}
	}
	s.Close()
	o.Owner = "renamed"
	if d, known := open(t, o).Delivery(event.Source{}); known {
		t.Errorf("under a new name there is %+v", d)
	}
}

func TestBatchesThatMakeRoomAreRemembered(t *testing.T) {
	s := open(t, options(t.TempDir()))
	for position := uint64(1); position <= 100; position++ {
		fill(t, s, position, position)
		drain(t, s)
	}
	s.closeWriter()
	s = open(t, s.options)
	d, _ := s.Delivery(event.Source{})
	total := d.Count + uint64(s.Usage().Backlog)
	for _, claim := range s.Claims() {
		total += claim.Extents[0].Count
	}
	if d.Count == 0 || total != 100 {
		t.Errorf("the delivery is %+v, and with the rest there are %d events", d, total)
	}
}

func TestOnlyTheLatestDeliveriesOfLogsThatAreGoneAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, options(t.TempDir()))
		followed := event.Source{0xff}
		testkit.Must(t, s.Commit(nil, Marks{followed.String(): {1}}))
		deliver(t, s, event.Extent{Source: followed, Last: 1, Count: 1})
		const days = 3 * keptRetired / pruneEvery
		for day := range days {
			time.Sleep(24 * time.Hour)
			extents := make([]event.Extent, pruneEvery)
			for i := range extents {
				extents[i] = event.Extent{Last: 1, Count: 1}
				copy(extents[i].Source[:], fmt.Sprint(day, " ", i))
			}
			deliver(t, s, extents...)
		}
		var latest event.Source
		copy(latest[:], fmt.Sprint(days-1, " ", 0))
		_, hasFollowed := s.Delivery(followed)
		_, hasLatest := s.Delivery(latest)
		if kept := len(s.DeliveredSources()); kept != keptRetired+1 || !hasFollowed || !hasLatest {
			t.Errorf("%d are kept; the followed one: %v; the latest: %v", kept, hasFollowed, hasLatest)
		}
	})
}
