package copies_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/event"
)

var access = file{agent: "edge1", path: "access.log"}

// wantEachOnce sends some files in turn, in batches of several sizes, with the earlier ones in the tail or sealed.
func wantEachOnce(t *testing.T, smallestBatch int, files ...file) {
	t.Helper()
	for _, size := range []int{smallestBatch, 300, event.FullRows} {
		for _, restart := range []bool{false, true} {
			s := newStore(t)
			for _, f := range files {
				s.send(f, max(size, smallestBatch))
				if restart {
					s.seal()
					s.restart()
				}
			}
			s.wantEachOnce(fmt.Sprintf("in batches of %d, restarting: %v", size, restart), files...)
		}
	}
}

func TestACopyAddsOnlyWhatIsNew(t *testing.T) {
	s := newSite(1)
	old, more := s.onDemand(100, 3000), s.onDemand(400, 200)
	log := access.with(old)
	grown := access.with(old, more)
	sorted := slices.SortedStableFunc(slices.Values(old), func(a, b line) int { return cmp.Compare(a.address, b.address) })
	stream := access.with(s.live(0, 7, 0, 200))
	same := s.number(slices.Repeat([]line{{second: 400, path: "/a.mp4"}}, 1500))
	partly := access.with(stream.anonymised().lines[:700], stream.lines[700:702], stream.anonymised().lines[702:])
	short := s.live(0, 1, 0, 3)

	for name, files := range map[string][]file{
		"the same":                      {log, log},
		"grown":                         {log, grown},
		"copied":                        {log, grown.at("access.log.bak")},
		"under another name":            {log, grown.by("edge2")},
		"under three names":             {log, grown.by("edge2"), grown.by("edge3").at("old/access.log")},
		"a line deleted":                {log, access.with(old[:1500], old[1501:], more)},
		"the last lines lost":           {log, access.with(old[:2990], more)},
		"a line inserted":               {log, access.with(old[:1500], s.onDemand(250, 1), old[1500:], more)},
		"edited three times":            {log, access.with(old[:9], old[10:]), access.with(old[:9], old[11:], more[:5]), grown},
		"trimmed":                       {log, access.with(old[2000:], more)},
		"trimmed to a few lines":        {log, access.with(old[2994:], more).by("edge2")},
		"a few lines from the middle":   {log, access.with(old[700:710]).by("edge2")},
		"whole, after its end":          {access.with(old[2000:]), log.by("edge2")},
		"filtered":                      {log, grown.only(func(l line) bool { return l.address%7 != 1 }).at("people.log")},
		"with only its media":           {log, grown.only(func(l line) bool { return l.path != "" })},
		"sorted":                        {log, access.with(sorted)},
		"joined to another":             {log, access.with(more).by("edge2"), grown.by("edge3")},
		"anonymised":                    {log, grown.anonymised()},
		"anonymised and trimmed":        {log, access.with(old[1000:], more).anonymised()},
		"under a new viewer key":        {log, grown.withKey(1)},
		"of an agent that gave no path": {log.withoutName(), grown.by("edge2")},
		"a stream, anonymised":          {stream, stream.anonymised()},
		"a stream of old, anonymised":   {stream.withoutName(), stream.anonymised()},
		"a stream, anonymised, then sent by another": {stream, stream.anonymised(), stream.anonymised().by("edge2")},
		"partly anonymised, then sent by another":    {stream, partly, partly.by("edge2")},
		"a stream, under another name":               {stream, stream.by("edge2")},
		"identical lines":                            {access.with(old, same[:1200]), access.with(old[5:], same)},
		"trimmed to two lines":                       {access.with(short), access.with(short[1:])},
		"three lines":                                {access.with(short), access.with(short).by("edge2")},
		"one line":                                   {access.with(short[:1]), access.with(short[:1]).at("access.log.bak")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantEachOnce(t, 50, files...)
		})
	}
}

