// Package fleet remembers what agents last said of themselves, across restarts
// of the hub, so that one which has gone quiet shows as silent.
package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const (
	// SilentAfter is how long an agent may be quiet before it counts as silent, on a quick link.
	SilentAfter = 5 * jetstream.HeartbeatInterval
	saveEvery   = time.Minute
	// A backlog below this is only the batches in flight.
	behindFrom  = 20_000
	skewAllowed = time.Minute
	// What an agent says is cut to these, so that none can outgrow a reply.
	maxTexts, maxText = 10, 600
)

var format = envelope.Format{Name: "agent's state", Magic: "VTa", Version: 1}

// A Fleet is the agents that a hub has heard from. It is safe for concurrent use.
type Fleet struct {
	bucket *streams.Bucket

	mu     sync.Mutex
	agents map[string]*agent
}

type agent struct {
	Report   jetstream.AgentReport `json:"report"`
	LastSeen time.Time             `json:"last_seen"`

	rate       float64
	rateSince  time.Time
	rateEvents int64
	previous   string    // the instance before the last
	twinSeen   time.Time // when two instances last took turns
	saved      time.Time
}

// silentAfter allows for the speed of the agent's link.
func (a *agent) silentAfter() time.Duration {
	return jetstream.Patience(SilentAfter, time.Duration(a.Report.HandshakeSeconds*float64(time.Second)))
}

// Open reads the agents known before.
func Open(ctx context.Context, bucket *streams.Bucket) (*Fleet, error) {
	f := &Fleet{bucket: bucket, agents: map[string]*agent{}}
	// Keys with a dot are not agents.
	entries, err := bucket.All(ctx, "*")
	if err != nil {
		return nil, fmt.Errorf("read agents: %w", err)
	}
	for name, stored := range entries {
		payload, err := format.Open(stored)
		if errors.Is(err, envelope.ErrNewer) {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		// A damaged entry is replaced at the agent's next heartbeat.
		var a agent
		if err == nil && json.Unmarshal(payload, &a) == nil {
			a.saved, f.agents[name] = a.LastSeen, &a
		}
	}
	return f, nil
}

// Hear takes in an agent's report, and stores it if the agent is new.
func (f *Fleet) Hear(ctx context.Context, name string, report jetstream.AgentReport, now time.Time) error {
	if f.Overhear(name, report, now) {
		return nil
	}
	return f.Save(ctx, false)
}

// Overhear takes in a report that another hub answers, and reports whether the agent has been stored.
func (f *Fleet) Overhear(name string, report jetstream.AgentReport, now time.Time) (stored bool) {
	report.Version, report.Instance = clip(report.Version), clip(report.Instance)
	report.Logs, report.Warnings = clipAll(report.Logs), clipAll(report.Warnings)
	f.mu.Lock()
	defer f.mu.Unlock()
	a, known := f.agents[name]
	if !known {
		a = new(agent)
		f.agents[name] = a
	}
	a.hear(report, now)
	return !a.saved.IsZero()
}

func (a *agent) hear(report jetstream.AgentReport, now time.Time) {
	if report.Instance != a.Report.Instance {
		if report.Instance == a.previous {
			a.twinSeen = now
		}
		a.previous = a.Report.Instance
	}
	elapsed := now.Sub(a.rateSince)
	if restarted := report.Events < a.rateEvents || elapsed > a.silentAfter(); restarted {
		a.rate, a.rateSince, a.rateEvents = 0, now, report.Events
	} else if elapsed >= jetstream.HeartbeatInterval/2 {
		a.rate, a.rateSince, a.rateEvents = float64(report.Events-a.rateEvents)/elapsed.Seconds(), now, report.Events
	}
	a.Report, a.LastSeen = report, now
}

// Save stores the agents whose stored state is a minute old, or all that have any news.
func (f *Fleet) Save(ctx context.Context, all bool) (err error) {
	due := map[string][]byte{}
	f.mu.Lock()
	for name, a := range f.agents {
		if a.LastSeen.After(a.saved) && (all || time.Since(a.saved) >= saveEvery) {
			if payload, err := json.Marshal(a); err == nil {
				due[name], a.saved = format.Wrap(payload), a.LastSeen
			}
		}
	}
	f.mu.Unlock()
	for name, data := range due {
		if failed := f.store(ctx, name, data); failed != nil {
			if err = fmt.Errorf("store the state of agent %s: %w", name, failed); !errors.Is(err, envelope.ErrNewer) {
				break
			}
		}
	}
	return err
}

// store leaves alone what a newer hub has written since this one started.
func (f *Fleet) store(ctx context.Context, name string, data []byte) error {
	if stored, err := f.bucket.Get(ctx, name); err == nil {
		if _, err := format.Open(stored); errors.Is(err, envelope.ErrNewer) {
			return err
		}
	}
	return f.bucket.Put(ctx, name, data)
}

// ErrUnknown means that no agent has reported under a name.
var ErrUnknown = errors.New("no such agent")

// Forget drops an agent, which will then not be missed.
func (f *Fleet) Forget(ctx context.Context, name string) error {
	f.mu.Lock()
	_, known := f.agents[name]
	delete(f.agents, name)
	f.mu.Unlock()
	if !known {
		return ErrUnknown
	}
	return f.bucket.Put(ctx, name, nil) // which other hubs can tell from an entry that is lost
}

// DropForgotten drops the silent agents that another hub has forgotten.
func (f *Fleet) DropForgotten(ctx context.Context) error {
	for _, a := range f.Agents(time.Now()) {
		if a.State != api.AgentSilent {
			continue
		}
		if stored, err := f.bucket.Get(ctx, a.Name); err == nil && len(stored) == 0 {
			f.mu.Lock()
			delete(f.agents, a.Name)
			f.mu.Unlock()
		} else if err != nil && !errors.Is(err, streams.ErrNoEntry) {
			return err
		}
	}
	return nil
}

// Agents returns every agent's state, by name.
func (f *Fleet) Agents(now time.Time) []api.AgentStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	agents := make([]api.AgentStatus, 0, len(f.agents))
	for name, a := range f.agents {
		agents = append(agents, a.status(name, now))
	}
	slices.SortFunc(agents, func(a, b api.AgentStatus) int { return cmp.Compare(a.Name, b.Name) })
	return agents
}

