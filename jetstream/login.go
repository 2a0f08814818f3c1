package jetstream

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Secrets are what an operator's NATS servers may ask for besides a user and
// password. Each is the content of its file, so that an invite stands alone.
type Secrets struct {
	Token string `json:"token,omitempty"`
	Creds string `json:"creds,omitempty"` // a user's JWT and seed
	NKey  string `json:"nkey,omitempty"`  // a seed
	Cert  string `json:"cert,omitempty"`  // a client certificate, as PEM
	Key   string `json:"key,omitempty"`   // its key
}

// A Login is all that a user shows to an operator's NATS servers.
type Login struct {
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	Secrets
}

// Check returns an error if the login could not be used.
func (l Login) Check() error {
	if (l.User == "") != (l.Password == "") {
		return errors.New("--nats-user and its password go together; give the password in VIEWTALLY_NATS_PASSWORD")
	}
	_, err := l.options(new(tls.Config))
	return err
}

// options returns those of a connection, and adds any certificate to its TLS settings.
func (s Secrets) options(secure *tls.Config) (options []nats.Option, err error) {
	if s.Token != "" {
		options = append(options, nats.Token(s.Token))
	}
	if s.Creds != "" {
		if _, err := nkeys.ParseDecoratedUserNKey([]byte(s.Creds)); err != nil {
			return nil, fmt.Errorf("--nats-creds is not a user's credentials file: %w", err)
		}
		options = append(options, nats.UserCredentialBytes([]byte(s.Creds)))
	}
	if s.NKey != "" {
		pair, err := nkeys.ParseDecoratedUserNKey([]byte(s.NKey))
		if err != nil {
			return nil, fmt.Errorf("--nats-nkey is not a user's seed: %w", err)
		}
		public, _ := pair.PublicKey() // a seed always has one
		options = append(options, nats.Nkey(public, pair.Sign))
	}
	if s.Cert+s.Key != "" {
		pair, err := tls.X509KeyPair([]byte(s.Cert), []byte(s.Key))
		if err != nil {
			return nil, fmt.Errorf("--nats-cert and --nats-key are not a certificate and its key: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return options, nil
}

// Use puts a login into the invite.
func (i *Invite) Use(login Login) {
	i.User, i.Password, i.Secrets = login.User, login.Password, login.Secrets
}

// explainCluster is Explain for an operator's servers.
func (i Invite) explainCluster(err error) error {
	switch {
	case isRefusal(err):
		return fmt.Errorf("NATS at %s %w %q; check its credentials against the servers' configuration", i.URL, ErrRefused, i.Name)
	case isDistrust(err):
		return fmt.Errorf("NATS at %s is not trusted (%w); check the address, and the hub's --nats-ca", i.URL, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("NATS at %s has no TLS, so no credentials were sent: %w", i.URL, err)
	}
	return fmt.Errorf("no hub answers through NATS at %s (%w); check that the servers and a hub are running", i.URL, err)
}
