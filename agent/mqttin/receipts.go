package mqttin

import (
	"encoding/binary"
	"hash/crc32"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

const (
	receiptSize = 6
	// keptReceipts covers a broker that has up to this many messages in flight.
	keptReceipts = 256
)

// receipts lists the last messages stored that took their time from the clock.
// A crash or a broken link between the commit and the acknowledgement makes the
// broker send them again, and the hub could not tell those for repeats.
type receipts []byte

type receipt [receiptSize]byte

func receiptOf(m mqtt.Message) (r receipt) {
	binary.BigEndian.PutUint16(r[:], m.MessageID())
	binary.BigEndian.PutUint32(r[2:], crc32.Update(crc32.ChecksumIEEE([]byte(m.Topic())), crc32.IEEETable, m.Payload()))
	return r
}

func (rs receipts) has(r receipt) bool {
	for ; len(rs) >= receiptSize; rs = rs[receiptSize:] {
		if receipt(rs) == r {
			return true
		}
	}
	return false
}

// with leaves the bytes of rs as they are.
func (rs receipts) with(r receipt) receipts {
	rs = append(rs, r[:]...)
	return rs[max(len(rs)-keptReceipts*receiptSize, 0):]
}
