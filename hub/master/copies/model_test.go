package copies_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 6, "how many histories the model test tries")

// TestAnyHousekeepingCountsEachRequestOnce lets servers write, and meanwhile does random things to their logs and to the hub.
func TestAnyHousekeepingCountsEachRequestOnce(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := model{site: newSite(seed), store: newStore(t)}
			for i := range m.servers {
				m.servers[i].file = access.by(fmt.Sprint("edge", i))
			}
			for step := 0; step < 40 && !t.Failed(); step++ {
				did := m.step()
				m.store.wantEachOnce(fmt.Sprintf("step %d (%s)", step, did), access.with(m.written))
			}
		})
	}
}

type model struct {
	site    *site
	store   *store
	servers [3]server // the first serves videos, and the others one live stream
	written []line
	now     int64
	names   int
}

type server struct {
	file
	read int // the lines that its agent has sent
}

func (m *model) step() string {
	random := m.site.random
	seconds := 20 + random.Int64N(40)
	for i := range m.servers {
		lines := m.site.live(uint64(1000*i), 5, m.now, m.now+seconds)
		if i == 0 {
			lines = m.site.onDemand(m.now, 10*int(seconds))
		}
		m.written = append(m.written, lines...)
		m.servers[i].lines = slices.Concat(m.servers[i].lines, lines)
		m.follow(&m.servers[i])
	}
	m.now += seconds

	s := &m.servers[random.IntN(len(m.servers))]
	cut := 1 + random.IntN(len(s.lines)-60)
	m.names++
	actions := []string{"rotate", "delete", "trim", "copy", "rename", "anonymise", "resend", "seal", "restart", "restore"}
	did := actions[random.IntN(len(actions))]
	switch did {
	case "rotate":
		s.lines, s.read = nil, 0
	case "delete":
		s.file, s.read = s.with(s.lines[:cut], s.lines[cut+1+random.IntN(5):]), 0
	case "trim":
		s.lines, s.read = s.lines[cut:], 0
	case "copy":
		m.follow(&server{file: s.at(fmt.Sprint("copy", m.names))})
	case "rename":
		s.agent, s.read = fmt.Sprint("host", m.names), 0
	case "anonymise":
		// A live stream's log is recognised without its addresses only at the agent that gave it.
		if s == &m.servers[0] || strings.HasPrefix(s.agent, "edge") {
			// At another agent, it takes some hundred lines to show one audience.
			m.store.send(s.anonymised(), 300+random.IntN(3000))
		}
	case "resend":
		s.read = 0
	case "seal":
		m.store.seal()
	case "restart":
		m.store.restart()
	case "restore":
		m.restore()
	}
	for i := range m.servers {
		m.follow(&m.servers[i])
	}
	return did
}

// restore takes a backup, and goes back to it after some more lines and copies.
func (m *model) restore() {
	m.store.seal()
	backup := len(m.store.segments)
	before := m.servers
	for i := range m.servers {
		lines := m.site.onDemand(m.now, 100)
		m.written = append(m.written, lines...)
		m.servers[i].lines = slices.Concat(m.servers[i].lines, lines)
		m.follow(&m.servers[i])
		m.follow(&server{file: m.servers[i].at("copy")})
	}
	m.now += 10
	m.store.seal()
	m.store.lose(backup + 1)
	m.store.segments = m.store.segments[:backup]
	m.store.restart()
	for i := range m.servers {
		m.servers[i].read = min(before[i].read, m.site.random.IntN(2)*before[i].read)
	}
}

// follow sends what a server's agent has yet to, in batches of any size but for the first of a log.
func (m *model) follow(s *server) {
	if len(s.lines) == 0 {
		return
	}
	events := s.events(s.read)
	for least := max(50-s.read, 1); len(events) > 0; least = 1 {
		size := min(least+m.site.random.IntN(1<<(3+m.site.random.IntN(10))), len(events))
		m.store.admit(s.agent, events[:size])
		events = events[size:]
	}
	s.read = len(s.lines)
}
