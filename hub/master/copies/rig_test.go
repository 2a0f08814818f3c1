package copies_test

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// A line is one request in a log. Its id says which request it truly is, and the index never sees that.
type line struct {
	id           int
	second       int64
	address      uint64
	user         uint64
	player, path string // a line with no path is not for media
	bytes        int64
}

// A file is a log as one agent reads it.
type file struct {
	agent, path string
	lines       []line
	key         uint64 // the viewer key
	unnamed     bool   // as from "import --again", or from an agent that does not name its logs
}

func (f file) at(path string) file       { f.path = path; return f }
func (f file) by(agent string) file      { f.agent = agent; return f }
func (f file) with(lines ...[]line) file { f.lines = slices.Concat(lines...); return f }
func (f file) withKey(key uint64) file   { f.key = key; return f }
func (f file) withoutName() file         { f.unnamed = true; return f }

func (f file) anonymised() file {
	return f.edited(func(l *line) { l.address = 1<<40 + l.address/4 })
}

// edited returns the file with a change made to each line.
func (f file) edited(change func(*line)) file {
	f.lines = slices.Clone(f.lines)
	for i := range f.lines {
		change(&f.lines[i])
	}
	return f
}

func (f file) only(keep func(line) bool) file {
	f.lines = slices.DeleteFunc(slices.Clone(f.lines), func(l line) bool { return !keep(l) })
	return f
}

// events returns those of the lines from one on, with identities made as an agent makes them.
func (f file) events(from int) (events []event.Event) {
	first := f.lines[0]
	first.id = 0
	opening := fmt.Sprint(first, f.key, f.unnamed && f.path == "again")
	content, whole := sha256.Sum256([]byte(opening)), sha256.Sum256([]byte(opening+f.path))
	source := event.Source(slices.Concat(content[:8], whole[:8]))
	for i := from; i < len(f.lines); i++ {
		l := f.lines[i]
		if l.path == "" {
			continue
		}
		e := event.Event{
			Source: source, Position: uint64(i + 1), Time: (1_800_000_000 + l.second) * 1000, Status: 200, Bytes: l.bytes,
			User:   l.user,
			Viewer: l.address<<16 ^ uint64(crc32.ChecksumIEEE([]byte(l.player))) ^ f.key<<56,
			Path:   []byte(l.path), UserAgent: []byte(l.player), CMCD: strconv.AppendInt(nil, int64(l.id), 10),
		}
		if !f.unnamed {
			e.Log = crc32.ChecksumIEEE([]byte(f.path))
		}
		events = append(events, e)
	}
	return events
}

// A site makes lines.
type site struct {
	random *rand.Rand
	ids    int
}

func newSite(seed uint64) *site { return &site{random: rand.New(rand.NewPCG(seed, 0))} }

var players = []string{"Chrome", "Chrome", "Chrome", "Safari", "Firefox", "Roku"}

func (s *site) number(lines []line) []line {
	for i := range lines {
		s.ids++
		lines[i].id = s.ids
	}
	return lines
}

// onDemand returns n lines for many videos, ten a second from a second on, among lines that are not for media.
func (s *site) onDemand(second int64, n int) []line {
	lines := make([]line, n)
	for i := range lines {
		viewer := s.random.IntN(200)
		lines[i] = line{second: second + int64(i/10), address: uint64(viewer), player: players[viewer%len(players)]}
		if i == 0 || s.random.IntN(5) > 0 {
			lines[i].path, lines[i].bytes = fmt.Sprintf("/vod/%d/%d.ts", viewer%50, lines[i].second/4), 1000+s.random.Int64N(9000)
		}
	}
	return s.number(lines)
}

// live returns the lines of some viewers of one stream, who all fetch each segment in its second, in the same order.
func (s *site) live(firstAddress uint64, viewers int, from, to int64) (lines []line) {
	for second := from; second < to; second++ {
		for viewer := range viewers {
			lines = append(lines, line{
				second: second, address: firstAddress + uint64(viewer), player: players[viewer%len(players)],
				path: fmt.Sprintf("/live/%dp/%d.ts", 360*(1+viewer%3), second), bytes: 5000,
			})
		}
	}
	return s.number(lines)
}

// proxied is live as a server behind a balancer logs it: with one address, and about so many requests a second.
func (s *site) proxied(players []string, rate int, seconds int64) (lines []line) {
	for second := range seconds {
		for range 4 * rate {
			if s.random.IntN(4) == 0 {
				player := players[s.random.IntN(len(players))]
				lines = append(lines, line{second: second, player: player, path: fmt.Sprintf("/live/%d.ts", second), bytes: 5000})
			}
		}
	}
	return s.number(lines)
}

