// Campaign runs a hub and three agents as real processes on loopback, does them
// one harm after another, and checks every answer against the known truth.
//
//	go run ./cmd/internal/campaign -faults 1000 -seed 1
//	go run ./cmd/internal/campaign -soak 30m
//
// The seed fixes the faults and the traffic, though not the timing. The faults
// that fill a disk need the right to mount a tmpfs, and are left out without it.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/cmd/internal/rig"
)

type options struct {
	faults int
	seed   uint64
	sites  int
	site   int // this one, from 0
	only   string
	soak   time.Duration
	bin    string
	quick  bool
}

func main() {
	var o options
	flag.IntVar(&o.faults, "faults", 100, "how many faults to inject")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the faults and the traffic")
	flag.IntVar(&o.sites, "sites", 3, "how many hubs, each with its agents and the next seed, share the faults")
	flag.StringVar(&o.only, "only", "", "inject only the faults whose names match this `REGEXP`")
	flag.DurationVar(&o.soak, "soak", 0, "inject none: recount every second for this `TIME`, and check that nothing grows")
	flag.StringVar(&o.bin, "bin", "", "run the programs in this `DIR` instead of building them")
	flag.BoolVar(&o.quick, "quick", false, "never wait for an agent to notice a half-open link by itself")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	dir, err := os.MkdirTemp("", "viewtally-campaign-")
	if err == nil {
		err = run(ctx, o, dir, os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "FAILED: %v\nThe programs' output is in %s.\n", err, dir)
		os.Exit(1)
	}
	os.RemoveAll(dir)
}

func run(ctx context.Context, o options, dir string, out io.Writer) error {
	if o.bin == "" {
		o.bin = dir
		if err := rig.Build(dir); err != nil {
			return err
		}
	}
	if o.soak > 0 {
		return inWorld(ctx, o, dir, out, (*world).soak)
	}
	// Most of a fault's time is spent waiting for agents to try again, so sites run side by side.
	started, tally := time.Now(), &tally{out: out, counts: map[string]int{}, took: map[string]time.Duration{}}
	group, ctx := errgroup.WithContext(ctx)
	o.sites = max(o.sites, 1)
	for i := range o.sites {
		own := o
		own.seed, own.site = o.seed+uint64(i), i
		group.Go(func() error {
			return inWorld(ctx, own, dir, tally, func(w *world, ctx context.Context) error { return w.campaign(ctx, tally) })
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	tally.print()
	_, err := fmt.Fprintf(out, "PASSED: %d faults in %v\n", tally.total, time.Since(started).Round(time.Second))
	return err
}

func inWorld(ctx context.Context, o options, dir string, out io.Writer, work func(*world, context.Context) error) error {
	dir = filepath.Join(dir, fmt.Sprint("seed", o.seed))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	w, err := newWorld(ctx, o, dir, out)
	defer w.close()
	if err == nil {
		err = w.watched(ctx, func(ctx context.Context) error { return work(w, ctx) })
	}
	if err != nil {
		return fmt.Errorf("seed %d: %w", o.seed, err)
	}
	return nil
}
