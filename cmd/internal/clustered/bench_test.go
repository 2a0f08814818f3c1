package clustered

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

var lines = flag.Int("lines", 50_000_000, "log lines that BenchmarkSharedRecount counts")

// usage returns the CPU seconds that a process has had, and its resident megabytes. It needs Linux.
func usage(tb testing.TB, p *rig.Process) (seconds, megabytes float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
	testkit.Must(tb, err)
	field := func(number int) float64 {
		value, err := strconv.ParseFloat(strings.Fields(string(stat))[number-1], 64)
		testkit.Must(tb, err)
		return value
	}
	return (field(14) + field(15)) / 100, field(24) * float64(os.Getpagesize()) / 1e6
}

// cpuOf returns the CPU seconds that each process takes during some work.
func cpuOf(tb testing.TB, work func(), processes ...*rig.Process) []float64 {
	seconds := make([]float64, len(processes))
	for i, p := range processes {
		seconds[i], _ = usage(tb, p)
	}
	work()
	for i, p := range processes {
		after, _ := usage(tb, p)
		seconds[i] = after - seconds[i]
	}
	return seconds
}

// BenchmarkSharedRecount gives the CPU time of "batch run" at one hub on a cluster, and then
// at each of two. That includes sending the generation, fetching it and serving it.
func BenchmarkSharedRecount(b *testing.B) {
	// A machine's speed drifts, so one hub and two take turns.
	const turns, runs = 4, 3
	f := newFleet(b, newSite(b), 20*time.Minute)
	flags := []string{"--batch-every", "0", "--split-from", "1"}
	f.addHub("hub", flags...)
	importing := f.Command(f.ctx, "import", "-", "--path", "/access.log")
	log, err := importing.StdinPipe()
	importing.Stderr = os.Stderr
	testkit.Must(b, errors.Join(err, importing.Start()))
	truth, err := audience.Write(audience.Options{Lines: *lines}, log)
	testkit.Must(b, errors.Join(err, log.Close(), importing.Wait()))

	type sums struct {
		cpu          [2]float64 // the leader's, and the other's
		count, reply float64
	}
	measure := func(b *testing.B, into *sums, hubs ...*rig.Process) {
		f.run("batch", "run")
		started := time.Now()
		for i, seconds := range cpuOf(b, func() {
			for range runs {
				made, err := f.client.Recount(f.ctx)
				testkit.Must(b, err)
				into.count += made.Seconds
			}
		}, hubs...) {
			into.cpu[i] += seconds
		}
		into.reply += time.Since(started).Seconds()
		f.everyHub("after a recount", exactly(truth))
	}
	f.addHub("hub2", flags...)
	// With half of the cores each, hubs are as on two machines. With all, they take turns on them.
	for _, cores := range []int{max(runtime.NumCPU()/2, 1), runtime.NumCPU()} {
		b.Run(fmt.Sprint("cores=", cores), func(b *testing.B) {
			start := func(hub *rig.Process) {
				hub.Env = append(hub.Env, fmt.Sprint("GOMAXPROCS=", cores))
				testkit.Must(b, errors.Join(hub.Start(), f.AwaitMember(f.ctx, hub)))
			}
			var alone, two sums
			for range turns {
				for _, hub := range f.hubs {
					_, err := hub.Stop()
					testkit.Must(b, err)
				}
				start(f.hubs[0])
				measure(b, &alone, f.hubs[0])
				start(f.hubs[1])
				leader, follower := f.roles()
				measure(b, &two, leader, follower)
			}
			for name, s := range map[string]sums{"alone": alone, "two": two} {
				b.ReportMetric(s.count/(turns*runs), name+"-count-s")
				b.ReportMetric(s.reply/(turns*runs), name+"-reply-s")
			}
			b.ReportMetric(alone.cpu[0]/(turns*runs), "alone-cpu-s")
			b.ReportMetric(100*two.cpu[0]/alone.cpu[0], "leader-%")
			b.ReportMetric(100*two.cpu[1]/alone.cpu[0], "follower-%")
		})
	}
}

