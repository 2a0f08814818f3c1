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

	// How many extents a heartbeat should ask about, on a quick link and on a slow one.
	quickPage, slowPage = 512, 32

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
	f.nextClaims = time.Time{}
	for hurry := finishPoll; ; {
		f.awaited.Store(true)
		backlog := f.Spool.Usage().Backlog
		if backlog == 0 {
			f.awaited.Store(false)
		}
		q := f.prepare(conn)
		receipt, failure := f.ask(ctx, conn, q)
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
			held, err := f.hear(q, receipt)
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
		} else if f.auditor.hasQuestions() {
			pause = beatSpacing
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

// An inquiry is all that one round of heartbeats asks.
type inquiry struct {
	audit    *jetstream.Audit // nil in an import
	claims   []spool.Claim
	deferred bool // whether the claims wait for a later round
	page     int  // how many extents the link should carry in a heartbeat's interval
}

func (f *Forwarder) prepare(conn *nats.Conn) inquiry {
	q := inquiry{page: quickPage}
	if jetstream.HandshakeTime(conn) > slowHandshake {
		q.page = slowPage
	}
	if f.Report != nil {
		q.audit = f.auditor.questions(q.page)
		q.deferred = time.Now().Before(f.nextClaims)
	}
	if q.deferred {
		q.audit.Complete = nil
	} else {
		q.claims = f.Spool.Claims()
	}
	return q
}

// ask sends as many heartbeats as the claims need. It returns the last receipt,
// with the fate of each extent of the claims, in order.
func (f *Forwarder) ask(ctx context.Context, conn *nats.Conn, q inquiry) (jetstream.Receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	var extents []event.Extent
	for _, claim := range q.claims {
		extents = append(extents, claim.Extents...)
	}
	var fates []jetstream.Fate
	for {
		heartbeat := jetstream.Heartbeat{Sent: extents[:min(len(extents), jetstream.MaxExtents)]}
		extents = extents[len(heartbeat.Sent):]
		if q.audit != nil {
			heartbeat.Report = f.Report()
			heartbeat.Report.HandshakeSeconds = jetstream.HandshakeTime(conn).Seconds()
			// The audit goes with the last part, and speaks for the others.
			heartbeat.Audit = new(jetstream.Audit)
			if len(extents) == 0 {
				heartbeat.Audit.Deliveries = q.audit.Deliveries
			}
			if len(extents) == 0 && allAre(fates, jetstream.Sealed, jetstream.Received) {
				heartbeat.Audit.Complete = q.audit.Complete
			}
		}
		receipt, err := f.request(ctx, conn, heartbeat)
		fates = append(fates, receipt.Fates...)
		if err != nil || len(extents) == 0 {
			receipt.Fates = fates
			return receipt, err
		}
	}
}

func (f *Forwarder) request(ctx context.Context, conn *nats.Conn, heartbeat jetstream.Heartbeat) (jetstream.Receipt, error) {
	var receipt jetstream.Receipt
	body, err := json.Marshal(heartbeat)
	if err != nil {
		return receipt, err
	}
	reply, err := conn.RequestWithContext(ctx, jetstream.HeartbeatPrefix+f.Name, body)
	if err != nil {
		return receipt, err
	}
	if err := json.Unmarshal(reply.Data, &receipt); err != nil || len(receipt.Fates) != len(heartbeat.Sent) {
		return receipt, fmt.Errorf("a heartbeat got the reply %.100q", reply.Data)
	}
	return receipt, nil
}

// hear acts on a receipt, and reports whether the hub holds all that was claimed.
func (f *Forwarder) hear(q inquiry, receipt jetstream.Receipt) (held bool, err error) {
	if q.audit != nil && f.auditor.hear(q.audit, receipt) {
		f.nextClaims = time.Time{}
	}
	if q.deferred {
		return false, nil
	}
	held, err = f.settle(q.claims, receipt.Fates)
	if held {
		// Thousands of logs need not be asked about in every heartbeat until they are sealed.
		f.nextClaims = time.Now().Add(time.Duration(len(receipt.Fates)/q.page) * jetstream.HeartbeatInterval)
	}
	return held, err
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
	f.auditor.awaitBacklog()
}
