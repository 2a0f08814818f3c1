package hub_test

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// publishRaw stores a message with headers that the client library would not write.
func publishRaw(t *testing.T, invite jetstream.Invite, headers string, data []byte) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(invite.URL, "nats://"))
	testkit.Must(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT {\"user\":%q,\"pass\":%q,\"headers\":true}\r\nSUB _INBOX.ack 1\r\n", invite.User, invite.Password)
	fmt.Fprintf(conn, "HPUB %sedge _INBOX.ack %d %d\r\n%s%s\r\n", jetstream.EventsPrefix, len(headers), len(headers)+len(data), headers, data)
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if strings.Contains(lines.Text(), `"seq":`) {
			return
		}
	}
	t.Fatal("the message was not stored")
}

// The server stores any bytes as headers, and the client library refuses to fetch such a message.
func TestMalformedHeadersStopNothing(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	for i, headers := range []string{"HTTP/1.1\r\na: b\r\n\r\n", "NATS/1.0\r\nno colon\r\n\r\n"} {
		publishRaw(t, h.Invite(), headers, encodedMessages(2*i+1, 1, 0))
		awaitReceived(t, h, int64(2*i+1))
		h.Stop()
		h.Resume()
		h.Publish("edge", encodedMessages(2*i+2, 1, 0))
		awaitReceived(t, h, int64(2*i+2))
	}
}
