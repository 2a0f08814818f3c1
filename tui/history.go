package tui

import (
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/tui/axis"
)

const historySeconds = 300

// A history is what the dashboard has seen of the hub's status, second by second.
type history struct {
	newest    time.Time
	fleetRate trace
	uncounted trace            // events in the speed layer
	rates     map[string]trace // by agent
}

// A trace holds one value a second, oldest first.
type trace []int64

// add records a value so many seconds after the last. It bridges a late answer,
// and leaves a longer gap empty.
func (t trace) add(value int64, seconds int) trace {
	for range min(seconds-1, historySeconds) {
		if seconds <= int(staleAfter/time.Second) {
			t = append(t, value)
		} else {
			t = append(t, 0)
		}
	}
	t = append(t, value)
	return t[max(0, len(t)-historySeconds):]
}

// last returns the newest n values, with zeros for the time before the first.
func (t trace) last(n int) trace {
	values := make(trace, max(n, 0))
	copy(values[max(0, len(values)-len(t)):], t[max(0, len(t)-len(values)):])
	return values
}

func (h *history) record(status api.Status, now time.Time) {
	seconds := 1
	if !h.newest.IsZero() {
		if seconds = int(now.Unix() - h.newest.Unix()); seconds < 1 {
			return
		}
	}
	var total int64
	rates := make(map[string]trace, len(status.Agents))
	for _, agent := range status.Agents {
		rates[agent.Name] = h.rates[agent.Name].add(rate(agent), seconds)
		total += rate(agent)
	}
	*h = history{now.Truncate(time.Second), h.fleetRate.add(total, seconds), h.uncounted.add(status.Speed.Events, seconds), rates}
}

// series returns as much of a trace as a chart with so many columns can show.
func (h *history) series(t trace, columns int) axis.Series {
	seconds := min(max(len(t), 60), columns, historySeconds)
	return axis.Series{Start: h.newest.Add(time.Duration(1-seconds) * time.Second), Step: time.Second, Values: t.last(seconds)}
}

// rate is an agent's events a second. A silent agent's last report no longer holds.
func rate(agent api.AgentStatus) int64 {
	if agent.State == api.AgentSilent {
		return 0
	}
	return int64(agent.EventsPerSecond + 0.5)
}
