package alert_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// A watched hub has a reader subscribed to its alerts, and a webhook that can be put out of order.
type watched struct {
	*hubtest.Hub
	t               *testing.T
	published, hook chan string
	hookDown        atomic.Bool
	conn            *nats.Conn
}

func summary(a api.Alert) string {
	return fmt.Sprintf("%s %s cleared=%v", a.Kind, a.Subject, a.Cleared)
}

func watch(t *testing.T) *watched {
	t.Parallel()
	w := &watched{t: t, published: make(chan string, 100), hook: make(chan string, 100)}
	webhook := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		var a api.Alert
		if json.NewDecoder(r.Body).Decode(&a) != nil || w.hookDown.Load() {
			response.WriteHeader(http.StatusBadGateway)
			return
		}
		w.hook <- summary(a)
	}))
	t.Cleanup(webhook.Close)
	w.Hub = hubtest.Start(t, hub.Config{AlertWebhook: webhook.URL})
	w.subscribe()
	return w
}

func (w *watched) subscribe() {
	reader, err := hubtest.Ask[jetstream.Invite](w.Hub, api.InviteSubject, api.InviteRequest{Name: "pager", Role: jetstream.Reader, Replace: true}).Connect(nats.NoReconnect())
	testkit.Must(w.t, err)
	w.t.Cleanup(reader.Close)
	_, err = reader.Subscribe(jetstream.AlertsSubject, func(message *nats.Msg) {
		var a api.Alert
		_ = json.Unmarshal(message.Data, &a) // its summary will not be the one expected
		w.published <- summary(a)
	})
	testkit.Must(w.t, errors.Join(err, reader.Flush()))
	w.conn, err = w.Invite().Connect(nats.NoReconnect())
	testkit.Must(w.t, err)
	w.t.Cleanup(w.conn.Close)
}

func (w *watched) restart() {
	w.Stop()
	w.Resume()
	w.subscribe()
}

func (w *watched) beat(agent string, spoolPercent int) {
	_, err := w.conn.Request(jetstream.HeartbeatPrefix+agent, fmt.Appendf(nil, `{"report":{"backlog":1,"spool_bytes":%d,"spool_max":100}}`, spoolPercent), time.Minute)
	testkit.Must(w.t, err)
}

// expect checks what comes next, so a repeat of anything earlier fails it.
func (w *watched) expect(want string, channels ...chan string) {
	w.t.Helper()
	for _, channel := range channels {
		select {
		case got := <-channel:
			if got != want {
				w.t.Fatalf("got %q, want %q", got, want)
			}
		case <-time.After(time.Minute):
			w.t.Fatalf("no %q came", want)
		}
	}
}

func (w *watched) raised() []api.Alert {
	return hubtest.Ask[api.Status](w.Hub, api.StatusSubject, api.Empty{}).Alerts
}

// This comes first, so that the others run during its ten seconds of silence.
func TestASilentAgentIsMissedUntilItSpeaks(t *testing.T) {
	w := watch(t)
	w.beat("a", 0)
	w.expect("agent_silent a cleared=false", w.published, w.hook)
	w.beat("a", 0)
	w.expect("agent_silent a cleared=true", w.published, w.hook)
}

func TestAnAlertIsRaisedAndClearedOnceAcrossRestarts(t *testing.T) {
	w := watch(t)
	w.beat("a", 90)
	w.expect("spool_filling a cleared=false", w.published, w.hook)
	before := w.raised()

	w.restart()
	if after := w.raised(); len(before) != 1 || len(after) != 1 || after[0] != before[0] {
		t.Fatalf("the status had %+v, and after a restart has %+v", before, after)
	}
	w.hookDown.Store(true)
	w.beat("b", 90)
	w.expect("spool_filling b cleared=false", w.published)
	w.beat("a", 10)
	w.expect("spool_filling a cleared=true", w.published)

	w.restart()
	w.hookDown.Store(false)
	w.expect("spool_filling b cleared=false", w.hook)
	w.expect("spool_filling a cleared=true", w.hook)
	hubtest.Ask[api.Member](w.Hub, api.RevokeSubject, api.InviteRequest{Name: "b"})
	w.expect("spool_filling b cleared=true", w.published, w.hook)
	if left := w.raised(); len(left) != 0 {
		t.Errorf("still raised: %+v", left)
	}
}

func views(video string, n int, ago time.Duration, first uint64) (events []event.Event) {
	for i := range uint64(n) {
		events = append(events, event.Event{Position: first + i, Viewer: first + i, Kind: event.Message, Path: []byte(video), Time: time.Now().Add(-ago).UnixMilli()})
	}
	return events
}

func TestAFailingRecountStaysRaisedUntilOneSucceeds(t *testing.T) {
	w := watch(t)
	w.Send("edge", views("intro", 1, 0, 1)...)
	generations := filepath.Join(w.Config.Data, "generations")
	testkit.Must(t, errors.Join(os.RemoveAll(generations), os.WriteFile(generations, nil, 0o600)))
	if _, err := w.Recount(t.Context()); err == nil {
		t.Fatal("a recount with nowhere to write succeeded")
	}
	w.expect("recount_failing  cleared=false", w.published, w.hook)

	testkit.Must(t, os.Remove(generations))
	w.restart()
	w.beat("a", 90)
	w.expect("spool_filling a cleared=false", w.published, w.hook)
	w.RunBatch()
	w.expect("recount_failing  cleared=true", w.published, w.hook)
}

func TestAVideoTrendsAgainstItsOwnPast(t *testing.T) {
	w := watch(t)
	for hour := range 27 {
		w.Send("edge", views("steady", 150, time.Duration(hour)*time.Hour+10*time.Minute, uint64(1+1000*hour))...)
	}
	w.Send("edge", views("sudden", 120, 10*time.Minute, 100_000)...)
	w.RunBatch()
	w.restart() // which looks at trends at once
	w.expect("video_trending sudden cleared=false", w.published, w.hook)
	if raised := w.raised(); len(raised) != 1 {
		t.Errorf("got %+v, want only the one", raised)
	}
}

func TestLostDataRaisesAnAlert(t *testing.T) {
	w := watch(t)
	w.Send("edge", views("intro", 1, 0, 1)...)
	w.Stop()
	for _, pattern := range []string{"segments/*", "jetstream/*/streams/VIEWTALLY_[ILM]*/msgs/*.blk"} {
		files, _ := filepath.Glob(filepath.Join(w.Config.Data, pattern))
		for _, file := range files {
			content, err := os.ReadFile(file)
			testkit.Must(t, err)
			content[len(content)/2]++
			testkit.Must(t, os.WriteFile(file, content, 0o600))
		}
	}
	w.Resume()
	w.expect("data_damaged  cleared=false", w.hook)
}