// BenchmarkThousandAgents has 1,000 connections each send what a busy agent does, for 20 seconds.
func BenchmarkThousandAgents(b *testing.B) {
	b.Run("embedded", func(b *testing.B) {
		f := &fleet{Cluster: &rig.Cluster{Site: newSite(b)}, tb: b, ctx: b.Context()}
		hub, err := f.StartHub(f.ctx)
		testkit.Must(b, err)
		f.client, err = f.Connect()
		testkit.Must(b, err)
		defer f.client.Close()
		f.hubs = append(f.hubs, hub)
		f.simulate(b)
	})
	b.Run("cluster", func(b *testing.B) {
		f := newFleet(b, newSite(b), 10*time.Minute, agentNames()...)
		f.addHub("hub")
		f.simulate(b)
	})
}

func agentNames() (names []string) {
	for i := range 1000 {
		names = append(names, fmt.Sprint("sim", i))
	}
	return names
}

func (f *fleet) simulate(b *testing.B) {
	const seconds = 20
	var invites []jetstream.Invite
	for _, name := range agentNames() {
		invite := f.client.Invite()
		if invite.Cluster {
			invite.Name, invite.InboxPrefix = name, jetstream.InboxPrefix(name)
			invite.Use(jetstream.Login{User: name, Password: rig.Password})
		} else {
			var err error
			invite, err = api.Call[jetstream.Invite](f.ctx, f.client, api.InviteSubject, api.InviteRequest{Name: name})
			testkit.Must(b, err)
		}
		invites = append(invites, invite)
	}
	var sent atomic.Int64
	processes, started := slices.Concat(f.hubs, f.Nodes), time.Now()
	cpu := cpuOf(b, func() {
		var agents errgroup.Group
		for _, invite := range invites {
			agents.Go(func() error { return actAsAgent(f.ctx, invite, seconds, &sent) })
		}
		testkit.Must(b, agents.Wait())
	}, processes...)
	elapsed := time.Since(started).Seconds()
	f.run("batch", "run")
	status := f.status()
	if status.Stream.Events != sent.Load() || len(status.Agents) != len(invites) || len(status.Warnings) > 0 {
		b.Fatalf("%d events of %d came, from %d agents, with the warnings %q", status.Stream.Events, sent.Load(), len(status.Agents), status.Warnings)
	}
	b.ReportMetric(float64(sent.Load())/elapsed, "events/s")
	b.ReportMetric(float64(status.Stream.IntakeBytes)/float64(sent.Load()), "intake-B/event")
	b.ReportMetric(float64(status.Stream.SegmentBytes)/float64(status.Stream.SealedEvents), "segment-B/event")
	for i, p := range processes {
		name := strings.TrimSuffix(p.Output[len(f.Dir)+1:], ".out")
		_, megabytes := usage(b, p)
		b.ReportMetric(cpu[i]/elapsed, name+"-cores")
		b.ReportMetric(megabytes, name+"-MB")
	}
}

// actAsAgent sends a batch of 20 requests each second, and a heartbeat every other.
func actAsAgent(ctx context.Context, invite jetstream.Invite, seconds int, sent *atomic.Int64) error {
	time.Sleep(rand.N(jetstream.HeartbeatInterval))
	conn, err := invite.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	viewers, position, tick := rand.Uint64(), uint64(0), time.NewTicker(time.Second)
	defer tick.Stop()
	for second := range seconds {
		events := make([]event.Event, 20)
		for i := range events {
			position++
			viewer := (viewers + position%80) * 0x9e3779b97f4a7c15
			events[i] = event.Event{
				Source: event.Source{1}, Position: position, Time: time.Now().UnixMilli(), Viewer: viewer, Method: event.Get, Status: 200,
				Bytes: 500_000 + rand.Int64N(500_000), Path: fmt.Appendf(nil, "/vod/v%d/720p/seg_%d.ts", viewer%20_000, position/80),
				UserAgent: fmt.Appendf(nil, "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/%d.0", 100+viewer%30),
			}
		}
		batch := event.BatchOf(events...)
		if _, err := conn.RequestWithContext(ctx, jetstream.EventsPrefix+invite.Name, batch.Encode(nil)); err != nil {
			return err
		}
		if sent.Add(int64(len(events))); second%2 == 1 {
			beat, _ := json.Marshal(jetstream.Heartbeat{Report: &jetstream.AgentReport{Instance: invite.Name, Clock: time.Now(), Events: int64(position)}, Sent: batch.Extents()})
			if _, err := conn.RequestWithContext(ctx, jetstream.HeartbeatPrefix+invite.Name, beat); err != nil {
				return err
			}
		}
		<-tick.C
	}
	return nil
}
