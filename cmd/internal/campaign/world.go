package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/jetstream"
)

// patience is how long the programs have to get over one fault.
const patience = 90 * time.Second

// A world is the programs under test, what they have been fed, and the judge of their answers.
type world struct {
	options
	*rig.Site
	out    io.Writer
	random *rand.Rand

	hub     *rig.Process
	metrics string // the hub's HTTP address
	edges   []*edge
	client  *api.Client
	disks   map[string]*disk // by the name of their user; empty without the right to mount

	traffic *traffic
	checker *checker
}

// An edge is an agent, its log, and its link to the hub.
type edge struct {
	*rig.Process
	name, log, http    string
	agent              string // the name that the hub knows it by
	link               *link
	rotations, renames int
}

// newWorld starts everything. The caller must close the result, even after an error.
func newWorld(ctx context.Context, o options, dir string, out io.Writer) (w *world, err error) {
	w = &world{options: o, out: out, random: rand.New(rand.NewPCG(o.seed, 1)), traffic: newTraffic(o.seed), disks: map[string]*disk{}}
	if w.Site, err = rig.NewSite(o.bin, dir); err != nil {
		return w, err
	}
	if w.metrics, err = freeport.Loopback(); err != nil {
		return w, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	w.mount("hub")
	if w.hub, err = w.StartHub(ctx, "--batch-every", "1s", "--http", w.metrics); err != nil {
		return w, err
	}
	for i := range 3 {
		if err := w.addEdge(ctx, fmt.Sprint("edge", i)); err != nil {
			return w, err
		}
	}
	invite, err := jetstream.ReadInvite(w.AdminInvite())
	if err == nil {
		w.client, err = api.Connect(invite, nats.ReconnectWait(5*time.Millisecond), nats.ReconnectJitter(0, 0))
	}
	w.checker = &checker{client: w.client, traffic: w.traffic}
	return w, err
}

func (w *world) mount(name string) {
	if w.options.soak > 0 {
		return
	}
	if d, err := mountDisk(w.Path(name)); err == nil {
		w.disks[name] = d
	} else if name == "hub" {
		fmt.Fprintf(w.out, "Leaving out full disks, since a tmpfs cannot be mounted: %v\n", err)
	}
}

func (w *world) addEdge(ctx context.Context, name string) (err error) {
	e := &edge{name: name, agent: name, log: w.Path(name + ".log")}
	if e.link, err = newLink(w.Address); err != nil {
		return err
	}
	w.edges = append(w.edges, e)
	w.mount(name)
	e.http, err = freeport.Loopback()
	if err = errors.Join(err, os.WriteFile(e.log, nil, 0o600)); err != nil {
		return err
	}
	if e.Process, err = w.StartAgent(ctx, name, "--hub", "nats://"+e.link.address(), "--http", e.http, "--flush", "5ms", e.log); err != nil {
		return err
	}
	return e.await(ctx)
}

func (w *world) close() {
	if w.client != nil {
		w.client.Close()
	}
	w.Close()
	for _, e := range w.edges {
		e.link.close()
	}
	for _, d := range w.disks {
		d.unmount()
	}
}

// watched does some work while the checker judges a stream of answers, and ends with an exact count.
func (w *world) watched(ctx context.Context, work func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	watching, stop := context.WithCancel(ctx)
	group.Go(func() error { return w.checker.watch(watching) })
	group.Go(func() error {
		defer stop()
		if err := work(ctx); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := w.settle(ctx); err != nil {
			return err
		}
		return errors.Join(w.recount(ctx), w.verify(ctx, false))
	})
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Fprintf(w.out, "Seed %d: %d events, none lost and none counted twice; %d replies judged, %d of them exact.\n",
		w.seed, w.traffic.written().requests, w.checker.replies, w.checker.exact)
	return nil
}

// settle waits until the hub has every event and no gap.
func (w *world) settle(ctx context.Context) error {
	var status api.Status
	err := rig.Await(ctx, func() (bool, error) {
		for _, p := range w.processes() {
			if p.Exited() {
				return false, fmt.Errorf("a program has exited: %s", p.Log())
			}
		}
		latest, err := w.client.Status(ctx)
		if err == nil {
			status = latest
		}
		return err == nil && status.Stream.Events >= w.traffic.written().requests && len(status.Stream.Gaps) == 0 && !status.Speed.CatchingUp, nil
	})
	if err != nil {
		return fmt.Errorf("the hub has %d events of %d, and warns %q: %w", status.Stream.Events, w.traffic.written().requests, status.Warnings, err)
	}
	top, err := w.checker.ask(ctx)
	if err == nil && top.Total.Requests != w.traffic.written().requests {
		err = fmt.Errorf("the hub counts %d requests of %d", top.Total.Requests, w.traffic.written().requests)
	}
	return err
}

// recount demands an exact answer, which the checker then compares with the whole truth.
func (w *world) recount(ctx context.Context) error {
	if _, err := w.client.Recount(ctx); err != nil {
		return err
	}
	var top api.Top
	err := rig.Await(ctx, func() (_ bool, err error) {
		top, err = w.checker.ask(ctx)
		return top.Exact, err
	})
	if err != nil {
		return fmt.Errorf("after a recount, with warnings %q: %w", top.Warnings, err)
	}
	return nil
}

// verify demands that no damage is left, once the hub has been allowed to repair or not.
func (w *world) verify(ctx context.Context, repair bool) error {
	found, err := api.Call[api.Verification](ctx, w.client, api.VerifySubject, api.VerifyRequest{Repair: repair})
	if err == nil && found.Damaged > found.Repaired {
		err = fmt.Errorf("verify leaves damage: %+v", found.Damage)
	}
	return err
}

func (w *world) processes() []*rig.Process {
	all := []*rig.Process{w.hub}
	for _, e := range w.edges {
		all = append(all, e.Process)
	}
	return all
}

func (w *world) anyEdge() *edge { return w.edges[w.random.IntN(len(w.edges))] }

// pause lets a random time of up to most go by, so that faults land at every stage of the work.
func (w *world) pause(most time.Duration) { time.Sleep(time.Duration(w.random.Int64N(int64(most)))) }
