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
)

const (
	maxPayload = 1 << 20
	// One commit takes the messages that wait, up to these.
	mostMessages = keptReceipts / 2
	mostReadings = 1 << 14

	markKey = "mqtt"
)

// take stores and acknowledges messages until ctx ends.
func (s *Subscriber) take(ctx context.Context, inbox <-chan mqtt.Message) {
	for ctx.Err() == nil {
		select {
		case first := <-inbox:
			g := group{receipts: s.receipts}
			for s.gather(&g, first); len(inbox) > 0 && len(g.messages) < mostMessages && len(g.Readings) < mostReadings; {
				s.gather(&g, <-inbox)
			}
			s.commit(ctx, &g)
		case <-ctx.Done():
		}
	}
}

// A group is the messages that share a commit.
type group struct {
	telemetry.List
	messages []mqtt.Message
	receipts receipts
}

func (s *Subscriber) gather(g *group, m mqtt.Message) {
	g.messages = append(g.messages, m)
	if m.Duplicate() && s.receipts.has(receiptOf(m)) {
		return
	}
	list, err := s.read(m)
	if err != nil {
		s.Board.RaiseFor(time.Hour, "mqtt: refused", text.Printable(fmt.Sprintf("refused %s as malformed; the last, on %.100q: %v",
			text.Plural(s.Refused.Add(1), "MQTT message"), m.Topic(), err)))
		return
	}
	g.Readings = append(g.Readings, list.Readings...)
	if list.Clocked && m.Qos() > 0 {
		g.receipts = g.receipts.with(receiptOf(m))
	}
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
		if !sleep(ctx, time.Second) {
			return
		}
	}
	s.receipts = g.receipts
	for _, m := range g.messages {
		m.Ack()
	}
	s.Messages.Add(int64(len(g.messages)))
}
