package web

import (
	"fmt"
	"io"
	"net/http"
	"runtime"

	"github.com/VictoriaMetrics/metrics"

	"github.com/viewtally/viewtally/hub/api"
)

// metrics name the agents, so another machine must be a reader.
func (s *site) metrics(w http.ResponseWriter, r *http.Request) error {
	if !isLocal(r) {
		if err := s.admit(r); err != nil {
			return err
		}
	}
	status, err := s.Status(r.Context())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	writeHub(w, status)
	writeFleet(w, status)
	metrics.WriteProcMetrics(w)
	metrics.WriteFDMetrics(w)
	metrics.WriteGaugeUint64(w, "go_goroutines", uint64(runtime.NumGoroutine()))
	return nil
}

func write[Number int | int64 | uint64 | float64](w io.Writer, name string, value Number) {
	metrics.WriteGaugeFloat64(w, "viewtally_hub_"+name, float64(value))
}

func oneIf(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func writeHub(w io.Writer, status api.Status) {
	write(w, fmt.Sprintf("info{version=%q}", status.Version), 1)
	write(w, "events_total", status.Stream.Events)
	write(w, "repeats_total", status.Stream.Repeats)
	write(w, "junk_messages_total", status.Stream.Junk)
	write(w, "sealed_events", status.Stream.SealedEvents)
	write(w, "segment_bytes", status.Stream.SegmentBytes)
	write(w, "intake_bytes", status.Stream.IntakeBytes)
	write(w, "unread_messages", max(status.Stream.LastSequence, status.Stream.ReadSequence)-status.Stream.ReadSequence)
	write(w, "speed_events", status.Speed.Events)
	write(w, "recounts_paused", oneIf(status.Batch.Paused))
	write(w, "generation", status.Generation)
	for _, g := range status.Batch.Generations {
		if g.Served {
			write(w, "generation_timestamp_seconds", g.Created.Unix())
			write(w, "generation_views", g.Views)
			write(w, "recount_seconds", g.Seconds)
		}
	}
	raised := map[string]int{}
	for _, alert := range status.Alerts {
		raised[alert.Kind]++
	}
	for _, kind := range api.AlertKinds {
		write(w, fmt.Sprintf("alerts{kind=%q}", kind), raised[kind])
	}
}

// writeFleet lets one scrape cover agents that a monitor cannot reach.
func writeFleet(w io.Writer, status api.Status) {
	write(w, "agents", len(status.Agents))
	each := func(name string, value func(api.AgentStatus) int64) {
		for _, agent := range status.Agents {
			write(w, fmt.Sprintf("agent_%s{agent=%q}", name, agent.Name), value(agent))
		}
	}
	each("last_seen_timestamp_seconds", func(a api.AgentStatus) int64 { return a.LastSeen.Unix() })
	each("events_total", func(a api.AgentStatus) int64 { return a.Events })
	each("backlog_events", func(a api.AgentStatus) int64 { return a.Backlog })
	each("spool_bytes", func(a api.AgentStatus) int64 { return a.SpoolBytes })
	each("spool_max_bytes", func(a api.AgentStatus) int64 { return a.SpoolMax })
	each("warnings", func(a api.AgentStatus) int64 { return int64(len(a.Warnings)) })
}
