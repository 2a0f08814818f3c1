package master

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/embedded"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// A following dataset reads the streams of a real server.
type following struct {
	*Dataset
	t    *testing.T
	stop func()
}

func follow(t *testing.T) *following {
	t.Helper()
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	server, err := embedded.Start(embedded.Options{Dir: dir, Listen: "127.0.0.1:0", Logger: log})
	testkit.Must(t, err)
	t.Cleanup(server.Close)
	conn, err := server.Connect()
	testkit.Must(t, err)
	t.Cleanup(conn.Close)
	opened, err := streams.Open(t.Context(), conn, 1)
	testkit.Must(t, err)
	f := &following{Dataset: &Dataset{streams: opened, data: dir, log: log}, t: t, stop: func() {}}
	f.restart()
	t.Cleanup(func() { f.stop() })
	return f
}

func (f *following) restart() {
	f.stop()
	d := New(Options{Streams: f.streams, Data: f.data, Logger: f.log, Fresh: func(*event.Batch) {}})
	testkit.Must(f.t, d.Load(f.t.Context(), Acceptance{}))
	ctx, cancel := context.WithCancel(f.t.Context())
	ended := make(chan struct{})
	go func() { _ = d.Follow(ctx); close(ended) }()
	f.Dataset, f.stop = d, func() { cancel(); <-ended; d.Close() }
	testkit.Must(f.t, d.CatchUp(ctx))
}

func (f *following) send(messages ...[]byte) {
	for _, data := range messages {
		_, err := f.streams.Publish(f.t.Context(), jetstream.EventsPrefix+"edge", data)
		testkit.Must(f.t, err)
	}
	testkit.Must(f.t, f.CatchUp(f.t.Context()))
}

func (f *following) sendAndSeal(messages ...[]byte) {
	f.send(messages...)
	testkit.Must(f.t, f.Seal(f.t.Context()))
}

// trim returns the first sequence that is left.
func (f *following) trim(verified uint64, before time.Time) uint64 {
	testkit.Must(f.t, f.Trim(f.t.Context(), verified, before))
	state, err := f.streams.State(f.t.Context(), f.streams.Intake)
	testkit.Must(f.t, err)
	return state.FirstSeq
}

func message(n uint64) []byte { return sampleBatch(10*n, 10).Encode(nil) }

func TestOnlyWhatIsLongSealedAndVerifiedIsTrimmed(t *testing.T) {
	f, soon := follow(t), time.Now().Add(time.Hour)
	f.sendAndSeal(message(1), message(2))
	f.sendAndSeal(message(3), message(4))
	f.send(message(5), message(6))
	for _, tc := range []struct {
		name           string
		verified, kept uint64
		before         time.Time
	}{
		{"sealed too lately", 2, 1, time.Now().Add(-KeepIntake)},
		{"not verified", 0, 1, soon},
		{"one verified", 1, 2, soon},
		{"the tail stays", 2, 4, soon},
	} {
		if first := f.trim(tc.verified, tc.before); first != tc.kept {
			t.Errorf("%s: the stream starts at %d, want %d", tc.name, first, tc.kept)
		}
	}
	if f.restart(); f.Stats().Events != 60 || len(f.Stats().Gaps) > 0 {
		t.Errorf("after a restart: %+v", f.Stats())
	}
}

func TestANewerBatchIsNeverTrimmedAndIsReadAfterAnUpgrade(t *testing.T) {
	f := follow(t)
	newer := envelope.Format{Magic: "VTb", Version: 200}.Wrap(nil)
	f.sendAndSeal(message(1), message(2), newer, message(4))
	f.sendAndSeal(message(5))
	if first := f.trim(2, time.Now().Add(time.Hour)); first > 3 {
		t.Fatalf("the stream starts at %d", first)
	}

	// To an upgraded hub, the same stream has a batch in that place which it can read.
	f.stop()
	f.stop = func() {}
	testkit.Must(t, f.streams.DeleteStream(t.Context(), f.streams.Intake.CachedInfo().Config.Name))
	testkit.Must(t, f.streams.Recreate(t.Context()))
	for n := range uint64(5) {
		_, err := f.streams.Publish(t.Context(), jetstream.EventsPrefix+"edge", message(n+1))
		testkit.Must(t, err)
	}
	if f.restart(); f.Stats().Events != 50 || len(f.Stats().Gaps) > 0 {
		t.Errorf("after an upgrade: %+v", f.Stats())
	}
}

func TestSequencesReusedUnderARunningHubAreNoticed(t *testing.T) {
	f := follow(t)
	f.send(message(1), message(2))
	testkit.Must(t, f.streams.DeleteStream(t.Context(), f.streams.Intake.CachedInfo().Config.Name))
	testkit.Must(t, f.streams.Recreate(t.Context()))
	f.send(message(3), message(4))
	testkit.Eventually(t, func() error {
		if stats := f.Stats(); stats.Events != 40 || len(stats.Gaps) != 1 || stats.Gaps[0].Cause != Unread {
			return fmt.Errorf("%+v", stats)
		}
		return nil
	})
}

func TestGrowthIsThatOfTheLastWeek(t *testing.T) {
	now := time.Now()
	for _, tc := range []struct {
		name    string
		daysAgo []int // of segments of 700 bytes
		intake  natsjs.StreamState
		want    float64
	}{
		{"nothing", nil, natsjs.StreamState{}, 0},
		{"a first day is not scaled up", []int{0}, natsjs.StreamState{Msgs: 1, Bytes: 50, FirstTime: now}, 1450},
		{"two days", []int{2, 1}, natsjs.StreamState{Msgs: 1, Bytes: 50, FirstTime: now.Add(-2 * day)}, 1425},
		{"old segments and a trimmed intake add nothing", []int{30, 20, 3}, natsjs.StreamState{Msgs: 1, Bytes: 50, FirstTime: now.Add(-8 * day)}, 200},
	} {
		d := New(Options{})
		for _, ago := range tc.daysAgo {
			d.seals = append(d.seals, seal{time: now.Add(-time.Duration(ago) * day), bytes: 700})
		}
		if d.announce(); d.Growth(tc.intake, now) != tc.want {
			t.Errorf("%s: got %v bytes a day, want %v", tc.name, d.Growth(tc.intake, now), tc.want)
		}
	}
}
