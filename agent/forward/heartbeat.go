package forward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// beatSpacing is the least time between an agent's heartbeats.
	beatSpacing = 50 * time.Millisecond
	// finishPoll is how soon an import first asks again about what is pending.
	finishPoll = 2 * time.Millisecond

	// After this many resends of the same events, something is wrong at the hub.
	vainResends  = 4
	longestPause = 10 * time.Minute
	missingTopic = "hub: missing"
)

var errStillMissing = errors.New("the hub still lacks events that were sent to it several times; see its log, and check that it is no older than this program")

// A resend is how often a spool file has been sent again, and when it next may be.
type resend struct {
	count int
	next  time.Time
}

// beat sends heartbeats until ctx ends or, once Finished, all is delivered.
func (f *Forwarder) beat(ctx context.Context, conn *nats.Conn, invite jetstream.Invite) error {
	finishing, finished := f.Finished, false
	for hurry := finishPoll; ; {
		f.awaited.Store(true)
		backlog := f.Spool.Usage().Backlog
		if backlog == 0 {
			f.awaited.Store(false)
		}
		claims := f.Spool.Claims()
		fates, failure := f.ask(ctx, conn, claims)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failure != nil {
			failure = invite.Explain(failure)
		}
		if err := f.Contact(failure); err != nil {
			return err
		}
		if failure == nil {
			held, err := f.settle(claims, fates)
			if err != nil {
				return err
			}
			if held && finished && backlog == 0 {
				return errDelivered
			}
		}

		pause := jetstream.HeartbeatInterval
		if failure != nil || finished {
			pause, hurry = hurry, min(hurry*3/2, lastRetry/4)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		case <-finishing:
			finishing, finished, hurry = nil, true, finishPoll
		case <-f.drained:
			if hurry = finishPoll; !finished {
				wait.For(ctx, beatSpacing)
			}
		}
	}
}

// ask returns the fate of each extent of the claims, in order.
func (f *Forwarder) ask(ctx context.Context, conn *nats.Conn, claims []spool.Claim) (fates []jetstream.Fate, err error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	var extents []event.Extent
	for _, claim := range claims {
		extents = append(extents, claim.Extents...)
	}
	for {
		heartbeat := jetstream.Heartbeat{Sent: extents[:min(len(extents), jetstream.MaxExtents)]}
		if f.Report != nil {
			heartbeat.Report = f.Report()
			heartbeat.Report.HandshakeSeconds = jetstream.HandshakeTime(conn).Seconds()
		}
		body, err := json.Marshal(heartbeat)
		if err != nil {
			return nil, err
		}
		reply, err := conn.RequestWithContext(ctx, jetstream.HeartbeatPrefix+f.Name, body)
		if err != nil {
			return nil, err
		}
		var receipt jetstream.Receipt
		if err := json.Unmarshal(reply.Data, &receipt); err != nil || len(receipt.Fates) != len(heartbeat.Sent) {
			return nil, fmt.Errorf("a heartbeat got the reply %.100q", reply.Data)
		}
		fates = append(fates, receipt.Fates...)
		if extents = extents[len(heartbeat.Sent):]; len(extents) == 0 {
			return fates, nil
		}
	}
}

// settle acts on the hub's answers, and reports whether the hub holds all that was claimed.
func (f *Forwarder) settle(claims []spool.Claim, fates []jetstream.Fate) (held bool, err error) {
	held = true
	for _, claim := range claims {
		own := fates[:len(claim.Extents)]
		fates = fates[len(own):]
		switch {
		case slices.Contains(own, jetstream.Missing):
			held = false
			f.sendAgain(claim)
		case !allAre(own, jetstream.Sealed, jetstream.Received):
			held = false
		default:
			delete(f.resends, claim.File)
			if allAre(own, jetstream.Sealed) {
				f.Spool.MarkSealed(claim)
			}
		}
	}
	// A file that had to make room is never asked about again.
	maps.DeleteFunc(f.resends, func(_ uint64, r resend) bool { return time.Since(r.next) > longestPause })
	for _, r := range f.resends {
		if r.count > vainResends {
			if f.Finished != nil {
				return false, errStillMissing
			}
			f.Board.Raise(missingTopic, errStillMissing.Error())
			return held, nil
		}
	}
	f.Board.Clear(missingTopic)
	return held, nil
}

func allAre(fates []jetstream.Fate, wanted ...jetstream.Fate) bool {
	return !slices.ContainsFunc(fates, func(fate jetstream.Fate) bool { return !slices.Contains(wanted, fate) })
}

// sendAgain resends at once the first time, and then ever more slowly.
func (f *Forwarder) sendAgain(claim spool.Claim) {
	r := f.resends[claim.File]
	if time.Now().Before(r.next) {
		return
	}
	f.resends[claim.File] = resend{r.count + 1, time.Now().Add(min(time.Second<<min(r.count, 10), longestPause))}
	f.Spool.MarkMissing(claim)
}
