package embedded

import (
	"net/netip"
	"testing"
)

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	machine := []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("10.0.0.5"), netip.MustParseAddr("198.51.100.7")}
	at := func(local, host, port string, secure bool) address {
		return address{local: local, host: host, port: port, secure: secure}
	}
	for _, tc := range []struct {
		listen, advertise string
		machine           []netip.Addr
		want              address
	}{
		{"127.0.0.1:4222", "", machine, at("127.0.0.1:4222", "127.0.0.1", "4222", false)},
		{"[::1]:4222", "", machine, at("[::1]:4222", "::1", "4222", false)},
		{"127.0.0.1:4222", "localhost:9", machine, at("127.0.0.1:4222", "localhost", "9", false)},
		{"127.0.0.1:4222", "hub.example.com:443", machine, at("127.0.0.1:4222", "hub.example.com", "443", true)},
		{"10.0.0.5:4222", "", machine, at("10.0.0.5:4222", "10.0.0.5", "4222", true)},
		{"0.0.0.0:4222", "", machine, at("127.0.0.1:4222", "198.51.100.7", "4222", true)},
		{"[::]:4222", "", machine[:2], at("127.0.0.1:4222", "10.0.0.5", "4222", true)},
		{"0.0.0.0:4222", "", nil, at("127.0.0.1:4222", "127.0.0.1", "4222", true)},
		{"0.0.0.0:4222", "localhost", machine, at("127.0.0.1:4222", "localhost", "4222", true)},
		{"0.0.0.0:4222", "tls://hub.example.com", machine, at("127.0.0.1:4222", "hub.example.com", "4222", true)},
		{"0.0.0.0:4222", "2001:db8::2", machine, at("127.0.0.1:4222", "2001:db8::2", "4222", true)},
	} {
		if got, err := addressOf(netip.MustParseAddrPort(tc.listen), tc.advertise, tc.machine); err != nil || got != tc.want {
			t.Errorf("--listen %s --advertise %q: got %+v, %v, want %+v", tc.listen, tc.advertise, got, err, tc.want)
		}
	}
}

func TestAnAddressNobodyCanDialIsRefused(t *testing.T) {
	for _, advertise := range []string{"0.0.0.0:4222", "[::]:4222", ":4222", "hub:0", "hub:70000", "hub:nats", "https://hub/x", "two words"} {
		if got, err := addressOf(netip.MustParseAddrPort("0.0.0.0:4222"), advertise, nil); err == nil {
			t.Errorf("--advertise %q gave %+v", advertise, got)
		}
	}
}

func TestWhichListenerInvitesName(t *testing.T) {
	const loopback, everywhere = "127.0.0.1:4222", "0.0.0.0:4222"
	machine := []netip.Addr{netip.MustParseAddr("198.51.100.7")}
	direct := &webSocket{listen: netip.MustParseAddrPort("0.0.0.0:443")}
	behind := &webSocket{listen: netip.MustParseAddrPort("127.0.0.1:8222"), plain: true}
	for _, tc := range []struct {
		listen       string
		ws           *webSocket
		advertise    string
		want         string // empty for a mistake
		reverseProxy bool
	}{
		{loopback, direct, "", "wss://198.51.100.7", false},
		{loopback, direct, "hub.example.com", "wss://hub.example.com", false},
		{loopback, direct, "hub.example.com:8443", "wss://hub.example.com:8443", false},
		{loopback, direct, "tls://hub.example.com", "tls://hub.example.com:4222", false},
		{everywhere, direct, "", "tls://198.51.100.7:4222", false},
		{everywhere, direct, " WSS://hub.example.com/ ", "wss://hub.example.com", false},
		{everywhere, direct, "wss://[2001:db8::2]", "wss://[2001:db8::2]", false},
		{everywhere, direct, "wss://www.example.com/viewtally", "wss://www.example.com/viewtally", true},
		{loopback, behind, "wss://www.example.com", "wss://www.example.com", true},
		{loopback, behind, "wss://localhost:8443/a%20b/", "wss://localhost:8443/a%20b/", true},
		{loopback, behind, "", "nats://127.0.0.1:4222", false},
		{loopback, nil, "wss://hub.example.com", "", false},
		{loopback, behind, "ws://www.example.com", "", false},
		{loopback, behind, "https://www.example.com", "", false},
		{loopback, behind, "wss://", "", false},
		{loopback, behind, "wss:///viewtally", "", false},
		{loopback, behind, "wss://0.0.0.0", "", false},
		{loopback, behind, "wss://www.example.com:0", "", false},
		{loopback, behind, "wss://me:secret@www.example.com", "", false},
		{loopback, behind, "wss://www.example.com/a,b", "", false},
		{loopback, behind, "wss://www.example.com/mqtt", "", false},
	} {
		_, got, err := addressesOf(netip.MustParseAddrPort(tc.listen), tc.ws, tc.advertise, machine)
		if (err != nil) != (tc.want == "") || err == nil && (got.url() != tc.want || got.reverseProxy != tc.reverseProxy) {
			t.Errorf("--listen %s --websocket %v --advertise %q: got %+v, %v, want %q", tc.listen, tc.ws, tc.advertise, got, err, tc.want)
		}
	}
}
