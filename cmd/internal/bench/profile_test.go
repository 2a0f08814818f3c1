package main

import (
	"context"
	"errors"
	"flag"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/cmd/internal/report"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// These run the hub and the agent inside the test's process, so that -cpuprofile sees them.

var (
	profiledShape = flag.String("shape", "default", "the audience")
	profiledLines = flag.Int("lines", 5_000_000, "log lines")
	profiledLog   = flag.String("log", "", "a log to use instead of a simulated one")
)

func logToProfile(b *testing.B) string {
	if *profiledLog != "" {
		return *profiledLog
	}
	log, chosen := filepath.Join(b.TempDir(), "access.log"), shapes[*profiledShape]
	chosen.Lines = *profiledLines
	_, err := chosen.write(log)
	testkit.Must(b, err)
	return log
}

// batches returns what an agent would send for the log.
func batches(b *testing.B) (encoded [][]byte) {
	log := logToProfile(b)
	parser, err := edge.New(edge.Options{}, nil)
	testkit.Must(b, err)
	_, err = logfile.Scan(b.Context(), logfile.ScanOptions{Edge: parser, Path: log, Workers: 1}, func(_ int, batch *event.Batch) error {
		encoded = append(encoded, batch.Encode(nil))
		return nil
	})
	testkit.Must(b, err)
	return encoded
}

func loadedHub(b *testing.B, encoded [][]byte) *hubtest.Hub {
	h := hubtest.Start(b, hub.Config{})
	for _, data := range encoded {
		h.Publish("edge", data)
	}
	h.Settle()
	return h
}

func BenchmarkIngest(b *testing.B) {
	encoded := batches(b)
	for b.Loop() {
		loadedHub(b, encoded).Stop()
	}
}

func BenchmarkRecount(b *testing.B) {
	h := loadedHub(b, batches(b))
	for b.Loop() {
		h.RunBatch()
	}
}

func BenchmarkAgent(b *testing.B) {
	log := logToProfile(b)
	for b.Loop() {
		h := hubtest.Start(b, hub.Config{})
		ctx, stop := context.WithCancel(b.Context())
		var running errgroup.Group
		running.Go(func() error {
			return agent.Run(ctx, agent.Config{Invite: h.Invite(), Name: "edge", Data: b.TempDir(), Logs: []string{log}})
		})
		testkit.Eventually(b, func() error {
			status, err := h.Status(ctx)
			if err == nil && (len(status.Agents) == 0 || status.Agents[0].LinesRead < int64(*profiledLines)) {
				err = errors.New("the agent is still reading")
			}
			return err
		})
		stop()
		testkit.Must(b, running.Wait())
		h.Stop()
	}
}

func countToProfile(b *testing.B, log string) *report.Report {
	parser, err := edge.New(edge.Options{}, nil)
	testkit.Must(b, err)
	counted, err := report.Count(b.Context(), report.Input{Paths: []string{log}, Edge: parser, Rules: rules.Default()})
	testkit.Must(b, err)
	return counted
}

func BenchmarkReport(b *testing.B) {
	log := logToProfile(b)
	for b.Loop() {
		countToProfile(b, log).Close()
	}
}

func BenchmarkTopOfANewRange(b *testing.B) {
	counted := countToProfile(b, logToProfile(b))
	defer counted.Close()
	for round := 0; b.Loop(); round++ {
		from, to := new(bench).rangeOf(round)
		_, err := counted.Top(api.TopRequest{Range: api.Range{From: from.Format(time.RFC3339), To: to.Format(time.RFC3339)}})
		testkit.Must(b, err)
	}
}
