package embedded

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/viewtally/viewtally/jetstream"
)

// A webSocket is the server's second listener, for clients that can only get out over HTTPS.
type webSocket struct {
	listen netip.AddrPort
	// plain is set for a listener on loopback that leaves TLS to a web server in front.
	plain bool
}

// claimWebSocket checks the address of --websocket. It returns nil if there is none.
func claimWebSocket(given string) (*webSocket, error) {
	if given == "" {
		return nil, nil
	}
	scheme, hostPort := cutScheme(given)
	hostPort = strings.TrimSuffix(hostPort, "/")
	if scheme != "" && scheme != "ws" && scheme != "wss" || strings.Contains(hostPort, "/") {
		return nil, fmt.Errorf("--websocket %s is not an address to listen on; give one such as 0.0.0.0:443, "+
			"or ws://127.0.0.1:8222 behind a web server, and the public URL in --advertise", given)
	}
	listen, err := claim("--websocket", hostPort)
	if err != nil {
		return nil, err
	}
	if scheme == "ws" && !listen.Addr().IsLoopback() {
		return nil, fmt.Errorf("--websocket %s would take passwords from the network in the clear; "+
			"use wss://, or ws:// on 127.0.0.1", given)
	}
	return &webSocket{listen: listen, plain: scheme == "ws"}, nil
}

// cutScheme splits "WSS://host" into "wss" and "host". The scheme may be absent.
func cutScheme(address string) (scheme, rest string) {
	address = strings.TrimSpace(address)
	if scheme, rest, found := strings.Cut(address, "://"); found {
		return strings.ToLower(scheme), rest
	}
	return "", address
}

// addressesOf decides on the address of the NATS listener, and on the one in
// invites. That is the WebSocket's if --advertise says so, or if it is the only way in.
func addressesOf(listen netip.AddrPort, ws *webSocket, advertise string, ips []netip.Addr) (nats, public address, err error) {
	scheme, _ := cutScheme(advertise)
	onlyWayIn := ws != nil && !ws.plain && !ws.listen.Addr().IsLoopback() && listen.Addr().IsLoopback()
	switch {
	case scheme == "wss" && ws == nil:
		err = fmt.Errorf("--advertise %s needs a listener; add --websocket 0.0.0.0:443, "+
			"or --websocket ws://127.0.0.1:8222 behind a web server", advertise)
		return nats, public, err
	case scheme == "wss":
		public, err = ws.advertised(advertise)
	case scheme == "" && onlyWayIn:
		public, err = addressOf(ws.listen, advertise, ips)
		public.webSocket = true
	default:
		nats, err = addressOf(listen, advertise, ips)
		return nats, nats, err
	}
	if err == nil {
		nats, err = addressOf(listen, "", ips)
	}
	return nats, public, err
}

// advertised reads a wss:// URL, whose port is 443 unless it says otherwise.
func (ws *webSocket) advertised(advertise string) (address, error) {
	u, err := url.Parse(strings.TrimSpace(advertise))
	if err != nil || u.User != nil || u.RawQuery+u.Fragment != "" || strings.Contains(advertise, ",") {
		return address{}, errNotWebSocketURL
	}
	a, err := addressOf(netip.AddrPortFrom(ws.listen.Addr(), 443), u.Host, nil)
	if err != nil || u.Host == "" {
		return address{}, errNotWebSocketURL
	}
	a.secure, a.webSocket = true, true
	if u.Path != "/" {
		a.path = u.EscapedPath()
	}
	// NATS's listener gives these paths to other protocols.
	if strings.HasSuffix(a.path, "/mqtt") || strings.HasSuffix(a.path, "/leafnode") {
		return address{}, fmt.Errorf("--advertise %s: NATS keeps that path for another protocol; "+
			"choose one such as /viewtally", advertise)
	}
	a.reverseProxy = ws.plain || a.path != ""
	return a, nil
}

// It does not quote the URL, which may hold a password.
var errNotWebSocketURL = errors.New("--advertise is not a URL that clients can dial; give wss://HOST[:PORT][/PATH]")

// webSocketOptions has no users of its own, so its clients pass the same gate as any.
func (s *Server) webSocketOptions(ws *webSocket) server.WebsocketOpts {
	options := server.WebsocketOpts{
		Host: ws.listen.Addr().String(), Port: int(ws.listen.Port()), NoTLS: ws.plain,
		HandshakeTimeout: jetstream.HandshakeTimeout,
	}
	if ws.plain {
		return options
	}
	options.TLSConfig = s.TLS()
	certificate := options.TLSConfig.GetCertificate
	options.TLSConfig.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		// NATS opens this listener at its start, before the hub has read its authority.
		if !s.gate.await() {
			return nil, errors.New("the hub is stopping")
		}
		return certificate(hello)
	}
	return options
}