func TestLogsThatOnlyLookAlikeBothCount(t *testing.T) {
	s := newSite(2)
	one, two := s.live(0, 7, 100, 300), s.live(500, 7, 100, 300)
	crowd := s.live(0, 600, 0, 3)
	opening := func(monitors int, path string, rest []line) file { return access.with(s.probes(monitors, path), rest) }
	for name, files := range map[string][]file{
		"two servers of one stream":     {access.with(one), access.with(two).by("edge2")},
		"two servers' logs at an agent": {access.with(one), access.with(two).at("other.log")},
		"a rotation within a second":    {access.with(crowd[:900]), access.with(crowd[900:])},
		"health checks":                 {opening(1, "", one), opening(1, "", two).by("edge2")},
		"health checks, at one path":    {opening(1, "", s.onDemand(100, 900)), opening(1, "", s.onDemand(100, 900))},
		"a monitor of media":            {opening(1, "/a.m3u8", one), opening(1, "/a.m3u8", two).by("edge2")},
		"two monitors of media":         {opening(2, "/a.m3u8", one), opening(2, "/a.m3u8", two).by("edge2")},
		"only three monitors":           {opening(3, "/a.m3u8", nil), opening(3, "/a.m3u8", nil).by("edge2")},
		"three monitors of media":       {opening(3, "/a.m3u8", one), opening(3, "/a.m3u8", two).by("edge2")},
		"identical lines":               {access.with(s.number(slices.Repeat(one[:1], 700)))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantEachOnce(t, 3, files...)
		})
	}
	t.Run("many monitors of media", func(t *testing.T) {
		wantEachOnce(t, 500, opening(20, "/a.m3u8", one), opening(20, "/a.m3u8", two).by("edge2"))
	})
}

func TestViewersOfTwoServersInStepBothCount(t *testing.T) {
	s := newSite(12)
	byMinute := func(_ int, second int64) string { return fmt.Sprintf("/tv/%d/%d.ts", second/60, second%60) }
	cameras := func(viewer int, second int64) string { return fmt.Sprintf("/camera%d/%d.ts", viewer, second) }
	for name, logs := range map[string][2][]line{
		"one viewer, a folder a minute": {s.scheduled(0, 1, 0, byMinute), s.scheduled(500, 1, 0, byMinute)},
		"twelve cameras":                {s.scheduled(0, 12, 0, cameras), s.scheduled(500, 12, 0, cameras)},
		"twenty cameras":                {s.scheduled(0, 20, 0, cameras), s.scheduled(500, 20, 0, cameras)},
		"three renditions":              {s.live(0, 20, 0, 100), s.live(500, 20, 0, 100)},
		"in any order":                  {s.shuffled(0, 40, players), s.shuffled(500, 40, players)},
		"in any order, with one player": {s.shuffled(0, 40, players[:1]), s.shuffled(500, 40, players[:1])},
		"a busy and a quiet one":        {s.shuffled(0, 400, players), s.shuffled(500, 12, players)},
		"a quiet and a busy one":        {s.shuffled(0, 12, players[:1]), s.shuffled(500, 400, players[:1])},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantEachOnce(t, 100, access.with(logs[0]), access.with(logs[1]).by("edge2"))
			wantEachOnce(t, 100, access.with(logs[0]), access.with(logs[1]))
		})
	}
	t.Run("one round of twenty cameras", func(t *testing.T) {
		round := func(firstAddress uint64) file {
			lines := s.scheduled(firstAddress, 20, 0, cameras)[:20]
			return access.with(lines).edited(func(l *line) { l.second = int64(l.address%500) / 4 })
		}
		wantEachOnce(t, 100, round(0), round(500))
	})
	t.Run("joining in step", func(t *testing.T) {
		one, two := s.scheduled(0, 40, 28, byMinute), s.scheduled(500, 40, 28, byMinute)
		wantEachOnce(t, 300, access.with(one), access.with(two).by("edge2"))
	})
}

func TestUsersBehindOneAddressAreToldApart(t *testing.T) {
	s := newSite(13)
	signedIn := func(user uint64) file {
		return access.with(s.live(0, 1, 0, 50)).edited(func(l *line) { l.user = user })
	}
	first := signedIn(1)
	wantEachOnce(t, 3, first, signedIn(2).by("edge2"))
	wantEachOnce(t, 3, first, signedIn(2))
	wantEachOnce(t, 3, first, first.by("edge2"))
	// The first release kept no users.
	wantEachOnce(t, 3, first.edited(func(l *line) { l.user = 0 }).withoutName(), first.by("edge2"))
}

