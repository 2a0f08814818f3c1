package agent_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/testkit"
)

// BenchmarkLogToHub gives the lines that an agent, in a process of its own,
// takes from a log through its synced spool to a hub in one second of CPU.
func BenchmarkLogToHub(b *testing.B) {
	const lines = 2_000_000
	var cpu time.Duration
	for b.Loop() {
		s := newSite(b)
		s.config.Flush = 0
		for s.Written < lines {
			s.Log(s.log, 10_000)
		}
		process := s.spawnAgent()
		s.awaitAll(0)
		s.stopAgent()
		cpu += process.ProcessState.UserTime() + process.ProcessState.SystemTime()
		s.must(os.Remove(s.log))
	}
	b.ReportMetric(float64(b.N*lines)/cpu.Seconds(), "lines/cpu-s")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkViews posts single messages from 64 connections. The clients and the
// hub share the agent's cores.
func BenchmarkViews(b *testing.B) {
	const messages = 100_000
	s := newSite(b)
	s.config.HTTP, s.config.Logs, s.config.Flush = testkit.FreeAddress(b), nil, 0
	process := s.spawnAgent()
	s.awaitMetric("hub_connected", 1)
	for b.Loop() {
		s.postViews(messages)
	}
	sent := b.N * messages
	b.ReportMetric(float64(sent)/b.Elapsed().Seconds(), "messages/s")
	s.awaitAll(sent)
	s.stopAgent()
	b.ReportMetric(float64(sent)/(process.ProcessState.UserTime()+process.ProcessState.SystemTime()).Seconds(), "messages/cpu-s")
}

// BenchmarkLatency gives the time from writing a line to seeing it in the top
// list, on a quiet and on a busy server.
func BenchmarkLatency(b *testing.B) {
	for _, flush := range []time.Duration{agent.DefaultFlush, 5 * time.Millisecond} {
		for _, rate := range []int{200, 100_000} {
			b.Run(fmt.Sprintf("flush=%v/rate=%d", flush, rate), func(b *testing.B) {
				s := newSite(b)
				s.config.Flush = flush
				s.Log(s.log, 1)
				s.spawnAgent()
				s.awaitAll(0)
				var delays []time.Duration
				for b.Loop() {
					delays = append(delays, s.timeWrites(rate)...)
				}
				slices.Sort(delays)
				b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
				b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

// timeWrites writes for three seconds, and returns how long each write took to show.
func (s *site) timeWrites(rate int) (delays []time.Duration) {
	const writes, every = 600, 5 * time.Millisecond
	type write struct {
		at    time.Time
		total int64
	}
	written := make(chan write, writes)
	go func() {
		defer close(written)
		ticks := time.Tick(every)
		for range writes {
			<-ticks
			s.Log(s.log, rate/int(time.Second/every))
			written <- write{time.Now(), int64(s.Written)}
		}
	}()
	reader, err := api.Connect(s.admin)
	s.must(err)
	defer reader.Close()
	var seen write
	for w := range written {
		for seen.total < w.total {
			time.Sleep(time.Millisecond)
			top, err := reader.Top(s.TB.Context(), api.TopRequest{})
			s.must(err)
			seen = write{time.Now(), top.Total.Requests}
		}
		delays = append(delays, seen.at.Sub(w.at))
	}
	return delays
}
