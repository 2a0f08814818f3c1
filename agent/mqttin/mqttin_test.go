package mqttin

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent/internal/mqtttest"
	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/telemetry"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// A shelf is a store that can be made to fail before a commit, or to seem to after it.
type shelf struct {
	mu              sync.Mutex
	readings        []string
	mark            []byte
	full, dieAfter  bool
	refusedForSpace int
}

func (s *shelf) StoreMarked(n int, fill func(int, *event.Event), _ string, mark []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.full {
		s.refusedForSpace++
		return errors.New("full")
	}
	for i := range n {
		var e event.Event
		fill(i, &e)
		s.readings = append(s.readings, fmt.Sprintf("%s %s %v", e.Device, e.Metric, e.Value))
	}
	if s.mark, s.full = mark, s.dieAfter; s.dieAfter {
		return errors.New("killed")
	}
	return nil
}

func (s *shelf) Mark(string) []byte { return s.mark }

func (s *shelf) with(use func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use()
}

type rig struct {
	*Subscriber
	shelf
	t    *testing.T
	stop func()
}

func (r *rig) start(config Config) {
	r.t.Helper()
	silent := slog.New(slog.DiscardHandler)
	config.ClientID = "viewtally-test"
	s, err := New(Options{Config: config, Reader: telemetry.NewReader(time.Now), Store: &r.shelf, Board: notice.NewBoard(silent), Logger: silent})
	testkit.Must(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	r.Subscriber, r.stop = s, func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
}

func subscribed(t *testing.T, settings ...string) (*rig, *mqtttest.Broker) {
	t.Parallel()
	r, broker := &rig{t: t}, mqtttest.Start(t, settings...)
	r.start(Config{URL: broker.Address})
	r.await("connected", r.Connected.Load)
	return r, broker
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	testkit.Eventually(r.t, func() (err error) {
		r.with(func() {
			if !done() {
				err = fmt.Errorf("not %s, with readings %q and warnings %q", what, r.readings, r.Board.Warnings())
			}
		})
		return err
	})
}

// expect waits for as many readings as it is given, which must be those.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	r.await("all there", func() bool { return len(r.readings) >= len(want) })
	r.with(func() {
		if fmt.Sprintf("%q", r.readings) != fmt.Sprintf("%q", want) {
			r.t.Fatalf("got %q, want %q", r.readings, want)
		}
	})
}

func (r *rig) awaitWarning(words string) {
	r.t.Helper()
	r.await("warning "+words, func() bool { return strings.Contains(fmt.Sprint(r.Board.Warnings()), words) })
}

func TestMalformedMessagesAreCountedAndBlockNothing(t *testing.T) {
	r, broker := subscribed(t, "max_inflight_messages 1")
	broker.Publish("sensors/cam/temp", "1\n{broken\nNaN\n"+strings.Repeat("7", maxPayload+1)+"\n"+`{"fps":25,"fw":"x"}`+"\n"+`[{"n":"up","vb":true}]`+"\n2")
	r.expect("cam temp 1", "cam fps 25", "cam up 1", "cam temp 2")
	r.awaitWarning(`refused 3 MQTT messages as malformed; the last, on "sensors/cam/temp": it is over 1 MiB`)
	r.await("one skipped", func() bool { return r.Reader.Skipped.Load() == 1 })
}

func TestNothingIsAcknowledgedBeforeItIsStored(t *testing.T) {
	r, broker := subscribed(t)
	r.with(func() { r.full = true })
	broker.Publish("sensors/cam/temp", "1\n2")
	r.await("refused", func() bool { return r.refusedForSpace > 0 })
	r.stop()
	broker.Publish("sensors/cam/temp", "3")
	r.full = false
	r.start(r.Config)
	r.expect("cam temp 1", "cam temp 2", "cam temp 3")
}

func TestAMessageStoredAndNotAcknowledgedIsStoredOnce(t *testing.T) {
	r, broker := subscribed(t)
	r.with(func() { r.dieAfter = true })
	broker.Publish("sensors/cam/temp", "1")
	r.expect("cam temp 1")
	r.stop()
	r.full, r.dieAfter = false, false
	r.start(r.Config)
	broker.Publish("sensors/cam/temp", "1\n2")
	r.expect("cam temp 1", "cam temp 1", "cam temp 2")
}

func TestARetainedMessageWithoutATimeIsTakenOnlyWhenFresh(t *testing.T) {
	r, broker := subscribed(t)
	broker.Publish("sensors/cam/temp", "1", "--retain")
	r.expect("cam temp 1")
	broker.Stop()
	r.awaitWarning("no readings come")
	broker.Resume()
	r.await("skipping it", func() bool { return r.Reader.Skipped.Load() == 1 })
	broker.Publish("sensors/cam/temp", "2")
	r.expect("cam temp 1", "cam temp 2")
	r.await("free of warnings", func() bool { return len(r.Board.Warnings()) == 0 })
}

