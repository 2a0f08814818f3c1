package embedded

import (
	"net/netip"
	"testing"
)

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	machine := []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("10.0.0.5"), netip.MustParseAddr("198.51.100.7")}
	for _, tc := range []struct {
		listen, advertise string
		machine           []netip.Addr
		want              address
	}{
		{"127.0.0.1:4222", "", machine, address{"127.0.0.1:4222", "127.0.0.1", "4222", false}},
		{"[::1]:4222", "", machine, address{"[::1]:4222", "::1", "4222", false}},
		{"127.0.0.1:4222", "localhost:9", machine, address{"127.0.0.1:4222", "localhost", "9", false}},
		{"127.0.0.1:4222", "hub.example.com:443", machine, address{"127.0.0.1:4222", "hub.example.com", "443", true}},
		{"10.0.0.5:4222", "", machine, address{"10.0.0.5:4222", "10.0.0.5", "4222", true}},
		{"0.0.0.0:4222", "", machine, address{"127.0.0.1:4222", "198.51.100.7", "4222", true}},
		{"[::]:4222", "", machine[:2], address{"127.0.0.1:4222", "10.0.0.5", "4222", true}},
		{"0.0.0.0:4222", "", nil, address{"127.0.0.1:4222", "127.0.0.1", "4222", true}},
		{"0.0.0.0:4222", "localhost", machine, address{"127.0.0.1:4222", "localhost", "4222", true}},
		{"0.0.0.0:4222", "tls://hub.example.com", machine, address{"127.0.0.1:4222", "hub.example.com", "4222", true}},
		{"0.0.0.0:4222", "2001:db8::2", machine, address{"127.0.0.1:4222", "2001:db8::2", "4222", true}},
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