func TestAnAnonymisedCopyIsKnownByItsAudience(t *testing.T) {
	s := newSite(14)
	log := access.with(s.onDemand(0, 3000)).edited(func(l *line) { l.path = fmt.Sprintf("/vod/%d/%d.ts", l.address%4, l.bytes) })
	hidden := log.anonymised()
	blank := log.edited(func(l *line) { l.address = 1 << 40 })
	quiet := access.with(s.onDemand(0, 100))
	for i := range quiet.lines {
		quiet.lines[i].address = uint64(4 * i)
		quiet.lines[i].second = int64(100*i + s.random.IntN(100))
	}
	for name, files := range map[string][]file{
		"under another path":          {log, hidden.at("access.log.tmp")},
		"sent by another":             {log, hidden.by("edge2").at("shared.log")},
		"before its original":         {hidden, log.by("edge2")},
		"without one player":          {log, hidden.only(func(l line) bool { return l.player != "Safari" })},
		"with one address and player": {log, blank.only(func(l line) bool { return l.player == "Chrome" })},
		"without every fifth":         {log, hidden.only(func(l line) bool { return l.id%5 != 0 }).by("edge2")},
		"one viewer at a time":        {quiet, quiet.anonymised().by("edge2")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantEachOnce(t, 300, files...)
		})
	}
}

// Here even the viewers are the same, and most lines of each log are in the other.
func TestServersBehindOneBalancerBothCount(t *testing.T) {
	s := newSite(3)
	for _, mix := range [][]string{players, {"TV"}} {
		for _, rates := range [][2]int{{1, 1}, {3, 3}, {40, 40}, {20, 1}, {1, 20}} {
			seconds := int64(4000 / max(rates[0], rates[1]))
			one, two := access.with(s.proxied(mix, rates[0], seconds)), access.with(s.proxied(mix, rates[1], seconds)).by("edge2")
			t.Run(fmt.Sprint(len(mix), " players at ", rates), func(t *testing.T) {
				t.Parallel()
				wantEachOnce(t, 100, one, two)
			})
		}
	}
}

func TestALogWithNoNameCountsAgain(t *testing.T) {
	log := access.with(newSite(4).onDemand(0, 100))
	s := newStore(t)
	s.send(log, 100)
	s.send(log.at("again").withoutName(), 100)
	if lost, repeated := s.errors(log); lost != 0 || repeated != len(log.events(0)) {
		t.Errorf("%d requests are lost, and %d count again", lost, repeated)
	}
}

func TestALineReadWithOtherOptionsIsTheSameLine(t *testing.T) {
	log := access.with(newSite(5).onDemand(0, 500))
	for name, change := range map[string]func(*event.Event){
		"redacted":        func(e *event.Event) { e.Path = []byte("/vod/-/-.ts") },
		"with a host":     func(e *event.Event) { e.Host = []byte("a.example") },
		"in another zone": func(e *event.Event) { e.Time += (5*60 + 30) * 60_000 },
		"in more detail":  func(e *event.Event) { e.Viewer, e.Bytes, e.Time = e.Viewer+1, e.Bytes+1, e.Time+250 },
	} {
		s := newStore(t)
		s.send(log, 100)
		events := log.events(0)
		for i := range events {
			change(&events[i])
		}
		s.admit(log.agent, events)
		s.wantEachOnce(name, log)
	}
}

// After a power cut a log lacks its last lines, and its agent goes on from a place before them.
func TestOtherLinesUnderHeldPositionsCount(t *testing.T) {
	site := newSite(10)
	polling := func(from, to int64) (lines []line) {
		for second := from; second < to; second++ {
			lines = append(lines, line{second: second, path: "/live.m3u8"})
		}
		return site.number(lines)
	}
	for _, lines := range [][2][]line{{site.live(0, 5, 0, 20), site.live(0, 5, 60, 66)}, {polling(0, 100), polling(160, 190)}} {
		for _, from := range []int{80, 89, 90} {
			for _, size := range []int{1, 7, 100} {
				before, after := access.with(lines[0]), access.with(lines[0][:90], lines[1])
				s := newStore(t)
				s.send(before, 100)
				for events := range slices.Chunk(after.events(from), size) {
					s.admit(after.agent, events)
				}
				s.send(after, 100)
				s.wantEachOnce(fmt.Sprintf("from line %d, in batches of %d", from+1, size), before, after)
			}
		}
	}
}

