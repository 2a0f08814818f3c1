// Package freeport finds ports for servers that must know theirs before they listen.
//
// A port from the kernel may be handed out again as soon as it is closed. These
// come from below the kernel's range, and a process takes each only once.
package freeport

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

const (
	lowest, count = 10_000, 22_000
	tries         = 100
)

var (
	start = rand.Uint32N(count)
	taken atomic.Uint32
)

// On returns an address with a port that nothing listens on.
func On(host netip.Addr) (address netip.AddrPort, err error) {
	for range tries {
		address = netip.AddrPortFrom(host, uint16(lowest+(start+taken.Add(1))%count))
		var listener net.Listener
		if listener, err = net.Listen("tcp", address.String()); err == nil {
			return address, listener.Close()
		}
	}
	return address, err
}

// Loopback is On for 127.0.0.1, as text. While this process lives, Loopback gives
// the port to no other, so a server may start late or restart.
func Loopback() (string, error) {
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	for range tries {
		address, err := On(loopback)
		if err != nil {
			return "", err
		}
		if reserve(address) {
			return address.String(), nil
		}
	}
	return "", errors.New("other processes have reserved every port that was tried")
}

// reservations keeps the sockets from being collected, which would close them.
var reservations struct {
	sync.Mutex
	sockets []*net.UDPConn
}

// reserve holds the UDP port of the same number, which leaves the TCP port free for the server.
func reserve(address netip.AddrPort) bool {
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return false
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.sockets = append(reservations.sockets, socket)
	return true
}
