package certs

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/viewtally/viewtally/internal/testkit"
)

func TestARunningHubAlwaysHasAValidCertificate(t *testing.T) {
	start := time.Now()
	stored, err := NewAuthority(start)
	testkit.Must(t, err)
	authority, err := OpenAuthority(stored, []string{"hub.example.com"})
	testkit.Must(t, err)
	roots, issued := x509.NewCertPool(), map[string]bool{}
	roots.AppendCertsFromPEM([]byte(authority.PEM()))
	for now := start; now.Before(start.AddDate(2, 0, 0)); now = now.Add(10 * day) {
		certificate, err := authority.Certificate(now)
		testkit.Must(t, err)
		issued[fingerprint(certificate.Leaf)] = true
		for _, skew := range []time.Duration{-30 * day, 0, 30 * day} {
			if _, err := certificate.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "hub.example.com", CurrentTime: now.Add(skew)}); err != nil {
				t.Fatalf("after %v, to a clock %v off: %v", now.Sub(start), skew, err)
			}
		}
	}
	if len(issued) != 25 {
		t.Errorf("%d certificates in two years, want one a month", len(issued))
	}
}