func TestTwoAgentsFollowOneLogLineByLine(t *testing.T) {
	site := newSite(6)
	log := access.with(site.onDemand(0, 1500))
	events := log.events(0)
	s := newStore(t)
	sent := []int{3, 3}
	s.admit("edge0", events[:3])
	s.admit("edge1", events[:3])
	for min(sent[0], sent[1]) < len(events) {
		agent := site.random.IntN(2)
		if next := sent[agent]; next < len(events) {
			s.admit(fmt.Sprint("edge", agent), events[next:next+1])
			sent[agent]++
		}
		switch site.random.IntN(100) {
		case 0:
			s.seal()
		case 1:
			s.restart()
		}
	}
	s.wantEachOnce("in the end", log)
}

func TestARepeatDoesNotStandInForALostEvent(t *testing.T) {
	log := access.with(newSite(7).onDemand(0, 500))
	for _, again := range []file{log, log.by("edge3")} {
		s := newStore(t)
		s.send(log, 100)
		s.seal()
		s.send(log.by("edge2"), 100)
		s.send(log.anonymised(), 100)
		s.seal()
		s.lose(1)
		s.send(again, 100)
		s.wantEachOnce("sent by "+again.agent, log)
	}
}

func TestASenderCannotFlagItsEvents(t *testing.T) {
	b := event.BatchOf(access.with(newSite(8).onDemand(0, 5)).events(0)...)
	b.Repeat.Values[0] = 1
	if altered := copies.NewIndex(nil).Admit(b, new(master.Identities)); !altered || copies.Flagged(b) != nil {
		t.Errorf("altered: %v; flagged: %v", altered, copies.Flagged(b))
	}
}

// An agent can send any numbers at all, and the hub must go on.
func TestWildBatchesAreStoredOnce(t *testing.T) {
	random, s := newSite(11).random, newStore(t)
	pick := func(choices ...uint64) uint64 { return choices[random.IntN(len(choices))] + random.Uint64N(20) }
	for range 400 {
		events := make([]event.Event, 1+random.IntN(60))
		for i := range events {
			events[i] = event.Event{
				Source: event.Source{byte(random.IntN(2))}, Log: random.Uint32N(3), Kind: event.Kind(random.IntN(4)),
				Position: pick(0, 1<<40, math.MaxUint64-19), Time: int64(pick(0, event.MaxTime-19)), Viewer: pick(0),
			}
		}
		s.admit("edge", events)
		switch random.IntN(20) {
		case 0:
			s.seal()
		case 1:
			s.restart()
		}
	}
	s.seal()
	var stored master.Identities
	var b event.Batch
	for number := range s.segments {
		if !s.read(uint64(number+1), &b) || stored.Add(&b) != nil {
			t.Fatalf("segment %d is unreadable, or repeats an identity", number+1)
		}
	}
}

func TestLogsThatAreNoCopiesCostNoReading(t *testing.T) {
	site, s := newSite(9), newStore(t)
	for server := range 5 {
		s.send(access.with(site.onDemand(int64(server), 10_000)).by(fmt.Sprint("edge", server)), 4000)
		s.seal()
	}
	if s.reads > 0 {
		t.Errorf("%d segments were read", s.reads)
	}
}

func BenchmarkAdmit(b *testing.B) {
	site, s := newSite(1), newStore(b)
	log := access.with(site.onDemand(0, event.FullRows))
	s.send(log, event.FullRows)
	for name, log := range map[string]file{"new": access.with(site.onDemand(5000, event.FullRows)), "copied": log.by("edge2")} {
		b.Run(name, func(b *testing.B) {
			batch := event.BatchOf(log.events(0)...)
			batch.SetAgent(log.agent)
			for b.Loop() {
				b.StopTimer()
				s.restart()
				b.StartTimer()
				s.index.Admit(batch, new(master.Identities))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len()), "ns/event")
		})
	}
}
