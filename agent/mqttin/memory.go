package mqttin

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"net"
	"net/url"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"golang.org/x/sync/semaphore"
)

// MQTT allows a message of 256 MiB, and the client holds two copies of it. Its
// own limit drops the connection, after which the broker sends the same message
// again, for ever. So a long one is cut on its way in, and refused like any other.

const (
	// maxPacket leaves a payload over maxPayload after the longest topic and a packet id.
	maxPacket = maxPayload + 1<<16 + 4
	// mostWaiting bounds the bytes of messages not yet acknowledged. Brokers
	// limit only their number, and for QoS 0 not even that.
	mostWaiting = mostHeld + 2*maxPacket
)

func dial(broker *url.URL, options mqtt.ClientOptions) (conn net.Conn, err error) {
	switch {
	case broker.Scheme == "ws" || broker.Scheme == "wss":
		conn, err = mqtt.NewWebsocket(broker.String(), options.TLSConfig, options.ConnectTimeout, options.HTTPHeaders, options.WebsocketOptions)
	case isSecure(broker):
		conn, err = tls.DialWithDialer(options.Dialer, "tcp", broker.Host, options.TLSConfig)
	default:
		conn, err = options.Dialer.Dial("tcp", broker.Host)
	}
	if err != nil {
		return nil, err
	}
	return &cutter{Conn: conn, from: bufio.NewReader(conn)}, nil
}

// A cutter is a connection on which no packet arrives longer than maxPacket.
type cutter struct {
	net.Conn
	from *bufio.Reader

	// What is left of the present packet, in this order.
	header     []byte
	pass, drop int
}

func (c *cutter) Read(p []byte) (n int, err error) {
	if len(c.header) == 0 && c.pass == 0 {
		if err := c.nextPacket(); err != nil {
			return 0, err
		}
	}
	if len(c.header) > 0 {
		n = copy(p, c.header)
		c.header = c.header[n:]
		return n, nil
	}
	n, err = c.from.Read(p[:min(len(p), c.pass)])
	c.pass -= n
	return n, err
}

func (c *cutter) nextPacket() error {
	if _, err := c.from.Discard(c.drop); err != nil {
		return err
	}
	kind, err := c.from.ReadByte()
	if err != nil {
		return err
	}
	length, err := binary.ReadUvarint(c.from)
	kept := min(length, maxPacket)
	c.header, c.pass, c.drop = binary.AppendUvarint([]byte{kind}, kept), int(kept), int(length-kept)
	return err
}

// A lodger is a message that takes up room until it is acknowledged.
type lodger struct {
	mqtt.Message
	room *semaphore.Weighted
}

func (l lodger) Ack() {
	l.Message.Ack()
	l.room.Release(sizeOf(l))
}

func sizeOf(m mqtt.Message) int64 { return int64(len(m.Topic()) + len(m.Payload())) }
