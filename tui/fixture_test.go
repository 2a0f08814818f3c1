package tui

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/jetstream"
)

var noon = time.Date(2026, time.November, 3, 12, 0, 0, 0, time.UTC)

// A recording is a hub's replies, fixed so that screens can be compared to the
// letter. The command's own test drives the dashboard against a real hub.
type recording struct {
	role     jetstream.Role
	rows     []api.Row
	devices  []api.Summary
	basis    api.Basis
	status   api.Status
	err      error
	asked    []api.TopRequest
	recounts int
}

func (r *recording) Invite() jetstream.Invite {
	return jetstream.Invite{URL: "nats://127.0.0.1:4222", Role: r.role}
}

func (r *recording) Status(context.Context) (api.Status, error) { return r.status, r.err }

func (r *recording) Recount(context.Context) (api.Generation, error) {
	r.recounts++
	return api.Generation{Number: 13, Views: 5000, Seconds: 0.25}, r.err
}

func (r *recording) Top(_ context.Context, request api.TopRequest) (api.Top, error) {
	r.asked = append(r.asked, request)
	top := api.Top{Basis: r.basis, By: request.By}
	for _, row := range r.rows {
		top.Total = api.Total{Videos: top.Total.Videos + 1, Views: top.Total.Views + row.Views, Bytes: top.Total.Bytes + row.Bytes, Watching: top.Total.Watching + row.Watching}
		if len(top.Videos) < api.DefaultLimit && strings.Contains(row.Video, request.Search) {
			top.Videos = append(top.Videos, row)
		}
	}
	if request.Detail {
		top.Detail = new(detail())
	}
	return top, r.err
}

func (r *recording) Video(_ context.Context, request api.VideoRequest) (api.Video, error) {
	row := r.rows[slices.IndexFunc(r.rows, func(row api.Row) bool { return row.Video == request.Video })]
	return api.Video{Basis: r.basis, Row: row, Known: true, Detail: detail()}, r.err
}

func wave(step, phase int) int64 { return int64(60 + 50*math.Sin(float64(step)/9+float64(phase))) }

func detail() api.Detail {
	d := api.Detail{
		Step: "15m", PeakConcurrent: 87, PeakAt: noon.Add(-3 * time.Hour), MeanSeconds: 134,
		Playback: api.Playback{ReportingViews: 800, ConfirmedPlays: 740, Stalls: 12, MeanBitrate: 2450},
		Failures: []api.Failure{{Status: 404, Requests: 31}, {Status: 499, Requests: 9}},
		Breakdowns: map[api.Dimension][]api.Share{
			api.DimDevice:  {{Value: "mobile", Views: 5200}, {Value: "desktop", Views: 3100}, {Value: "tv", Views: 700}},
			api.DimCountry: {{Value: "", Views: 9000}},
			api.DimAgent:   {{Value: "paris", Views: 6000}, {Value: "tokyo", Views: 2990}, {Value: "", Views: 10}},
		},
	}
	for i := range 20 {
		d.Breakdowns[api.DimReferrer] = append(d.Breakdowns[api.DimReferrer], api.Share{Value: fmt.Sprintf("blog%d.example.net", i), Views: int64(2500 / (i + 1))})
	}
	for i := range 96 {
		d.Series = append(d.Series, api.Point{Time: noon.Add(time.Duration(i-96) * 15 * time.Minute), Views: wave(i, 0)})
	}
	return d
}

func busyHub() *recording {
	r := &recording{role: jetstream.Admin, basis: api.Basis{Generation: 12}, status: busyStatus(), devices: someDevices()}
	for i := range 120 {
		counted, fresh := int64(9000/(i+1)), int64(i*37%5*60/(i+1))
		row := api.Row{
			Video: fmt.Sprintf("/vod/lesson-%d", i+1), Views: counted + fresh, ViewsCounted: counted, Estimated: fresh > 0,
			ViewsLow: counted + fresh - fresh/50, ViewsHigh: counted + fresh + fresh/50,
			Viewers: counted * 4 / 5, Requests: counted * 30, Bytes: counted * 41e6, Watching: fresh / 4,
		}
		for step := range sparkSteps {
			row.Spark = append(row.Spark, wave(step, i))
		}
		r.rows = append(r.rows, row)
	}
	r.rows[1].Title = "Coral reefs at night"
	r.rows[2].Title = "東京の夜景を空から見る、四季折々の長い長い旅の記録"
	r.rows[3].Video = "/hls/2026/archive/0b9f6c1e-77d2-4a57-9d0e-5c1f0a3be2aa/director's cut/part-two"
	r.rows[4].Title = "\x1b[2J\x1b]0;owned\a\u202eevil"
	r.rows[5].Title = "❤️ Family 👨‍👩‍👧 day 👍🏽"
	return r
}

