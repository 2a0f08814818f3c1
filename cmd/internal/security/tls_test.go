package security

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// elsewhere turns TLS on for a hub that listens on loopback. Nothing ever dials it.
const elsewhere = "hub.invalid:4222"

func hostPort(h *hubtest.Hub) string {
	_, address, _ := strings.Cut(h.Invite().URL, "://")
	return address
}

// here points an invite at where a hub really listens, as --hub does.
func here(h *hubtest.Hub, invite jetstream.Invite) jetstream.Invite {
	invite.URL = hostPort(h)
	return invite
}

// dialing sends every connection to a hub, whatever its URL says, as a NAT or a lying name server would.
type dialing string

func (d dialing) Dial(network, _ string) (net.Conn, error) { return net.Dial(network, string(d)) }

func via(h *hubtest.Hub) []nats.Option {
	return []nats.Option{nats.SetCustomDialer(dialing(hostPort(h))), nats.SkipHostLookup()}
}

func issuerSeen(t *testing.T, invite jetstream.Invite, options ...nats.Option) string {
	t.Helper()
	conn := connect(t, invite, options...)
	ask(t, conn, api.TopSubject, nil)
	state, err := conn.TLSConnectionState()
	testkit.Must(t, err)
	return state.PeerCertificates[0].Issuer.CommonName
}

func TestAnInviteKnowsItsHubUnderAnyName(t *testing.T) {
	h := hubtest.Start(t, hub.Config{Advertise: elsewhere})
	reader := invite(h, "me", jetstream.Reader)
	if reader.URL != "tls://"+elsewhere {
		t.Errorf("the invite's URL is %s", reader.URL)
	}
	h.Stop()
	h.Resume()
	for _, reader.URL = range []string{reader.URL, "another.invalid:9", "nats://nat.invalid:4222"} {
		issuerSeen(t, reader, via(h)...)
	}

	// A stock client checks the name as well.
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(reader.CA))
	for _, url := range []string{elsewhere, "localhost:4222", hostPort(h)} {
		conn, err := nats.Connect(url, append(via(h), nats.UserInfo(reader.User, reader.Password), nats.Secure(&tls.Config{RootCAs: roots}))...)
		testkit.Must(t, err)
		ask(t, conn, api.TopSubject, nil)
		conn.Close()
	}
}

func TestAHubWithTLSTakesNothingWithoutIt(t *testing.T) {
	h := hubtest.Start(t, hub.Config{Advertise: elsewhere})
	raw, err := net.Dial("tcp", hostPort(h))
	testkit.Must(t, err)
	defer raw.Close()
	fmt.Fprintf(raw, "CONNECT {\"user\":\"admin\",\"pass\":%q}\r\nPING\r\n", h.Invite().Password)
	if said, _ := io.ReadAll(raw); strings.Contains(string(said), "PONG") || !strings.Contains(string(said), `"tls_required":true`) {
		t.Errorf("the hub said %q", said)
	}
}

func TestAClientRefusesAnotherHub(t *testing.T) {
	secure, plain := hubtest.Start(t, hub.Config{Advertise: elsewhere}), hubtest.Start(t, hub.Config{})
	impostor := hubtest.Start(t, hub.Config{Advertise: elsewhere})
	fromSecure, fromPlain := invite(secure, "me", jetstream.Reader), invite(plain, "me", jetstream.Reader)
	fromPlain.URL = elsewhere
	for _, tc := range []struct {
		name   string
		invite jetstream.Invite
		hub    *hubtest.Hub
		want   string
	}{
		{"the same name from another authority", fromSecure, impostor, "not the hub that made this invite"},
		{"a loopback invite, at another hub", fromPlain, impostor, "not the hub that made this invite"},
		{"TLS stripped", here(plain, fromSecure), plain, "has no TLS"},
		{"a loopback invite, over a network in the clear", fromPlain, plain, "has no TLS"},
	} {
		if _, err := tc.invite.Connect(via(tc.hub)...); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.name, err, tc.want)
		}
	}
}

