package network

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// delayed returns an address from which bytes take half a round trip to another, and as long back.
func delayed(tb testing.TB, address string, roundTrip time.Duration) string {
	return serve(tb, func(client net.Conn) {
		time.Sleep(roundTrip) // TCP's own handshake
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		go copyLate(client, server, roundTrip/2)
		copyLate(server, client, roundTrip/2)
	})
}

func copyLate(to io.WriteCloser, from io.Reader, delay time.Duration) {
	defer to.Close()
	relay(to, from, delay, func() bool { return false })
}

// relay passes on each read after a delay, unless it is lost.
func relay(to io.Writer, from io.Reader, delay time.Duration, lost func() bool) {
	type packet struct {
		data []byte
		due  time.Time
	}
	travelling := make(chan packet, 4096)
	go func() {
		defer close(travelling)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if !lost() {
				travelling <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			}
		}
	}()
	for p := range travelling {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction notices the end
	}
}

// BenchmarkLossyLink is the long version, with a longer round trip and lost packets.
func TestDeliveryOverASlowLink(t *testing.T) {
	t.Parallel()
	s := newSite(t, 5000)
	s.hub("--advertise", "hub.invalid")
	address := "tls://" + delayed(t, s.Address, 1500*time.Millisecond)
	agent := s.agent(nil, "--hub", address)
	s.wantAnswer(address)
	s.wantTruth(agent, 2*time.Minute)
	if said := agent.Log(); strings.Contains(said, "WARN") {
		t.Errorf("the agent said: %s", said)
	}
}

func TestACommandHeedsAnInterruptWhileItConnects(t *testing.T) {
	t.Parallel()
	s := newSite(t, 10)
	s.hub()
	dialled := make(chan struct{}, 1)
	mute := serve(t, func(client net.Conn) {
		dialled <- struct{}{}
		_, _ = io.Copy(io.Discard, client)
	})
	command := s.Command(t.Context(), "top", "--hub", "wss://"+mute)
	var output bytes.Buffer
	command.Stderr = &output
	testkit.Must(t, command.Start())
	<-dialled
	testkit.Must(t, command.Process.Signal(syscall.SIGINT))
	if err := command.Wait(); err == nil || !strings.Contains(output.String(), "canceled") {
		t.Errorf("got %v: %s", err, &output)
	}
}

func TestAListOfServersIsTriedQuicklyAndThenPatiently(t *testing.T) {
	t.Parallel()
	s := newSite(t, 10)
	s.hub()
	invite, err := jetstream.ReadInvite(s.AdminInvite())
	testkit.Must(t, err)
	mute := serve(t, func(client net.Conn) { _, _ = io.Copy(io.Discard, client) })
	for name, servers := range map[string][]string{
		"past a server that hangs": {mute, s.Address},
		"to a server that is slow": {testkit.FreeAddress(t), delayed(t, s.Address, 1400*time.Millisecond)},
	} {
		// This is less than a lone server is given to speak.
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
		conn, err := invite.At(strings.Join(servers, ",")).ConnectContext(ctx, nats.DontRandomize())
		cancel()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		conn.Close()
	}
}
