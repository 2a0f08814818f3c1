// Package freeport finds ports for servers that must know theirs before they listen.
//
// A port from the kernel may be handed out again as soon as it is closed. These
// come from below the kernel's range, and a process takes each only once.
package freeport

import (
	"math/rand/v2"
	"net"
	"net/netip"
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

// Loopback is On for 127.0.0.1, as text.
func Loopback() (string, error) {
	address, err := On(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	return address.String(), err
}
