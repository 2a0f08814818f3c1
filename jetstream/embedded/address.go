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

	webSocket    bool
	path         string // of a WebSocket
	reverseProxy bool   // whether a web server answers there, with its own certificate
}

// url returns the address as it goes into an invite.
func (a address) url() string {
	hostPort := net.JoinHostPort(a.host, a.port)
	switch {
	case a.webSocket:
		return "wss://" + strings.TrimSuffix(hostPort, ":443") + a.path
	case a.secure:
		return "tls://" + hostPort
	}
	return "nats://" + hostPort
}

// fromHere returns the address of a NATS listener for this machine, which may not reach the advertised one.
func (a address) fromHere() address {
	a.host, a.port, _ = net.SplitHostPort(a.local) // it was joined here
	return a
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
		return a, fmt.Errorf("--advertise %s is not an address that clients can dial; "+
			"give HOST:PORT, such as hub.example.com:4222, or a wss:// URL", advertise)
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
func (a address) hosts(advertised string) []string {
	hosts := []string{advertised, a.host, "localhost", "127.0.0.1", "::1"}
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

// overlap reports whether two listeners could not share a port.
func overlap(a, b netip.Addr) bool { return a == b || a.IsUnspecified() || b.IsUnspecified() }

// claim checks a flag's address and settles its port, so that a mistake shows before any data is read.
func claim(flag, listen string) (netip.AddrPort, error) {
	wanted, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("%s %s: %w; give HOST:PORT, such as 127.0.0.1:4222", flag, listen, err)
	}
	ip := cmp.Or(wanted.AddrPort().Addr().Unmap(), netip.IPv4Unspecified())
	if wanted.Port == 0 {
		return freeport.On(ip)
	}
	listener, err := net.ListenTCP("tcp", wanted)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return netip.AddrPort{}, fmt.Errorf("%s is in use; stop the program that has it, or choose another port with %s", listen, flag)
	case errors.Is(err, syscall.EACCES):
		return netip.AddrPort{}, fmt.Errorf("%w; a port below 1024 needs CAP_NET_BIND_SERVICE, which the packaged service has; "+
			"run that, or choose another port with %s", err, flag)
	case err != nil:
		return netip.AddrPort{}, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return netip.AddrPortFrom(ip, wanted.AddrPort().Port()), listener.Close()
}
