package clustered

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func TestKillingAnyProcessLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newSite(t), 3*time.Minute, "edge2", "edge3")
	for _, name := range []string{"hub", "hub2"} {
		f.addHub(name, "--batch-every", "0", "--split-from", "1")
	}
	logs := []*bytes.Buffer{{}, {}, {}}
	truth, err := audience.Write(audience.Options{Lines: 900_000, Videos: 500}, logs[0], logs[1], logs[2])
	testkit.Must(t, err)
	load, endLoad := context.WithCancel(f.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer endLoad()
	var agents []*rig.Process
	for i, log := range logs {
		name := fmt.Sprint("edge", i+1)
		testkit.Must(t, f.Admit(f.ctx, name, "agent"))
		running.Go(func() { drip(load, t, log, f.Path(name+".log")) })
		agent, err := f.StartAgent(f.ctx, name, f.Path(name+".log"))
		testkit.Must(t, err)
		agents = append(agents, agent)
	}
	testkit.Must(t, f.Admit(f.ctx, "dashboard", "reader"))
	running.Go(func() { keepAsking(load, t, f.invite("dashboard")) })
	f.await("segments were sealed", func() bool { return f.status().Stream.Segments >= 4 })

	agents[0].Kill()
	testkit.Must(t, agents[0].Start())

	node := f.intakeLeader()
	node.Kill()
	f.awaitNewEvents()
	f.run("batch", "run")
	testkit.Must(t, node.Start())

	// A stopped follower holds a task, so the recount cannot end before the kill.
	for _, killLeader := range []bool{true, false} {
		leader, follower := f.roles()
		follower.Signal(syscall.SIGSTOP)
		recounted := make(chan error, 1)
		go func() { _, err := f.client.Recount(f.ctx); recounted <- err }()
		victim := follower
		if f.recountAt(leader); killLeader {
			victim = leader
		}
		victim.Kill()
		follower.Signal(syscall.SIGCONT)
		testkit.Must(t, <-recounted)
		f.awaitNewEvents()
		testkit.Must(t, errors.Join(victim.Start(), f.AwaitMember(f.ctx, victim)))
	}

	endLoad()
	running.Wait()
	f.await("all events had come", func() bool {
		top, err := f.client.Top(f.ctx, api.TopRequest{})
		return err == nil && top.Total.Requests >= rig.Requests(truth)
	})
	leader, _ := f.roles()
	f.await("a shared recount was exact", func() bool {
		f.run("batch", "run")
		return strings.HasSuffix(leader.Log(), "done_by_others=1\n") && f.status().Exact
	})
	f.everyHub("all the kills", exactly(truth))
	f.run("verify")
}

func exactly(truth []audience.Figures) func(api.Top) error {
	return func(top api.Top) error {
		if !top.Exact {
			return errors.New("the reply is not exact")
		}
		return rig.Compare(top, truth)
	}
}

// drip writes half of a log at once, then a little at a time, and the rest when ctx ends.
func drip(ctx context.Context, t *testing.T, log *bytes.Buffer, path string) {
	file, err := os.Create(path)
	for size := log.Len() / 2; err == nil && log.Len() > 0; size = 16 << 10 {
		if _, err = file.Write(log.Next(size)); ctx.Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}
	if err = errors.Join(err, file.Close()); err != nil {
		t.Error(err)
	}
}

// keepAsking fails the test if a reader goes without an answer for ten seconds.
func keepAsking(ctx context.Context, t *testing.T, invite jetstream.Invite) {
	client, err := api.Connect(invite)
	if err != nil {
		t.Error(err)
		return
	}
	defer client.Close()
	var longest time.Duration
	for answered := time.Now(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		_, err := client.Top(ctx, api.TopRequest{})
		if longest = max(longest, time.Since(answered)); err == nil {
			answered = time.Now()
		}
	}
	if t.Log("the longest wait for an answer was", longest); longest > 10*time.Second {
		t.Fail()
	}
}

func (f *fleet) status() api.Status {
	status, _ := f.client.Status(f.ctx) // callers wait for a good one
	return status
}

func (f *fleet) awaitNewEvents() {
	f.tb.Helper()
	var before int64
	f.await("new events came", func() bool {
		events := f.status().Stream.Events
		if before == 0 {
			before = events
		}
		return events > before+2000
	})
}

// recountAt returns once a hub has put tasks on the queue.
func (f *fleet) recountAt(hub *rig.Process) {
	f.tb.Helper()
	js := f.jetStream()
	queued := func() uint64 {
		if stream, err := js.Stream(f.ctx, "VIEWTALLY_TASKS"); err == nil {
			return stream.CachedInfo().State.Msgs
		}
		return 0
	}
	// The stopped hub takes its share of requests, so some more are sent.
	f.await(fmt.Sprint("process ", hub.PID(), " was recounting"), func() bool {
		brief, cancel := context.WithTimeout(f.ctx, 100*time.Millisecond)
		defer cancel()
		_, _ = f.client.Recount(brief)
		return queued() > 0
	})
}

func (f *fleet) jetStream() natsjs.JetStream {
	conn, err := f.client.Invite().Connect()
	testkit.Must(f.tb, err)
	f.tb.Cleanup(conn.Close)
	js, err := natsjs.New(conn)
	testkit.Must(f.tb, err)
	return js
}

func (f *fleet) intakeLeader() *rig.Process {
	stream, err := f.jetStream().Stream(f.ctx, "VIEWTALLY_INTAKE")
	testkit.Must(f.tb, err)
	info := stream.CachedInfo()
	if info.Config.Replicas != 3 {
		f.tb.Fatalf("the stream has %d replicas", info.Config.Replicas)
	}
	number, err := strconv.Atoi(strings.TrimPrefix(info.Cluster.Leader, "nats"))
	testkit.Must(f.tb, err)
	return f.Nodes[number]
}
