// Bench measures the built programs beside their peers, in one run, and checks
// that all give the same answers. It needs Linux. A peer that is not installed
// is left out, with a note: duckdb, vlagent and redis-server are looked for on
// PATH, and ClickHouse as the package chdb on NODE_PATH.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
)

// timeLimit stops a run that has gone wrong.
const timeLimit = time.Hour

// A bench is one run, on one log.
type bench struct {
	*rig.Site
	results
	ctx    context.Context
	shape  shape
	rounds int
	span   time.Duration // of each measurement of an agent at rest or under a light load

	log    string
	truth  []audience.Figures
	hub    *rig.Process
	client *api.Client
	// combinedCPU is what the agent took for the log.
	combinedCPU time.Duration
}

// The jobs run in this order. Those after ingest use its hub, so it always runs.
var jobs = []struct {
	name string
	run  func(*bench) error
}{
	{"report", (*bench).report},
	{"ingest", (*bench).ingest},
	{"json", (*bench).ingestJSON},
	{"recount", (*bench).recount},
	{"top", (*bench).top},
	{"query", (*bench).query},
	{"questions", (*bench).questions},
	{"restart", (*bench).restart},
	{"idle", (*bench).idle},
	{"wear", (*bench).wear},
	{"size", (*bench).size},
	{"live", (*bench).live},
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, job := range jobs {
		names = append(names, job.name)
	}
	shapeName := flag.String("shape", "default", "the audience: "+strings.Join(slices.Sorted(maps.Keys(shapes)), ", "))
	lines := flag.Int("lines", 5_000_000, "log lines")
	seed := flag.Uint64("seed", 1, "random seed")
	rounds := flag.Int("rounds", 5, "how often to time each whole job; the median counts")
	span := flag.Duration("span", time.Minute, "how long to watch an agent in each part of the job wear")
	only := flag.String("jobs", strings.Join(names, ","), "what to measure")
	flag.Parse()

	chosen, ok := shapes[*shapeName]
	if !ok {
		log.Fatalf("there is no shape %q", *shapeName)
	}
	chosen.Lines, chosen.Seed = *lines, *seed
	fmt.Printf("Shape %s, %d lines, seed %d\n\n", *shapeName, *lines, *seed)
	if err := run(chosen, *rounds, *span, strings.Split(*only, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(chosen shape, rounds int, span time.Duration, only []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	dir, err := os.MkdirTemp("", "viewtally-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := rig.Build(dir); err != nil {
		return err
	}
	b := &bench{ctx: ctx, shape: chosen, rounds: rounds, span: span}
	if b.Site, err = rig.NewSite(dir, dir); err != nil {
		return err
	}
	defer b.Close()
	b.log = b.Path("access.log")
	if b.truth, err = chosen.write(b.log); err != nil {
		return err
	}

	b.header()
	for _, job := range jobs {
		if job.name == "ingest" || slices.Contains(only, job.name) {
			if err := job.run(b); err != nil {
				return fmt.Errorf("%s: %w", job.name, err)
			}
		}
	}
	b.footer()
	return nil
}

// views returns the true number of views.
func (b *bench) views() (views int64) {
	for _, figures := range b.truth {
		views += figures.Views
	}
	return views
}