func busyStatus() api.Status {
	agent := func(name string, state api.AgentState, seen time.Duration, rate float64, backlog int64, warnings ...string) api.AgentStatus {
		return api.AgentStatus{
			Name: name, State: state, Version: "1.0.0", LastSeen: noon.Add(-seen), Logs: []string{"/var/log/nginx/access.log"},
			EventsPerSecond: rate, Backlog: backlog, SpoolBytes: 2e5 + backlog*900, SpoolMax: 1e9,
			LinesRead: 1_250_000, LinesSkipped: 310_000, LinesUnreadable: 3, Warnings: warnings,
		}
	}
	status := api.Status{
		Version: "1.0.0", Now: noon, Started: noon.Add(-50 * time.Hour),
		Stream: api.StreamStatus{LastSequence: 9100, ReadSequence: 9098, IntakeBytes: 3e6, Events: 1_430_000, SealedEvents: 1_408_000, SegmentBytes: 11e6, Repeats: 420},
		Batch:  api.BatchStatus{EverySeconds: 60, Running: &api.Recount{Started: noon.Add(-2 * time.Second), Progress: 0.4}},
		Speed:  api.SpeedStatus{Events: 30_000, Views: 610, Slices: 4},
		Agents: []api.AgentStatus{
			agent("lagos", api.AgentBehind, time.Second, 9100, 420_000),
			agent("lima", api.AgentWarning, time.Second, 12, 0, "/var/log/nginx/old.log cannot be read: permission denied; add the agent's user to the group adm"),
			agent("paris", api.AgentOK, 0, 340, 0),
			agent("tokyo", api.AgentSilent, 95*time.Second, 210, 0),
		},
		Alerts: []api.Alert{{Kind: "spike", Subject: "/vod/lesson-3", Message: "/vod/lesson-3 has ten times its usual views", Since: noon}},
	}
	for i := range int64(5) {
		status.Batch.Generations = append(status.Batch.Generations, api.Generation{
			Number: uint64(12 - i), Served: i == 0, Created: noon.Add(-time.Duration(58+60*i) * time.Second), Seconds: 0.31,
			Events: 1_400_000 - 30_000*i, Views: 48_000 - 600*i, Videos: 120,
			Accuracy: &api.Accuracy{Videos: 100, Right: 99 - i, WithinBounds: 100, MaxError: 1 + i, ViewersError: 0.004},
		})
	}
	status.Batch.Generations[4].Accuracy = nil
	return status
}

// A user works a dashboard whose clock moves only when told to.
type user struct {
	testing.TB
	*model
	time time.Time
}

func open(tb testing.TB, hub Hub, width, height int) *user {
	u := &user{TB: tb, time: noon}
	u.model = newModel(tb.Context(), hub, Options{}, func() time.Time { return u.time })
	u.send(tea.WindowSizeMsg{Width: width, Height: height})
	return u
}

// send delivers a message and all that follow from it, as Bubble Tea would.
func (u *user) send(message tea.Msg) {
	commands, isBatch := message.(tea.BatchMsg)
	if !isBatch {
		_, command := u.Update(message)
		u.View()
		commands = append(commands, command)
	}
	for _, command := range commands {
		if command != nil {
			u.send(command())
		}
	}
}

func (u *user) wait(seconds int) {
	for range seconds {
		u.time = u.time.Add(time.Second)
		u.send(answer(func() {}))
	}
}

var namedKeys = map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "down": tea.KeyDown, "backspace": tea.KeyBackspace}

// keys presses named keys, and types any other word letter by letter.
func (u *user) keys(words string) {
	for word := range strings.FieldsSeq(words) {
		if code, named := namedKeys[word]; named {
			u.send(tea.KeyPressMsg{Code: code})
			continue
		}
		for _, letter := range word {
			u.send(tea.KeyPressMsg{Code: letter, Text: string(letter)})
		}
	}
}

// sees fails unless one line of the screen has all the parts.
func (u *user) sees(parts ...string) {
	u.Helper()
	for line := range strings.Lines(u.shown.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return
		}
	}
	u.Fatalf("no line has %q in\n%s", parts, u.shown)
}

func (u *user) misses(part string) {
	u.Helper()
	if strings.Contains(u.shown.String(), part) {
		u.Fatalf("%q is in\n%s", part, u.shown)
	}
}
