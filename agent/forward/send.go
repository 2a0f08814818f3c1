package forward

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// The bytes in flight grow and shrink to what the link carries in a second and
	// a few round trips, so that the heartbeats behind them still arrive in time.
	minWindow   = 16 << 10
	maxWindow   = 1 << 20
	maxInFlight = 64

	refusedTopic = "hub: refused"
	// refusalGrace covers a hub that is starting or stopping.
	refusalGrace = 3 * time.Second
)

// send publishes the spool's batches, oldest first, until ctx ends.
func (f *Forwarder) send(ctx context.Context, conn *nats.Conn) error {
	p := publisher{conn: conn, timeout: f.timeout, subject: jetstream.EventsPrefix + f.Name, inbox: conn.NewInbox() + ".", acks: make(chan *nats.Msg, 2*maxInFlight)}
	if _, err := conn.ChanSubscribe(p.inbox+"*", p.acks); err != nil {
		return fmt.Errorf("%w: %w", errLinkLost, err)
	}
	handshake := jetstream.HandshakeTime(conn)
	window, retry, lastGood := minWindow, firstRetry, time.Now()
	for ctx.Err() == nil {
		parcel, err := f.Spool.Unsent(window)
		if errors.Is(err, spool.ErrDamaged) {
			return err
		}
		if err == nil && len(parcel.Batches) == 0 {
			f.awaitBatches(ctx)
			lastGood = time.Now()
			continue
		}
		var stored int
		var slowest time.Duration
		if err == nil {
			messages := p.messages(parcel.Batches)
			if handshake > slowHandshake {
				messages = split(messages)
			}
			stored, slowest, err = p.publish(ctx, messages, window)
			f.Spool.MarkSent(parcel, stored)
		}
		window = resize(window, parcel, err == nil && slowest < time.Second+handshake)
		if err == nil {
			if f.Board.Clear(refusedTopic); parcel.Last && stored == len(parcel.Batches) {
				f.awaitBatches(ctx)
			}
			retry, lastGood = firstRetry, time.Now()
			continue
		}
		if time.Since(lastGood) > refusalGrace && ctx.Err() == nil {
			f.Board.Raise(refusedTopic, fmt.Sprintf(`the hub takes no events (%v), so they wait in the spool; see "viewtally status" and the hub's log`, err))
		}
		wait.For(ctx, retry)
		retry = min(2*retry, lastRetry)
	}
	return nil
}

// resize doubles a window that was filled and went quickly, and halves one that did not go quickly.
func resize(window int, parcel spool.Parcel, quick bool) int {
	if !quick {
		return max(window/2, minWindow)
	}
	size := 0
	for _, batch := range parcel.Batches {
		size += len(batch.Data)
	}
	return max(window, min(2*size, 2*window, maxWindow))
}

func (f *Forwarder) awaitBatches(ctx context.Context) {
	if f.awaited.Load() && f.Spool.Usage().Backlog == 0 {
		select {
		case f.drained <- struct{}{}:
		default:
		}
	}
	select {
	case <-f.Spool.Arrived():
	case <-ctx.Done():
	}
}

// A publisher keeps several messages in flight on one connection.
type publisher struct {
	conn           *nats.Conn
	timeout        time.Duration
	subject, inbox string
	acks           chan *nats.Msg
	published      int // numbers the replies, so that a late one is not mistaken

	joiner spool.Joiner
}

// A message carries one or more of the spool's batches.
type message struct {
	data    []byte
	batches int
}

// messages joins runs of small batches, such as a quiet site spools during an outage.
func (p *publisher) messages(batches []spool.Batch) (messages []message) {
	for len(batches) > 0 && len(messages) < maxInFlight {
		joined, n := p.joiner.Join(batches)
		messages, batches = append(messages, message{data: joined.Data, batches: n}), batches[n:]
	}
	return messages
}

// publish keeps about window bytes in flight. It returns how many batches, from
// the first on, the stream has stored, and the longest wait for an acknowledgement.
func (p *publisher) publish(ctx context.Context, messages []message, window int) (stored int, slowest time.Duration, err error) {
	first := p.published
	acked := make([]bool, len(messages))
	var sentAt []time.Time
	inFlight := 0
	for err == nil && slices.Contains(acked, false) {
		if next := len(sentAt); next < len(messages) && inFlight < window {
			sentAt = append(sentAt, time.Now())
			err = p.conn.PublishRequest(p.subject, p.inbox+strconv.Itoa(p.published), messages[next].data)
			p.published++
			inFlight += len(messages[next].data)
			continue
		}
		select {
		case reply := <-p.acks:
			number, _ := strconv.Atoi(strings.TrimPrefix(reply.Subject, p.inbox))
			if i := number - first; i >= 0 && i < len(sentAt) {
				err = checkAck(reply.Data)
				acked[i] = err == nil
				inFlight -= len(messages[i].data)
				slowest = max(slowest, time.Since(sentAt[i]))
			}
		case <-time.After(p.timeout):
			err = nats.ErrTimeout
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	for i := 0; i < len(acked) && acked[i]; i++ {
		stored += messages[i].batches
	}
	return stored, slowest, err
}

func checkAck(reply []byte) error {
	var ack struct {
		Sequence uint64 `json:"seq"`
		Error    *struct {
			Description string `json:"description"`
		} `json:"error"`
	}
	switch err := json.Unmarshal(reply, &ack); {
	case ack.Error != nil:
		return errors.New(ack.Error.Description)
	case err != nil || ack.Sequence == 0:
		return errors.New("no stream answers")
	}
	return nil
}
