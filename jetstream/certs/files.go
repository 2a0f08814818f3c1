package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/viewtally/viewtally/internal/text"
)

// Files are an operator's certificate and key. They are read for each
// handshake, so a renewal needs no restart.
type Files struct {
	certPath, keyPath string
	log               *slog.Logger

	mu        sync.Mutex
	cert, key string // as last read, usable or not
	good      *tls.Certificate
}

// OpenFiles reads and checks a certificate and its key.
// It returns nil if neither path is given.
func OpenFiles(certPath, keyPath string, log *slog.Logger) (*Files, error) {
	if certPath == "" && keyPath == "" {
		return nil, nil
	}
	if certPath == "" || keyPath == "" {
		return nil, errors.New("--tls-cert and --tls-key go together; give both, or neither and the hub makes its own")
	}
	f := &Files{certPath: certPath, keyPath: keyPath, log: log}
	if err := f.read(); err != nil {
		return nil, err
	}
	if end := f.good.Leaf.NotAfter; time.Now().After(end) {
		return nil, fmt.Errorf("--tls-cert %s expired on %s; renew it, or leave it out and the hub makes its own", certPath, end.Format(time.DateOnly))
	}
	return f, nil
}

func (f *Files) read() error {
	cert, certErr := text.ReadFile(f.certPath)
	key, keyErr := text.ReadFile(f.keyPath)
	if f.good != nil && cert == f.cert && key == f.key {
		return nil
	}
	f.cert, f.key = cert, key
	if certErr != nil {
		return fmt.Errorf("--tls-cert: %w", certErr)
	}
	if keyErr != nil {
		return fmt.Errorf("--tls-key: %w", keyErr)
	}
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return fmt.Errorf("--tls-cert %s and --tls-key %s: %w; give a PEM certificate and its unencrypted key", f.certPath, f.keyPath, err)
	}
	f.good = &pair
	return nil
}

// Certificate returns the last pair that matched: a renewal replaces one file before the other.
func (f *Files) Certificate() *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.read(); err != nil {
		f.log.Warn("keeping the last certificate", "error", err)
	}
	return f.good
}

// Anchor returns what invites should pin: nothing if the system trusts the
// certificate, and otherwise the last of its file, as PEM.
func (f *Files) Anchor() string {
	pair, issuers := f.Certificate(), x509.NewCertPool()
	last := pair.Leaf
	for _, der := range pair.Certificate[1:] {
		if issuer, err := x509.ParseCertificate(der); err == nil {
			issuers.AddCert(issuer)
			last = issuer
		}
	}
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Intermediates: issuers}); err == nil {
		return ""
	}
	if last == pair.Leaf {
		f.log.Warn("the invite pins this very certificate, and will not outlast its renewal; append the CA's certificate to the file", "file", f.certPath)
	}
	return encode(last)
}