func (a *agent) status(name string, now time.Time) api.AgentStatus {
	r := &a.Report
	skew := r.Clock.Sub(a.LastSeen)
	status := api.AgentStatus{
		Name: name, State: api.AgentOK, Version: r.Version, LastSeen: a.LastSeen.UTC(), Logs: r.Logs,
		SkewSeconds: skew.Round(time.Millisecond).Seconds(),
		Events:      r.Events, EventsPerSecond: math.Round(a.rate*10) / 10, Backlog: r.Backlog,
		SpoolBytes: r.SpoolBytes, SpoolMax: r.SpoolMax,
		LinesRead: r.LinesRead, LinesSkipped: r.LinesSkipped, LinesUnreadable: r.LinesUnreadable,
		Warnings: slices.Clip(r.Warnings),
	}
	if now.Sub(a.twinSeen) < a.silentAfter() {
		status.Warnings = append(status.Warnings, `two live agents use this name; give each its own with "viewtally invite NAME"`)
	}
	if skew.Abs() > skewAllowed {
		status.Warnings = append(status.Warnings, fmt.Sprintf("its clock is %s off the hub's, so its views land at the wrong time; set up NTP on both", text.Duration(skew.Abs())))
	}
	switch {
	case now.Sub(a.LastSeen) > a.silentAfter():
		status.State, status.EventsPerSecond = api.AgentSilent, 0
	case len(status.Warnings) > 0:
		status.State = api.AgentWarning
	case r.Backlog >= behindFrom:
		status.State = api.AgentBehind
	}
	return status
}

// Warnings says which agents' views are missing from answers.
func Warnings(agents []api.AgentStatus, now time.Time) (warnings []string) {
	const most = 5
	for _, a := range agents {
		switch {
		case a.State == api.AgentSilent:
			warnings = append(warnings, Silence(a, now))
		case a.Backlog >= behindFrom:
			warnings = append(warnings, fmt.Sprintf("agent %s has yet to deliver %s", a.Name, text.Plural(a.Backlog, "event")))
		}
	}
	if len(warnings) > most {
		warnings = append(warnings[:most-1], fmt.Sprintf(`%d more agents are silent or behind; "viewtally status" lists them`, len(warnings)-most+1))
	}
	return warnings
}

// Silence says what a silent agent means, and what to do about it.
func Silence(a api.AgentStatus, now time.Time) string {
	return fmt.Sprintf(`agent %s has been silent for %s, so its newest views are missing; start it, or "viewtally revoke %[1]s" if it is gone for good`,
		a.Name, text.Duration(now.Sub(a.LastSeen)))
}

func clip(s string) string { return s[:min(len(s), maxText)] }

func clipAll(texts []string) []string {
	texts = texts[:min(len(texts), maxTexts)]
	for i := range texts {
		texts[i] = clip(texts[i])
	}
	return texts
}
