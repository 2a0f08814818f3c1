package jetstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/proxy"
)

// longestProxyReply bounds the headers of a proxy's answer to CONNECT.
const longestProxyReply = 64 << 10

// proxyPorts are the kinds of proxy, each with its usual port.
var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// errProxy marks a failure on the way to a server, and not at it.
var errProxy = errors.New("the proxy in HTTPS_PROXY")

func proxySetting() string { return cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")) }

// proxyFor returns the proxy that the environment names for a HOST:PORT, or nil.
// As in Go's HTTP client, loopback and the hosts in NO_PROXY have none.
func proxyFor(address string) (*url.URL, error) {
	server := &url.URL{Scheme: "https", Host: address}
	if proxySetting() == "" || IsLoopback(server.Hostname()) {
		return nil, nil
	}
	// Go's own reading of a malformed setting can take part of a password for the host.
	named, err := parseProxy(proxySetting())
	if err != nil {
		return nil, err
	}
	if chosen, err := http.ProxyFromEnvironment(&http.Request{URL: server}); chosen == nil {
		return nil, err
	}
	return named, nil
}

// parseProxy never quotes the setting in its error, since it may hold a password.
func parseProxy(setting string) (*url.URL, error) {
	if !strings.Contains(setting, "://") {
		setting = "http://" + setting
	}
	u, err := url.Parse(setting)
	if err != nil || u.Hostname() == "" || proxyPorts[u.Scheme] == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, fmt.Errorf("%w is not understood; give http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, "+
			"with signs in the password percent-encoded", errProxy)
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), proxyPorts[u.Scheme]))
	return u, nil
}

// tunnel returns a connection to an address through a proxy, which looks up the name itself.
func tunnel(ctx context.Context, dialer *net.Dialer, through *url.URL, address string) (net.Conn, error) {
	open := httpTunnel
	if strings.HasPrefix(through.Scheme, "socks5") {
		open = socksTunnel
	}
	conn, err := open(ctx, dialer, through, address)
	if err != nil {
		return nil, fmt.Errorf("%w, at %s, gave no tunnel: %w", errProxy, through.Host, err)
	}
	return conn, nil
}

func socksTunnel(ctx context.Context, dialer *net.Dialer, through *url.URL, address string) (net.Conn, error) {
	socks, err := proxy.FromURL(through, dialer)
	if err != nil {
		return nil, err
	}
	return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
}

func httpTunnel(ctx context.Context, dialer *net.Dialer, through *url.URL, address string) (net.Conn, error) {
	dial := dialer.DialContext
	if through.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	conn, err := dial(ctx, "tcp", through.Host)
	if err != nil {
		return nil, fmt.Errorf("%w; check its address, or name the hub in NO_PROXY", err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	early, err := requestTunnel(conn, through.User, address)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return tunnelConn{Conn: conn, reader: io.MultiReader(early, conn)}, nil
}

// requestTunnel sends CONNECT. A NATS server speaks first, so its greeting may
// come along with the proxy's answer; that much of it is returned.
func requestTunnel(conn net.Conn, user *url.Userinfo, address string) (early io.Reader, err error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, longestProxyReply))
	reply, err := http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return nil, err
	}
	switch code := reply.StatusCode; {
	case code/100 == 2:
		return io.LimitReader(reader, int64(reader.Buffered())), nil
	case code == http.StatusProxyAuthRequired || code == http.StatusUnauthorized:
		return nil, fmt.Errorf("it answered %d; give it a user and password that it takes, as in http://USER:PASSWORD@HOST:PORT", code)
	case code/100 == 5:
		return nil, fmt.Errorf("it answered %d; check that the hub is running, and that the proxy can reach %s", code, address)
	default:
		return nil, fmt.Errorf("it answered %d; have it allow %s, or use a wss:// address on port 443", code, address)
	}
}

// A tunnelConn reads first what came along with the proxy's answer.
type tunnelConn struct {
	net.Conn
	reader io.Reader
}

func (t tunnelConn) Read(into []byte) (int, error) { return t.reader.Read(into) }
