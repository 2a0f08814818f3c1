package embedded

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
)

// useFiles takes the operator's certificate, and sees to it that invites name a host that it is for.
func (s *Server) useFiles(options Options) (err error) {
	if s.files, err = certs.OpenFiles(options.TLSCert, options.TLSKey, options.Logger); err != nil || s.files == nil {
		return err
	}
	s.address.secure, s.public.secure = true, true
	if s.public.reverseProxy {
		return nil // invites name the web server, which has its own
	}
	leaf := s.files.Certificate().Leaf
	mismatch := leaf.VerifyHostname(s.public.host)
	if mismatch == nil {
		return nil
	}
	names := slices.DeleteFunc(slices.Clone(leaf.DNSNames), func(name string) bool { return strings.HasPrefix(name, "*") })
	for _, ip := range leaf.IPAddresses {
		names = append(names, ip.String())
	}
	if options.Advertise != "" || len(names) == 0 {
		return fmt.Errorf("--tls-cert %s: %w; give --advertise a host that it is for", options.TLSCert, mismatch)
	}
	s.public.host = names[0]
	return nil
}

// UseAuthority gives the server the hub's own authority, as certs.NewAuthority
// made it. It must come before Listen, Address and TLS.
func (s *Server) UseAuthority(stored string) (err error) {
	s.authority, err = certs.OpenAuthority(stored, s.address.hosts(s.public.host))
	return err
}

// TLS returns the settings of a listener that speaks for the hub. A client that
// pins the hub's own authority gets that certificate, so that invites outlast a
// move to the operator's.
func (s *Server) TLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if s.files != nil && !certs.WantsOwn(hello) {
			return s.files.Certificate(), nil
		}
		return s.authority.Certificate(time.Now())
	}}
}

// URL returns the address that goes into invites.
func (s *Server) URL() string { return s.public.url() }

// Address writes into an invite where the server is, and how to recognise it.
// A local invite is for this machine, which may not reach the advertised address.
func (s *Server) Address(invite *jetstream.Invite, local bool) {
	at := s.public
	if local {
		at = s.address.fromHere()
	}
	invite.URL, invite.TLS, invite.ReverseProxy = at.url(), at.secure, at.reverseProxy
	switch {
	case !at.secure:
		invite.CAFingerprint = s.authority.Fingerprint()
	case s.files == nil || local:
		invite.CA = s.authority.PEM()
	default:
		invite.CA = s.files.Anchor()
	}
}
