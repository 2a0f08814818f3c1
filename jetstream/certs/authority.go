// Package certs makes a hub's own certificates, and checks them for its clients.
//
// A hub's authority signs for that hub and nothing else. So a client that pins
// it needs no host name to match, and can reach the hub under any address.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	// authorityName tells a hub's own authority from an operator's.
	authorityName = "viewtally hub authority"
	// ownProtocol is offered, by ALPN, by a client that pins a hub's own authority.
	ownProtocol = "viewtally-own-ca"

	day           = 24 * time.Hour
	authorityLife = 100 * 365 * day
	leafLife      = 90 * day
	renewAfter    = 30 * day
	// backdate allows for a device whose clock is behind.
	backdate = 365 * day
)

// NewAuthority returns the certificate and key of a new authority, as PEM.
func NewAuthority(now time.Time) (string, error) {
	authority, err := sign(&x509.Certificate{
		Subject:   pkix.Name{CommonName: authorityName, SerialNumber: rand.Text()},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return "", err
	}
	key, err := x509.MarshalPKCS8PrivateKey(authority.PrivateKey)
	return encode(authority.Leaf) + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), err
}

// An Authority keeps a hub supplied with a valid certificate, whose key is only ever in memory.
type Authority struct {
	root  tls.Certificate
	hosts []string

	mu     sync.Mutex
	leaf   *tls.Certificate
	issued time.Time
}

// OpenAuthority reads what NewAuthority returned. Its certificates name the
// hosts, for the sake of stock clients.
func OpenAuthority(stored string, hosts []string) (*Authority, error) {
	root, err := tls.X509KeyPair([]byte(stored), []byte(stored))
	if err != nil {
		return nil, fmt.Errorf("read the hub's certificate authority: %w", err)
	}
	return &Authority{root: root, hosts: hosts}, nil
}

// PEM returns the authority's certificate.
func (a *Authority) PEM() string { return encode(a.root.Leaf) }

// Fingerprint returns the SHA-256 of the authority's certificate.
func (a *Authority) Fingerprint() string { return fingerprint(a.root.Leaf) }

// Certificate returns the hub's certificate, which it renews long before its end.
func (a *Authority) Certificate(now time.Time) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// By the wall clock, as clients judge it: the monotonic one stops in a suspended machine.
	if now = now.Round(0); a.leaf != nil && now.Sub(a.issued).Abs() < renewAfter {
		return a.leaf, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "viewtally hub"}, NotBefore: now.Add(-backdate), NotAfter: now.Add(leafLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range a.hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	leaf, err := sign(template, &a.root)
	if err == nil {
		a.leaf, a.issued = leaf, now
	}
	return leaf, err
}

// sign returns a certificate for a new key, followed by its issuer's. With no issuer it signs itself.
func sign(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: leaf}, err
}

func encode(certificate *x509.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
}

func fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}
