package network

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/certs"
)

// certify writes site.pem, with a certificate and its key, from an authority that
// is not the hub's. It returns the setting that makes a program trust that authority.
func (s *site) certify(hosts ...string) (trust string) {
	stored, err := certs.NewAuthority(time.Now())
	testkit.Must(s.tb, err)
	authority, err := certs.OpenAuthority(stored, hosts)
	testkit.Must(s.tb, err)
	pair, err := authority.Certificate(time.Now())
	testkit.Must(s.tb, err)
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	testkit.Must(s.tb, err)
	both := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	both = append(both, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	s.write("site.pem", string(both))
	return "SSL_CERT_FILE=" + s.write("site-ca.pem", authority.PEM())
}

func (s *site) write(name, content string) (path string) {
	testkit.Must(s.tb, os.WriteFile(s.Path(name), []byte(content), 0o600))
	return s.Path(name)
}

// nginx serves a site at front with the certificate from certify, and the shipped settings for a hub at behind.
func (s *site) nginx(front, behind string) *rig.Process {
	shipped, err := os.ReadFile("../../../deploy/nginx/viewtally.conf")
	testkit.Must(s.tb, err)
	config := s.write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid %[1]s/nginx.pid; events {}
		http {
			client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
			server {
				listen %[2]s ssl http2; ssl_certificate site.pem; ssl_certificate_key site.pem; access_log off;
				location / { return 200 welcome; }
				%[3]s
			}
		}`, s.Dir, front, strings.ReplaceAll(string(shipped), "127.0.0.1:8222", behind)))
	server := s.start("nginx", nil, testkit.Need(s.tb, "nginx"), "-p", s.Dir, "-c", config, "-e", "stderr")
	awaitListener(s.tb, server, front)
	return server
}

func TestDeliveryToTheHubsOwnWebSocket(t *testing.T) {
	t.Parallel()
	s, address := newSite(t, 20_000), testkit.FreeAddress(t)
	s.hub("--websocket", address, "--advertise", "wss://"+address)
	agent := s.agent(nil)
	s.wantTruth(agent, time.Minute)
	awaitSaid(t, agent, "url=wss://"+address)
}

func TestDeliveryThroughNginx(t *testing.T) {
	t.Parallel()
	s, front, behind := newSite(t, 100_000), testkit.FreeAddress(t), testkit.FreeAddress(t)
	trust, url := s.certify("127.0.0.1"), "wss://"+front+"/viewtally"
	nginx := s.nginx(front, behind)
	hub := s.hub("--websocket", "ws://"+behind, "--advertise", url)

	// Half of the log comes after both servers have died.
	whole, err := os.ReadFile(s.log)
	testkit.Must(t, err)
	testkit.Must(t, os.Truncate(s.log, int64(len(whole)/2)))
	agent := s.agent([]string{trust})
	awaitSaid(t, agent, "url="+url)
	hub.Kill()
	awaitSaid(t, agent, "no hub answers behind the web server")
	nginx.Kill()
	log, err := os.OpenFile(s.log, os.O_APPEND|os.O_WRONLY, 0)
	testkit.Must(t, err)
	defer log.Close()
	_, err = log.Write(whole[len(whole)/2:])
	testkit.Must(t, errors.Join(err, nginx.Start(), hub.Start(), s.AwaitHub(t.Context(), hub)))
	s.wantTruth(agent, time.Minute)

	s.wantAnswer(url, trust)
	s.wantFailure("check the path", "wss://"+front+"/other", trust)
	s.wantFailure("write wss://", "https://"+front+"/viewtally", trust)
	s.wantFailure("SSL_CERT_FILE", url)
	s.wantFailure("wanted to match localhost", strings.Replace(url, "127.0.0.1", "localhost", 1), trust)
	s.wantFailure("not "+nearby, viaNearby(url), trust)

	// An invite that pins its hub takes no other certificate, unless it is told to.
	pinned, err := jetstream.ReadInvite(s.AdminInvite())
	testkit.Must(t, err)
	pinned.URL = url
	output, err := s.ask([]string{trust}, "top", "--invite", s.write("pinned.invite", string(pinned.Encode())))
	if err == nil || !strings.Contains(output, "is not the hub that made this invite") {
		t.Errorf("a pinned invite got %v: %s", err, output)
	}
}

func TestTheHubsWebSocketWithTheSitesCertificate(t *testing.T) {
	t.Parallel()
	s, address := newSite(t, 1000), testkit.FreeAddress(t)
	s.certify("127.0.0.1")
	both := s.Path("site.pem")
	s.hub("--websocket", address, "--advertise", "wss://"+address, "--tls-cert", both, "--tls-key", both)
	s.wantTruth(s.agent(nil), time.Minute)
	s.wantAnswer("wss://" + address) // the admin's invite pins the hub's own authority
}
