package tui

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/tui/draw"
)

const (
	staleAfter = 4 * time.Second // without a status, the hub counts as away
	toastLasts = 4 * time.Second
)

// A period is a range that the keys can choose.
type period struct{ short, long, last, spark string }

var periods = []period{
	{"all", "of all time", "", "24 HOURS"},
	{"1h", "in the last hour", "1h", "1 HOUR"},
	{"24h", "in the last 24 hours", "24h", "24 HOURS"},
	{"7d", "in the last 7 days", "7d", "7 DAYS"},
	{"30d", "in the last 30 days", "30d", "30 DAYS"},
}

// A session is what all screens share.
type session struct {
	ctx context.Context
	hub Hub
	now time.Time

	status   feed[api.Empty, api.Status]
	history  history
	period   int // in periods
	pausedAt time.Time
	tab      int // the screen on show

	toast   draw.Line
	toastAt time.Time
}

func (s *session) poll() tea.Cmd {
	return s.status.poll(s, api.Empty{}, func(ctx context.Context, _ api.Empty) (api.Status, error) { return s.hub.Status(ctx) })
}

func (s *session) paused() bool { return !s.pausedAt.IsZero() }

// away reports whether the figures on show have stopped coming.
func (s *session) away() bool {
	overdue := s.status.asking && s.now.Sub(s.status.since) > staleAfter
	return s.status.err != nil || overdue
}

// whyAway says what is wrong with the hub, and what to do about it.
func (s *session) whyAway() string {
	if err := s.status.err; err != nil && !errors.Is(err, api.ErrNoHub) {
		return err.Error()
	}
	return "No answer from the hub at " + s.hub.Invite().URL + "; trying again."
}

func (s *session) isAdmin() bool { return s.hub.Invite().Role == jetstream.Admin }

// say shows a message in place of the keys for a moment.
func (s *session) say(message draw.Line) { s.toast, s.toastAt = message, s.now }

func (s *session) timeRange() api.Range { return api.Range{Last: periods[s.period].last} }

// pressPeriod handles the keys that change the range.
func (s *session) pressPeriod(key string) {
	switch key {
	case "r", "right", "l":
		s.period = cycle(s.period, 1, len(periods))
	case "R", "left", "h":
		s.period = cycle(s.period, -1, len(periods))
	}
}

func (s *session) periodChooser() draw.Line {
	names := make([]string, len(periods))
	for i, p := range periods {
		names[i] = p.short
	}
	return chooser(names, &s.period)
}

// chooser shows a row of choices, and the one in force in brackets.
func chooser(names []string, chosen *int) (line draw.Line) {
	for i, name := range names {
		choice := draw.Faint.Text(" " + name + " ")
		if i == *chosen {
			choice = draw.Key.Text("[" + name + "]")
		}
		line = append(line, choice.OnClick(func() { *chosen = i })...)
	}
	return line
}

func cycle(i, by, length int) int { return (i + by + length) % length }
