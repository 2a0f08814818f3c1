package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
)

// askBare times n requests with no client library, as Redis is timed: one write
// to a socket, and reads until the reply is whole.
func (b *bench) askBare(n int, subject string) (samples, error) {
	conn, err := net.Dial("tcp", b.Address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	invite, replies := b.client.Invite(), bufio.NewReaderSize(conn, 64<<10)
	if _, err := fmt.Fprintf(conn, "CONNECT {\"verbose\":false,\"user\":%q,\"pass\":%q}\r\nSUB _INBOX.bare 1\r\n", invite.User, invite.Password); err != nil {
		return nil, err
	}
	return measure(n, func(int) error {
		_, err := io.WriteString(conn, "PUB "+subject+" _INBOX.bare 0\r\n\r\n")
		for err == nil {
			var line string
			line, err = replies.ReadString('\n')
			switch fields := strings.Fields(line); {
			case strings.HasPrefix(line, "MSG "):
				return skipRanking(replies, fields[len(fields)-1])
			case strings.HasPrefix(line, "PING"):
				_, err = io.WriteString(conn, "PONG\r\n")
			case strings.HasPrefix(line, "-ERR"):
				err = fmt.Errorf("NATS said %q", line)
			}
		}
		return err
	})
}

// skipRanking reads past a message's body, which must not be a refusal.
func skipRanking(replies *bufio.Reader, length string) error {
	size, err := strconv.Atoi(length)
	if err != nil {
		return err
	}
	if start, _ := replies.Peek(min(size, 100)); !strings.Contains(string(start), `"exact":`) {
		return fmt.Errorf("the reply is no ranking: %q", start)
	}
	_, err = replies.Discard(size + len("\r\n"))
	return err
}
