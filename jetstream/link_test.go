package jetstream

import (
	"errors"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestASilentServerIsGivenUpAtThePaceOfItsLink(t *testing.T) {
	for _, tc := range []struct {
		name            string
		handshake, want time.Duration
	}{
		{"during the first handshake", 0, 45 * time.Second},
		{"on a quick link", 5 * time.Millisecond, 15 * time.Second},
		{"over a satellite", 12 * time.Second, 96 * time.Second},
		{"after a handshake that barely ended", time.Minute, 3 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			l := newLink(true)
			l.socket = watch(near, l)
			defer l.socket.Close()
			if tc.handshake > 0 {
				l.established(tc.handshake)
			}
			// Whatever arrives starts the wait afresh.
			const messages = 3
			go func() {
				for range messages {
					time.Sleep(tc.want - time.Second)
					_, _ = far.Write([]byte{0})
				}
			}()
			heard, last := 0, time.Now()
			_, err := l.socket.Read(make([]byte, 1))
			for ; err == nil; _, err = l.socket.Read(make([]byte, 1)) {
				heard, last = heard+1, time.Now()
			}
			if heard != messages || time.Since(last) != tc.want || !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("%s: got %v after %d messages and a silence of %v, want %v", tc.name, err, heard, time.Since(last), tc.want)
			}
		})
	}
}
