package mqttin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/viewtally/viewtally/agent/telemetry"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/internal/wait"
)

const (
	maxPayload = 1 << 20
	// One commit takes the messages that wait, up to these.
	mostMessages = 256
	mostReadings = 1 << 14

	markKey = "mqtt"
)

// take stores and acknowledges messages until ctx ends.
func (s *Subscriber) take(ctx context.Context, inbox <-chan mqtt.Message) {
	for waiting := s.skipRepeats(ctx, inbox); ctx.Err() == nil; {
		if len(waiting) == 0 {
			select {
			case m := <-inbox:
				waiting = append(waiting, m)
			case <-ctx.Done():
				return
			}
		}
		for len(inbox) > 0 && len(waiting) < mostMessages {
			waiting = append(waiting, <-inbox)
		}
		g := group{receipts: s.receipts}
		for ; len(waiting) > 0 && len(g.Readings) < mostReadings; waiting = waiting[1:] {
			s.gather(&g, waiting[0])
		}
		s.commit(ctx, &g)
	}
}

// A group is the messages that share a commit.
type group struct {
	telemetry.List
	messages []mqtt.Message
	receipts receipts
}

func (s *Subscriber) gather(g *group, m mqtt.Message) {
	g.messages, g.receipts = append(g.messages, m), g.receipts.with(m)
	list, err := s.read(m)
	if err != nil {
		s.Board.RaiseFor(time.Hour, "mqtt: refused", text.Printable(fmt.Sprintf("refused %s as malformed; the last, on %.100q: %v",
			text.Plural(s.Refused.Add(1), "MQTT message"), m.Topic(), err)))
		return
	}
	g.Readings = append(g.Readings, list.Readings...)
}

func (s *Subscriber) read(m mqtt.Message) (*telemetry.List, error) {
	if len(m.Payload()) > maxPayload {
		return nil, errors.New("it is over 1 MiB; send it in parts")
	}
	// Firmware written in C often sends a string with its terminator.
	payload := bytes.Trim(m.Payload(), "\uFEFF\x00")
	for _, p := range s.patterns {
		if origin, ok := p.match(m.Topic(), payload); ok {
			// The broker hands out a retained message again at every subscription, however old it is.
			origin.Old = m.Retained()
			return s.Reader.Read(payload, origin)
		}
	}
	// The session still has a subscription from an earlier run.
	s.Reader.Skipped.Add(1)
	return new(telemetry.List), nil
}

// commit waits for the spool to have room. Until then the broker holds the rest.
func (s *Subscriber) commit(ctx context.Context, g *group) {
	// The spool itself warns of why it cannot be written.
	for len(g.Readings) > 0 && s.Store.StoreMarked(len(g.Readings), g.Fill, markKey, g.receipts) != nil {
		if !wait.For(ctx, time.Second) {
			return
		}
	}
	s.receipts = g.receipts
	s.acknowledge(g.messages)
}

func (s *Subscriber) acknowledge(messages []mqtt.Message) {
	for _, m := range messages {
		m.Ack()
	}
	s.Messages.Add(int64(len(messages)))
}
