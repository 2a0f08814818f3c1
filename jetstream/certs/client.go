package certs

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
)

// Trusting returns a client's settings for the authority in an invite: ca if it
// is given, else the hub's own with that fingerprint, else the system's.
func Trusting(ca, ownFingerprint string) (*tls.Config, error) {
	switch {
	case ca == "" && ownFingerprint == "":
		return &tls.Config{}, nil
	case ca == "":
		return pinning(ownFingerprint), nil
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(ca)) {
		return nil, errors.New("not a PEM certificate")
	}
	first, _ := pem.Decode([]byte(ca))
	if root, err := x509.ParseCertificate(first.Bytes); err == nil && root.Subject.CommonName == authorityName {
		return pinning(fingerprint(root)), nil
	}
	return &tls.Config{RootCAs: roots}, nil
}

// pinning accepts the certificates of one authority, whatever hosts they name.
func pinning(authority string) *tls.Config {
	return &tls.Config{
		NextProtos:         []string{ownProtocol},
		InsecureSkipVerify: true, // leaves it all to VerifyConnection
		VerifyConnection: func(state tls.ConnectionState) error {
			roots := x509.NewCertPool()
			for _, certificate := range state.PeerCertificates {
				if fingerprint(certificate) == authority {
					roots.AddCert(certificate)
				}
			}
			return verify(state, "", roots)
		},
	}
}

// AlsoTrustSystem widens settings from Trusting to any certificate that the system's authorities have signed for a host.
func AlsoTrustSystem(config *tls.Config, host string) {
	pinned, roots := config.VerifyConnection, config.RootCAs
	config.InsecureSkipVerify = true // leaves it all to VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		// The state has the name that was dialled, unless that is an IP address.
		name := cmp.Or(state.ServerName, host)
		if pinned != nil && pinned(state) == nil || roots != nil && verify(state, name, roots) == nil {
			return nil
		}
		return verify(state, name, nil)
	}
}

// verify checks a server's chain against some authorities, or the system's if roots is nil.
func verify(state tls.ConnectionState, host string, roots *x509.CertPool) error {
	issuers := x509.NewCertPool()
	for _, certificate := range state.PeerCertificates[1:] {
		issuers.AddCert(certificate)
	}
	options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: issuers}
	if _, err := state.PeerCertificates[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return nil
}

// WantsOwn reports whether a client pins a hub's own authority, and so has no use for an operator's certificate.
func WantsOwn(hello *tls.ClientHelloInfo) bool {
	return slices.Contains(hello.SupportedProtos, ownProtocol)
}
