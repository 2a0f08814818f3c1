package agent

import (
	"io"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/viewtally/viewtally/internal/version"
	"github.com/viewtally/viewtally/jetstream"
)

// maxLogsReported keeps a heartbeat small under a wide glob.
const maxLogsReported = 100

func (p *parts) report() *jetstream.AgentReport {
	usage, status := p.spool.Usage(), p.follower.Status()
	return &jetstream.AgentReport{
		Instance: p.spool.Instance(),
		Version:  version.String(),
		Clock:    time.Now().UTC(),
		Logs:     status.Logs[:min(len(status.Logs), maxLogsReported)],

		Events:     usage.Events,
		Backlog:    usage.Backlog,
		SpoolBytes: usage.Bytes,
		SpoolMax:   p.config.SpoolMax,

		LinesRead:       status.Tally.Read,
		LinesSkipped:    status.Tally.Skipped,
		LinesUnreadable: status.Tally.Unreadable,

		Warnings: p.board.Warnings(),
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (p *parts) writeMetrics(w io.Writer) {
	counter := func(name string, value int64) { metrics.WriteCounterUint64(w, "viewtally_agent_"+name, uint64(value)) }
	gauge := func(name string, value int64) { metrics.WriteGaugeUint64(w, "viewtally_agent_"+name, uint64(value)) }
	report := p.report()
	counter("events_total", report.Events)
	counter("lines_read_total", report.LinesRead)
	counter("lines_skipped_total", report.LinesSkipped)
	counter("lines_unreadable_total", report.LinesUnreadable)
	gauge("backlog_events", report.Backlog)
	gauge("spool_bytes", report.SpoolBytes)
	gauge("spool_max_bytes", report.SpoolMax)
	gauge("warnings", int64(len(report.Warnings)))
	gauge("hub_connected", oneIf(p.link.connected.Load()))
	counter("readings_skipped_total", p.telemetry.Skipped.Load())
	if s := p.subscriber; s != nil {
		counter("mqtt_messages_total", s.Messages.Load())
		counter("mqtt_refused_total", s.Refused.Load())
		gauge("mqtt_connected", oneIf(s.Connected.Load()))
	}
	metrics.WriteProcMetrics(w)
}
