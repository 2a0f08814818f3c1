package mqttin

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

// Config says which broker and topics to take readings from.
type Config struct {
	URL      string   // with the user and password, if any
	Topics   []string // DefaultTopic if empty
	ClientID string   // under which the broker keeps the session

	// PEM files, for TLS.
	CA, Cert, Key string
}

var defaultPorts = map[string]string{"mqtt": "1883", "tcp": "1883", "mqtts": "8883", "ssl": "8883", "tls": "8883", "ws": "80", "wss": "443"}

// parseURL never repeats what it was given, since a password may be anywhere in a bad URL.
func parseURL(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "mqtt://" + text
	}
	broker, err := url.Parse(text)
	if err != nil || broker.Hostname() == "" || defaultPorts[broker.Scheme] == "" || strings.Contains(broker.Path+broker.RawQuery+broker.Fragment, "@") {
		return nil, errors.New("--mqtt is not a broker's URL; write mqtt://HOST:1883 or mqtts://USER:PASSWORD@HOST:8883, with any of / ? # % in the password percent-encoded")
	}
	broker.Host = net.JoinHostPort(broker.Hostname(), cmp.Or(broker.Port(), defaultPorts[broker.Scheme]))
	return broker, nil
}

func isSecure(broker *url.URL) bool {
	return defaultPorts[broker.Scheme] == "8883" || broker.Scheme == "wss"
}

func (c Config) tls(broker *url.URL) (*tls.Config, error) {
	config := &tls.Config{ServerName: broker.Hostname()}
	if !isSecure(broker) && c.CA+c.Cert+c.Key != "" {
		return nil, errors.New("--mqtt-ca, --mqtt-cert and --mqtt-key are for TLS; start --mqtt with mqtts://")
	}
	if c.CA != "" {
		pem, err := os.ReadFile(c.CA)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s holds no certificate in PEM form", c.CA)
		}
		if err != nil {
			return nil, fmt.Errorf("--mqtt-ca: %w", err)
		}
	}
	if c.Cert+c.Key != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, cmp.Or(c.Key, c.Cert))
		if err != nil {
			return nil, fmt.Errorf("--mqtt-cert and --mqtt-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// clientOptions also returns the broker's address, without anything secret.
func (c Config) clientOptions() (options *mqtt.ClientOptions, address string, err error) {
	broker, err := parseURL(c.URL)
	if err != nil {
		return nil, "", err
	}
	secure, err := c.tls(broker)
	if err != nil {
		return nil, "", err
	}
	const mqtt311 = 4
	password, _ := broker.User.Password()
	options = mqtt.NewClientOptions().SetUsername(broker.User.Username()).SetPassword(password).SetTLSConfig(secure).
		SetProtocolVersion(mqtt311).SetClientID(c.ClientID).SetCleanSession(false).SetAutoAckDisabled(true).
		SetConnectTimeout(10 * time.Second).SetKeepAlive(15 * time.Second).SetCustomOpenConnectionFn(dial).
		// Each connection gets a new client, so no acknowledgement can reach a session that it is not for.
		SetAutoReconnect(false)
	broker.User, options.Servers = nil, []*url.URL{broker}
	return options, broker.Scheme + "://" + broker.Host, nil
}
