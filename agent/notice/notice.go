// Package notice keeps what an agent's parts want an operator to know.
//
// A warning is logged once, when it is raised, and stays in every heartbeat
// until it is cleared.
package notice

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// hush keeps a condition that comes and goes from filling the log.
	hush = time.Minute
	// maxListed keeps a heartbeat small when a thousand logs fail alike.
	maxListed = 20
)

// A Board holds warnings by topic. It is safe for concurrent use.
type Board struct {
	logger *slog.Logger

	mu      sync.Mutex
	notices map[string]notice
}

type notice struct {
	message string
	until   time.Time // zero while it lasts until cleared
}

func (n notice) stands(now time.Time) bool { return n.until.IsZero() || n.until.After(now) }

// NewBoard returns an empty Board that logs to logger.
func NewBoard(logger *slog.Logger) *Board {
	return &Board{logger: logger, notices: map[string]notice{}}
}

// Raise sets the warning on a topic until Clear is called.
func (b *Board) Raise(topic, message string) { b.put(topic, notice{message: message}) }

// RaiseFor sets a warning about something that is over, and ends by itself.
func (b *Board) RaiseFor(span time.Duration, topic, message string) {
	b.put(topic, notice{message: message, until: time.Now().Add(span)})
}

func (b *Board) put(topic string, n notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if old, known := b.notices[topic]; !known || !old.stands(time.Now().Add(-hush)) {
		b.logger.Warn(n.message)
	}
	b.notices[topic] = n
}

// Clear takes down the warning on a topic, if there is one.
func (b *Board) Clear(topic string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n, known := b.notices[topic]; known && n.stands(time.Now()) {
		b.notices[topic] = notice{until: time.Now()}
	}
}

// Warnings returns those that stand, in the order of their topics.
func (b *Board) Warnings() (warnings []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(b.notices, func(_ string, n notice) bool { return !n.stands(now.Add(-hush)) })
	for _, topic := range slices.Sorted(maps.Keys(b.notices)) {
		if n := b.notices[topic]; n.stands(now) {
			warnings = append(warnings, n.message)
		}
	}
	if len(warnings) > maxListed {
		warnings = append(warnings[:maxListed], "there are more warnings; see the agent's own log")
	}
	return warnings
}
