package hub_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// loseSecondSegment leaves a stopped hub with no copy of segment 2.
func loseSecondSegment(t *testing.T, h *hubtest.Hub) {
	t.Helper()
	h.Stop()
	erase(t, h.Config.Data, "segments/*2.seg")
	erase(t, h.Config.Data, streamsDir+"*_MASTER")
}

func TestALostSegmentComesBackFromTheIntakeStream(t *testing.T) {
	h := threeSegments(t)
	loseSecondSegment(t, h)
	h.Resume()
	h.Settle()
	wantTotal(t, h, 300, false)
	h.RunBatch()
	wantTotal(t, h, 300, true)
}

func TestALostSegmentIsAGapUntilExactlyItsEventsComeAgain(t *testing.T) {
	h := threeSegments(t)
	loseSecondSegment(t, h)
	erase(t, h.Config.Data, streamsDir+"*_INTAKE")
	h.Resume()
	wantGap := func(events int64) {
		t.Helper()
		h.RunBatch()
		wantTotal(t, h, 300-events, false)
		at := time.UnixMilli(viewsAt(0, 1, 1)[0].Time)
		if gap := gapsOf(h)[0]; gap.Agent != "a" || gap.Events != events || !gap.From.Equal(at) || !gap.To.Equal(at) || !strings.Contains(gap.Message, "import --as a") {
			t.Fatalf("the gap is %+v", gap)
		}
	}
	wantGap(100)
	h.Send("a", viewsAt(0, 199, 3)...)
	h.Stop()
	h.Resume()
	wantGap(1)
	h.Send("a", viewsAt(0, 300, 3)...)
	for range 2 {
		awaitNoGap(t, h)
		h.RunBatch()
		wantTotal(t, h, 300, true)
		h.Stop()
		h.Resume()
	}
}

func TestASegmentLostWhileRunningIsNotCountedTwiceWhenItComesAgain(t *testing.T) {
	h := threeSegments(t)
	h.Stop()
	rewriting(func(data []byte) []byte { data[bytes.Index(data, []byte("VTs\x01\x02"))+20] ^= 1; return data })(t, h.Config.Data, masterBlocks)
	erase(t, h.Config.Data, streamsDir+"*_INTAKE")
	h.Resume()
	h.Settle()
	erase(t, h.Config.Data, "segments/*2.seg")
	if _, err := h.Recount(t.Context()); err == nil {
		t.Fatal("a recount passed over a lost segment")
	}
	testkit.Eventually(t, func() error {
		if total := h.All().Total.Requests; total != 200 {
			return fmt.Errorf("%d requests", total)
		}
		return nil
	})
	h.Send("a", viewsAt(0, 300, 3)...)
	awaitNoGap(t, h)
	wantTotal(t, h, 300, false)
	h.RunBatch()
	wantTotal(t, h, 300, true)
}

func TestAGapThatCannotBeFilledCanBeAccepted(t *testing.T) {
	for _, lost := range [][]string{{}, {"ledger/*2.inv", streamsDir + "*_LEDGER"}} {
		h := threeSegments(t)
		loseSecondSegment(t, h)
		for _, pattern := range append(lost, streamsDir+"*_INTAKE") {
			erase(t, h.Config.Data, pattern)
		}
		h.Resume()
		if found := verify(h, api.VerifyRequest{Repair: true}); found.Whole {
			t.Fatalf("verify found %+v", found)
		}
		if found := verify(h, api.VerifyRequest{AcceptLoss: true}); !found.Whole || len(found.Accepted) == 0 {
			t.Fatalf("accepting gave %+v", found)
		}
		wantTotal(t, h, 200, true)
		h.Stop()
		h.Resume()
		h.Settle()
		wantTotal(t, h, 200, true)
	}
}

func TestALostTailIsInexactUntilEveryAgentHasFoundNothingMissing(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	beat := func(agent string, count uint64) jetstream.Fate {
		t.Helper()
		conn, err := h.Invite().Connect()
		testkit.Must(t, err)
		defer conn.Close()
		body, err := json.Marshal(jetstream.Heartbeat{Report: &jetstream.AgentReport{Clock: time.Now()}, Sent: []event.Extent{{Source: event.Source{1}, Last: count - 1, Count: count}}})
		testkit.Must(t, err)
		reply, err := conn.RequestWithContext(t.Context(), jetstream.HeartbeatPrefix+agent, body)
		testkit.Must(t, err)
		var receipt jetstream.Receipt
		testkit.Must(t, json.Unmarshal(reply.Data, &receipt))
		return receipt.Fates[0]
	}
	h.Send("a", viewsAt(0, 10, 3)...)
	beat("a", 10)
	dir := crashed(t, h)
	cutTail(t, dir, intakeBlocks)

	// The stream now gives the same sequence to other events.
	h = startOn(t, dir)
	h.Send("a", viewsAt(10, 20, 3)...)
	h = startOn(t, crashed(t, h))
	h.RunBatch()
	wantTotal(t, h, 20, false)
	if fate := beat("a", 30); fate != jetstream.Missing {
		t.Fatalf("events that never came are %s", fate)
	}
	h.Send("a", viewsAt(0, 30, 3)...)
	h.RunBatch()
	wantTotal(t, h, 30, false)
	beat("a", 30)
	awaitNoGap(t, h)
	wantTotal(t, h, 30, true)
}

func TestEventsThatOnlyAGenerationRemembersAreAGap(t *testing.T) {
	h := threeSegments(t)
	h.Send("b", viewsAt(300, 310, 3)...)
	h.RunBatch()
	dir := crashed(t, h)
	cutTail(t, dir, intakeBlocks)
	erase(t, dir, "tail.journal")
	h = startOn(t, dir)
	h.RunBatch()
	h = startOn(t, crashed(t, h))
	wantTotal(t, h, 300, false)
	if gaps := gapsOf(h); len(gaps) != 1 || gaps[0].Agent != "b" || gaps[0].Events != 10 {
		t.Fatalf("the gaps are %+v", gaps)
	}
	h.Send("b", viewsAt(300, 310, 3)...)
	h.RunBatch()
	wantTotal(t, h, 310, true)
}
