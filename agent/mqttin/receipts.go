package mqttin

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

// A crash or a broken link between a commit and its acknowledgements makes the
// broker send stored messages again. If they took their time from the clock, the
// hub could not tell them for repeats. But they come first, in their old order
// and marked as duplicates, so it is enough to recognise the last one stored.

const (
	receiptSize  = 6
	keptReceipts = 16

	// Past these, messages that may be repeats are stored, since that loses nothing.
	mostHeld  = 16 << 20 // bytes
	heldQuiet = 2 * time.Second
)

// receipts stand for the last few of some messages, by packet id and content.
type receipts []byte

// with leaves the bytes of r as they are.
func (r receipts) with(m mqtt.Message) receipts {
	if m.Qos() == 0 {
		return r
	}
	r = binary.BigEndian.AppendUint16(r, m.MessageID())
	r = binary.BigEndian.AppendUint32(r, crc32.Update(crc32.ChecksumIEEE([]byte(m.Topic())), crc32.IEEETable, m.Payload()))
	return r[max(len(r)-keptReceipts*receiptSize, 0):]
}

// skipRepeats reads a connection's first messages. It acknowledges those that
// are in the spool already, and returns the others.
func (s *Subscriber) skipRepeats(ctx context.Context, inbox <-chan mqtt.Message) (held []mqtt.Message) {
	var seen receipts
	var quiet <-chan time.Time
	for size := int64(0); len(s.receipts) > 0 && size < mostHeld; quiet = time.After(heldQuiet) {
		select {
		case m := <-inbox:
			if held = append(held, m); !m.Duplicate() {
				return held
			}
			seen, size = seen.with(m), size+sizeOf(m)
			if len(seen) > 0 && bytes.HasSuffix(s.receipts, seen) {
				s.acknowledge(held)
				return nil
			}
		case <-quiet:
			return held
		case <-ctx.Done():
			return nil
		}
	}
	return held
}
