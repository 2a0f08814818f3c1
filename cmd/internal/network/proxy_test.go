package network

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/viewtally/viewtally/internal/testkit"
)

// tinyproxy runs a proxy that wants the password "secret", and tunnels to one port only.
func (s *site) tinyproxy(allowed string) (address string) {
	address = testkit.FreeAddress(s.tb)
	_, port, _ := net.SplitHostPort(address)
	_, allowedPort, _ := net.SplitHostPort(allowed)
	config := fmt.Sprintf("Listen 127.0.0.1\nPort %s\nTimeout 600\nBasicAuth edge secret\nConnectPort %s\n", port, allowedPort)
	proxy := s.start("tinyproxy", nil, testkit.Need(s.tb, "tinyproxy"), "-d", "-c", s.write("tinyproxy.conf", config))
	awaitListener(s.tb, proxy, address)
	return address
}

func TestDeliveryThroughAProxyAndNginx(t *testing.T) {
	t.Parallel()
	s, front, behind := newSite(t, 20_000), testkit.FreeAddress(t), testkit.FreeAddress(t)
	trust, url := s.certify(nearby, "127.0.0.1"), "wss://"+viaNearby(front)+"/viewtally"
	s.nginx(front, behind)
	s.hub("--websocket", "ws://"+behind, "--advertise", "wss://"+front+"/viewtally")
	proxy, dead := s.tinyproxy(front), "HTTPS_PROXY="+testkit.FreeAddress(t)
	s.wantTruth(s.agent([]string{trust, "HTTPS_PROXY=http://edge:secret@" + proxy}, "--hub", url), time.Minute)

	s.wantAnswer(url, trust, "https_proxy=edge:s%65cret@"+proxy)
	s.wantAnswer(url, trust, dead, "NO_PROXY=example.com,"+nearby)
	s.wantAnswer("wss://"+front+"/viewtally", trust, dead) // loopback never goes through a proxy
	s.wantFailure("check its address", url, trust, dead)
	s.wantFailure("answered 407", url, trust, "HTTPS_PROXY=http://"+proxy)
	s.wantFailure("a user and password that it takes", url, trust, "HTTPS_PROXY=http://edge:no-secret@"+proxy)
	s.wantFailure("answered 403", "wss://"+viaNearby(behind), trust, "HTTPS_PROXY=http://edge:secret@"+proxy)
	malformed := []string{"http://edge:secret#1@", "http://edge:secret%@", "http://edge:12/secret@", "ftp://edge:secret@"}
	for _, setting := range malformed {
		s.wantFailure("is not understood", url, trust, "HTTPS_PROXY="+setting+proxy)
	}
}

// tunnelTo takes any CONNECT to one address. It sends the server's greeting in one piece with its own answer.
func tunnelTo(address string, client net.Conn) {
	request, err := http.ReadRequest(bufio.NewReader(client))
	if err != nil || request.Method != http.MethodConnect {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	greeting, _ := bufio.NewReader(server).ReadString('\n')
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"+greeting)
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}

func TestNATSThroughAProxy(t *testing.T) {
	t.Parallel()
	s := newSite(t, 20_000)
	s.hub("--advertise", "hub.invalid")
	plain := serve(t, func(client net.Conn) { tunnelTo(s.Address, client) })
	// Only the proxy knows the way to the invite's host.
	s.wantTruth(s.agent([]string{"HTTPS_PROXY=" + plain}), time.Minute)

	trust := s.certify("127.0.0.1")
	pair, err := tls.LoadX509KeyPair(s.Path("site.pem"), s.Path("site.pem"))
	testkit.Must(t, err)
	secure := serve(t, func(client net.Conn) {
		tunnelTo(s.Address, tls.Server(client, &tls.Config{Certificates: []tls.Certificate{pair}}))
	})
	nowhere := "tls://" + viaNearby(testkit.FreeAddress(t))
	s.wantAnswer(nowhere, trust, "HTTPS_PROXY=https://"+secure)

	// A proxy that tunnels only HTTPS does not stand in the way of a hub that can be reached without it.
	webOnly := "HTTPS_PROXY=http://edge:secret@" + s.tinyproxy("127.0.0.1:443")
	s.wantAnswer("tls://"+viaNearby(s.Address), webOnly)
	s.wantFailure("use a wss:// address", nowhere, webOnly)
}
