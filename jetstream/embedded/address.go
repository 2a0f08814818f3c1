package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/jetstream"
)

var hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// An address says how clients reach a server.
type address struct {
	local      string // host:port, from this machine
	host, port string // from anywhere
	secure     bool
}

// addressOf decides on the address in invites, and whether it takes TLS. The
// machine's addresses matter only to a server that listens on all of them.
func addressOf(listen netip.AddrPort, advertise string, machine []netip.Addr) (address, error) {
	ip := listen.Addr()
	a := address{local: listen.String(), host: ip.String(), port: strconv.Itoa(int(listen.Port())), secure: !ip.IsLoopback()}
	if ip.IsUnspecified() {
		a.local, a.host = net.JoinHostPort("127.0.0.1", a.port), "127.0.0.1"
		if len(machine) > 0 {
			a.host = slices.MinFunc(machine, func(a, b netip.Addr) int { return obscurity(a) - obscurity(b) }).String()
		}
	}
	if advertise == "" {
		return a, nil
	}
	given := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(advertise), "tls://"), "nats://")
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		host, port = strings.Trim(given, "[]"), a.port
	}
	named, notIP := netip.ParseAddr(host)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || named.IsUnspecified() || notIP != nil && !hostName.MatchString(host) {
		return a, fmt.Errorf("--advertise %s is not an address that clients can dial; give HOST:PORT, such as hub.example.com:4222", advertise)
	}
	a.host, a.port, a.secure = host, port, a.secure || !jetstream.IsLoopback(host)
	return a, nil
}

// obscurity ranks IPv4 before IPv6, and public addresses before private ones.
func obscurity(ip netip.Addr) (rank int) {
	if ip.Is6() {
		rank += 2
	}
	if ip.IsPrivate() {
		rank++
	}
	return rank
}

// machineAddresses returns those that another machine might dial.
func machineAddresses() (ips []netip.Addr) {
	all, _ := net.InterfaceAddrs() // without them, --advertise is the only way
	for _, one := range all {
		if prefix, err := netip.ParsePrefix(one.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			ips = append(ips, prefix.Addr())
		}
	}
	return ips
}

// hosts returns every name under which a stock client might look for the server.
func (a address) hosts() []string {
	hosts := []string{a.host, "localhost", "127.0.0.1", "::1"}
	if local, _, err := net.SplitHostPort(a.local); err == nil {
		hosts = append(hosts, local)
	}
	if name, _ := os.Hostname(); hostName.MatchString(name) {
		hosts = append(hosts, name)
	}
	for _, ip := range machineAddresses() {
		hosts = append(hosts, ip.String())
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// claim checks an address and settles its port, so that a mistake shows before any data is read.
func claim(listen string) (netip.AddrPort, error) {
	wanted, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("--listen %s: %w; give HOST:PORT, such as 127.0.0.1:4222", listen, err)
	}
	ip := cmp.Or(wanted.AddrPort().Addr().Unmap(), netip.IPv4Unspecified())
	if wanted.Port == 0 {
		return freeport.On(ip)
	}
	listener, err := net.ListenTCP("tcp", wanted)
	if errors.Is(err, syscall.EADDRINUSE) {
		return netip.AddrPort{}, fmt.Errorf("%s is in use; stop the program that has it, or choose another port with --listen", listen)
	}
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return netip.AddrPortFrom(ip, wanted.AddrPort().Port()), listener.Close()
}