func TestTLSAndPasswords(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), testkit.FreeAddress(t)
	write := func(name, kind string, der []byte) string {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return filepath.Join(dir, name)
	}
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	cert, passwords := write("cert", "CERTIFICATE", lender.Certificate().Raw), filepath.Join(dir, "passwords")
	testkit.Must(t, exec.Command(mqtttest.Tool(t, "passwd"), "-c", "-b", passwords, "edge", "hush/hush").Run())
	broker := mqtttest.Start(t, "password_file "+passwords, mqtttest.Listener(address), "certfile "+cert, "keyfile "+write("key", "PRIVATE KEY", key))

	r := &rig{t: t}
	for warning, config := range map[string]Config{
		"unknown authority":           {URL: "mqtts://edge:hush%2Fhush@" + address},
		"check the user and password": {URL: "mqtts://edge:hush@" + address, CA: cert},
	} {
		r.start(config)
		if r.awaitWarning(warning); strings.Contains(fmt.Sprint(r.Board.Warnings()), "hush") {
			t.Errorf("the password is in %q", r.Board.Warnings())
		}
		r.stop()
	}
	r.start(Config{URL: "mqtts://edge:hush%2Fhush@" + address, CA: cert})
	r.await("connected", r.Connected.Load)
	broker.Publish("sensors/cam/temp", "1")
	r.expect("cam temp 1")
}

func TestABadURLIsNotRepeated(t *testing.T) {
	for _, url := range []string{"mqtt://edge:hush/hush@127.0.0.1", "mqtt://edge:12/hush@127.0.0.1", "edge:12#hush@127.0.0.1", "http://edge:hush@127.0.0.1", "mqtt://edge:hush@"} {
		if _, err := parseURL(url); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestWhatATopicNames(t *testing.T) {
	for _, tc := range []struct{ pattern, topic, payload, want string }{
		{"sensors/+device/#", "sensors/cam/cpu/temp", "1", "cam, cpu/temp"},
		{"sensors/+device/#", "sensors/cam", "1", "cam, "},
		{"+device/+/+device/+metric/state", "hall/x/cam/temp/state", "1", "hall/cam, temp"},
		{"$share/all/sensors/+device/temp", "sensors/cam/temp", "1", "cam, temp"},
		{"$queue/sensors/+device/temp", "sensors/cam/temp", "1", "cam, temp"},
		{"home/#", "home/hall/temp", "1", "home/hall, temp"},
		{"home/#", "home/hall", `{"temp":1}`, "home/hall, "},
		{"sensors/+device", "sensors/cam/temp", "1", "no match"},
		{"sensors/+device/#", "sensors", "1", "no match"},
		{"sensors/+device/#", "other/cam", "1", "no match"},
		{"sensors/+devise", "", "", "no filter"},
		{"#/temp", "", "", "no filter"},
		{"", "", "", "no filter"},
	} {
		got := "no filter"
		if p, err := parsePattern(tc.pattern); err == nil {
			got = "no match"
			if origin, ok := p.match(tc.topic, []byte(tc.payload)); ok {
				got = origin.Device + ", " + origin.Metric
			}
		}
		if got != tc.want {
			t.Errorf("%s on %s: got %s, want %s", tc.pattern, tc.topic, got, tc.want)
		}
	}
}

func TestAHugeMessageTakesLittleMemoryAndBlocksNothing(t *testing.T) {
	r, broker := &rig{t: t}, mqtttest.Start(t, "max_inflight_messages 1")
	r.start(Config{URL: broker.Address})
	r.await("connected", r.Connected.Load)
	const size = 40 << 20
	lines := strings.Repeat("7", size)
	path := filepath.Join(t.TempDir(), "huge")
	testkit.Must(t, os.WriteFile(path, []byte(lines), 0o600))
	host, port, _ := strings.Cut(broker.Address, ":")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	testkit.Must(t, exec.Command(mqtttest.Tool(t, "pub"), "-h", host, "-p", port, "-q", "1", "-t", "sensors/cam/temp", "-f", path).Run())
	broker.Publish("sensors/cam/temp", "1")
	r.expect("cam temp 1")
	r.awaitWarning("it is over 1 MiB")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > size/2 {
		t.Errorf("a message of %d bytes took %d", size, after.TotalAlloc-before.TotalAlloc)
	}
}

func TestAcknowledgedMessagesGiveUpTheirRoom(t *testing.T) {
	r, broker := subscribed(t)
	const count = mostWaiting/(maxPayload/2) + 2
	broker.Publish("sensors/cam/temp", strings.Repeat("1"+strings.Repeat(" ", maxPayload/2)+"\n", count)+"2")
	r.expect(append(slices.Repeat([]string{"cam temp 1"}, count), "cam temp 2")...)
}