// The authority's certificate is public, so to show it proves nothing.
func TestAClientRefusesABorrowedAuthority(t *testing.T) {
	h := hubtest.Start(t, hub.Config{Advertise: elsewhere})
	reader := invite(h, "me", jetstream.Reader)
	authority, _ := pem.Decode([]byte(reader.CA))
	forged := issue(t, "hub.invalid", nil)
	forged.Certificate = append(forged.Certificate, authority.Bytes)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	heard := make(chan string, 1)
	go func() {
		defer close(heard)
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "INFO {\"tls_required\":true}\r\n")
			line, _ := bufio.NewReader(tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{*forged}})).ReadString('\n')
			heard <- line
		}
	}()
	reader.URL = listener.Addr().String()
	_, err = reader.Connect()
	if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); !distrusted {
		t.Errorf("got %v, want a certificate error", err)
	}
	if line := <-heard; line != "" {
		t.Errorf("the client said %q", line)
	}
}

// issue makes a certificate for a host, or an authority if there is no issuer.
func issue(t *testing.T, name string, issuer *tls.Certificate) *tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	testkit.Must(t, err)
	leaf, err := x509.ParseCertificate(der)
	testkit.Must(t, err)
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: leaf}
}

func writeChain(t *testing.T, path string, pair *tls.Certificate) {
	t.Helper()
	var chain []byte
	for _, der := range pair.Certificate {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	testkit.Must(t, os.WriteFile(path, chain, 0o600))
}

func writeKey(t *testing.T, path string, pair *tls.Certificate) {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	testkit.Must(t, errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)))
}

func TestInvitesOutlastEachMoveAndRenewal(t *testing.T) {
	const own, company = "viewtally hub authority", "company.invalid"
	h := hubtest.Start(t, hub.Config{})
	fromLoopback := invite(h, "first", jetstream.Reader)
	fromLoopback.URL = elsewhere

	h.Stop()
	h.Config.Advertise = elsewhere
	h.Resume()
	issuerSeen(t, fromLoopback, via(h)...)
	issuerSeen(t, here(h, fromLoopback))
	fromOwn := invite(h, "second", jetstream.Reader)

	h.Stop()
	authority, dir := issue(t, company, nil), t.TempDir()
	old, renewed := issue(t, "views.invalid", authority), issue(t, "views.invalid", authority)
	h.Config.Advertise, h.Config.TLSCert, h.Config.TLSKey = "", filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	writeChain(t, h.Config.TLSCert, old)
	writeKey(t, h.Config.TLSKey, old)
	h.Resume()
	fromCompany := invite(h, "third", jetstream.Reader)
	if !strings.HasPrefix(fromCompany.URL, "tls://views.invalid:") {
		t.Errorf("the invite's URL is %s, want the certificate's host", fromCompany.URL)
	}
	for _, tc := range []struct {
		invite jetstream.Invite
		want   string
	}{{fromLoopback, own}, {fromOwn, own}, {h.Invite(), own}, {fromCompany, company}} {
		if got := issuerSeen(t, tc.invite, via(h)...); got != tc.want {
			t.Errorf("%s saw a certificate from %q, want %q", tc.invite.Name, got, tc.want)
		}
	}
	// An operator's authority signs for other hosts too, so here the name counts.
	if _, err := here(h, fromCompany).Connect(); err == nil || !strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("under another name: got %v, want a certificate error", err)
	}

	serves := func(want *tls.Certificate) bool {
		state, err := connect(t, fromCompany, via(h)...).TLSConnectionState()
		return err == nil && state.PeerCertificates[0].Equal(want.Leaf)
	}
	if writeChain(t, h.Config.TLSCert, renewed); !serves(old) {
		t.Error("half a renewal displaced the old certificate")
	}
	if writeKey(t, h.Config.TLSKey, renewed); !serves(renewed) {
		t.Error("the renewed certificate is not served")
	}
}

func TestMistakesWithCertificatesStopTheHub(t *testing.T) {
	dir, pair := t.TempDir(), issue(t, "views.invalid", nil)
	cert, key, otherKey := filepath.Join(dir, "cert"), filepath.Join(dir, "key"), filepath.Join(dir, "other")
	writeChain(t, cert, pair)
	writeKey(t, key, pair)
	writeKey(t, otherKey, issue(t, "other.invalid", nil))
	for want, config := range map[string]hub.Config{
		"go together":           {TLSCert: cert},
		"no such file":          {TLSCert: cert + "x", TLSKey: key},
		"does not match":        {TLSCert: cert, TLSKey: otherKey},
		"a host that it is for": {TLSCert: cert, TLSKey: key, Advertise: elsewhere},
	} {
		config.Data, config.Listen = t.TempDir(), "127.0.0.1:0"
		config.Ready = func(jetstream.Invite) { panic("the hub started, where it should say: " + want) }
		if err := hub.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
