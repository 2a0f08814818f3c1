package forward

import (
	"maps"
	"slices"

	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// keptEpochs is more than there are hubs that answer in turns.
	keptEpochs     = 16
	rereadingTopic = "hub: rereading"
)

// A Rereader is the input that can give some sources' events a second time.
type Rereader interface {
	// ReadAgain starts on those of the sources that it still has.
	ReadAgain(sources []event.Source)
	// Rereading reports whether any of their events has yet to reach the spool.
	Rereading() bool
}

// An auditor makes sure that the hub still has what the spool has let go of. It
// asks about all of that whenever the hub has a new epoch, has what is lacking
// read again, and then tells the hub what could not be supplied.
type auditor struct {
	spool *spool.Spool
	logs  Rereader // nil if there are none
	board *notice.Board

	epochs []string // those that have been audited or are being, latest last
	// Both map a source to whether it has been read again in the present epochs.
	due       map[event.Source]bool // to be asked about
	rereading map[event.Source]bool
	reread    bool // whether the logs have given all of those
	stalled   bool // whether the hub had yet to read its stream when it was last asked
	// sentBy is the spool's count of sent events at which the hub has been sent all that it was found to lack.
	sentBy int64
}

func newAuditor(s *spool.Spool, logs Rereader, board *notice.Board) *auditor {
	a := &auditor{spool: s, logs: logs, board: board, due: map[event.Source]bool{}, rereading: map[event.Source]bool{}}
	a.awaitBacklog()
	return a
}

// awaitBacklog holds back every verdict until what is in the spool now has been sent.
func (a *auditor) awaitBacklog() {
	usage := a.spool.Usage()
	a.sentBy = usage.Sent + usage.Backlog
}

// questions returns a heartbeat's part, with at most so many deliveries. The
// spool's claims must be taken after it, for Complete to cover them.
func (a *auditor) questions(most int) *jetstream.Audit {
	a.ask(a.spool.TakeUnconfirmed())
	if len(a.rereading) > 0 && !a.reread && (a.logs == nil || !a.logs.Rereading()) {
		a.reread = true
		a.awaitBacklog()
	}
	sent := a.spool.Usage().Sent >= a.sentBy
	if a.reread && sent {
		maps.Copy(a.due, a.rereading)
		a.rereading, a.reread = map[event.Source]bool{}, false
		a.board.Clear(rereadingTopic)
	}

	audit := new(jetstream.Audit)
	if len(a.epochs) == 0 {
		return audit // the hub may be too old to answer
	}
	for source, reread := range a.due {
		if len(audit.Deliveries) == most {
			return audit
		}
		d, known := a.spool.Delivery(source)
		if !known {
			delete(a.due, source)
			continue
		}
		if reread {
			d.Lacking = d.Count // whatever the hub still lacks
		}
		audit.Deliveries = append(audit.Deliveries, d)
	}
	if sent && len(a.rereading) == 0 {
		audit.Complete = a.epochs
	}
	return audit
}

func (a *auditor) ask(sources []event.Source) {
	for _, source := range sources {
		_, isDue := a.due[source]
		_, isRereading := a.rereading[source]
		if !isDue && !isRereading {
			a.due[source] = false
		}
	}
}

// hear takes the hub's answers to some questions, and reports whether the hub has a new epoch.
func (a *auditor) hear(asked *jetstream.Audit, receipt jetstream.Receipt) (isNew bool) {
	a.stalled = false
	if receipt.Epoch != "" && !slices.Contains(a.epochs, receipt.Epoch) {
		a.beginEpoch(receipt.Epoch)
		return true
	}
	if len(receipt.Counts) != len(asked.Deliveries) {
		a.stalled = true
		return false
	}
	var short []event.Source
	for i, d := range asked.Deliveries {
		delete(a.due, d.Source)
		count := receipt.Counts[i]
		if lacking := d.Shortfall(count); lacking <= d.Lacking {
			a.spool.Confirm(d, count.Sealed, lacking)
		} else {
			short = append(short, d.Source)
		}
	}
	if len(short) > 0 {
		a.readAgain(short)
	}
	return false
}

func (a *auditor) beginEpoch(epoch string) {
	a.epochs = append(a.epochs[max(len(a.epochs)-keptEpochs+1, 0):], epoch)
	// What has been read again may have been lost again.
	for source := range a.rereading {
		a.rereading[source] = false
	}
	clear(a.due)
	a.ask(a.spool.DeliveredSources())
}

func (a *auditor) readAgain(sources []event.Source) {
	for _, source := range sources {
		a.rereading[source] = true
	}
	a.reread = false
	if a.logs != nil {
		a.logs.ReadAgain(sources)
		a.board.Raise(rereadingTopic, "the hub has lost events, as after a restore, so their logs are being read again")
	}
}

// hasQuestions reports whether the next heartbeat should not wait.
func (a *auditor) hasQuestions() bool { return len(a.epochs) > 0 && len(a.due) > 0 && !a.stalled }