// scheduled returns what some players ask for every four seconds, always in the same order.
// Each joins so many seconds after the one before.
func (s *site) scheduled(firstAddress uint64, viewers int, apart int64, path func(viewer int, second int64) string) (lines []line) {
	for second := int64(0); second < 1200; second += 4 {
		for viewer := range viewers {
			if second >= apart*int64(viewer) {
				lines = append(lines, line{
					second: second, address: firstAddress + uint64(viewer), player: "TV",
					path: path(viewer, second), bytes: 4000 + second,
				})
			}
		}
	}
	return s.number(lines)
}

// shuffled is live for viewers who each ask for a segment in one of its four seconds, in any order.
func (s *site) shuffled(firstAddress uint64, viewers int, players []string) (lines []line) {
	for second := range int64(8000 / max(viewers, 20)) {
		for _, viewer := range s.random.Perm(viewers) {
			if int64(viewer)%4 == second%4 {
				lines = append(lines, line{
					second: second, address: firstAddress + uint64(viewer), player: players[viewer/4%len(players)],
					path: fmt.Sprintf("/live/%d/%d.ts", second/8, second/4), bytes: 5000,
				})
			}
		}
	}
	return s.number(lines)
}

// probes returns what some monitors leave in every server's log before second 100.
func (s *site) probes(monitors int, path string) (lines []line) {
	for second := range int64(20) {
		for monitor := range monitors {
			lines = append(lines, line{second: 5 * second, address: 9000 + uint64(monitor), player: "check", path: path})
		}
	}
	return s.number(lines)
}

// A store is an index, and the events that it has admitted.
type store struct {
	tb            testing.TB
	index         *copies.Index
	held          master.Identities
	builder, tail event.Builder
	segments      [][]byte // nil if lost
	reads         int
	counts        map[int]int // by id
}

func newStore(tb testing.TB) *store {
	s := &store{tb: tb, counts: map[int]int{}}
	s.index = copies.NewIndex(s.read)
	return s
}

func (s *store) read(number uint64, into *event.Batch) bool {
	s.reads++
	return into.Decode(s.segments[number-1]) == nil
}

func (s *store) admit(agent string, events []event.Event) {
	b := new(event.Batch)
	s.builder.Reset()
	for i := range events {
		s.builder.Add(&events[i])
	}
	s.builder.Build(b)
	b.SetAgent(agent)
	s.index.Admit(b, &s.held)
	s.tail.Append(b)
	s.count(b, 1)
}

func (s *store) count(b *event.Batch, change int) {
	for row, flag := range b.Repeat.Values {
		if flag == 0 {
			id, _ := strconv.Atoi(b.CMCD.Text(row))
			s.counts[id] += change
		}
	}
}

func (s *store) send(f file, batchSize int) {
	for events := range slices.Chunk(f.events(0), batchSize) {
		s.admit(f.agent, events)
	}
}

func (s *store) seal() {
	var b event.Batch
	s.tail.Build(&b)
	s.tail.Reset()
	s.segments = append(s.segments, b.Encode(nil))
	s.index.Seal(uint64(len(s.segments)))
}

// restart makes the index again from what is stored.
func (s *store) restart() {
	s.index = copies.NewIndex(s.read)
	var b event.Batch
	for i, data := range s.segments {
		if data == nil {
			s.index.Forget(uint64(i + 1))
			continue
		}
		testkit.Must(s.tb, b.Decode(data, event.AllBut(copies.Outline...)...))
		s.index.AddSegment(uint64(i+1), &b)
	}
	s.tail.Build(&b)
	s.index.SetTail(&b)
}

func (s *store) lose(number int) {
	var b event.Batch
	testkit.Must(s.tb, b.Decode(s.segments[number-1]))
	s.held.Remove(&b)
	s.count(&b, -1)
	s.segments[number-1] = nil
	s.index.Forget(uint64(number))
}

// errors returns how many of the files' requests are not counted, and how many counts are too many.
// Requests that have the same line can stand in for one another.
func (s *store) errors(files ...file) (lost, repeated int) {
	balance, seen := map[line]int{}, map[int]bool{}
	for _, f := range files {
		for _, l := range f.lines {
			if id := l.id; l.path != "" && !seen[id] {
				seen[id], l.id = true, 0
				balance[l] += s.counts[id] - 1
			}
		}
	}
	for _, n := range balance {
		lost, repeated = lost+max(-n, 0), repeated+max(n, 0)
	}
	return lost, repeated
}

func (s *store) wantEachOnce(when string, files ...file) {
	s.tb.Helper()
	if lost, repeated := s.errors(files...); lost+repeated > 0 {
		s.tb.Errorf("%s: %d requests are lost, and %d repeated", when, lost, repeated)
	}
}
