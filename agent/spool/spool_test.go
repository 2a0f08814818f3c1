package spool

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

func options(dir string) Options {
	return Options{Dir: dir, Owner: "edge", Max: MinSize, Board: notice.NewBoard(slog.New(slog.DiscardHandler))}
}

func open(t *testing.T, options Options) *Spool {
	t.Helper()
	s, err := Open(options)
	testkit.Must(t, err)
	t.Cleanup(s.closeWriter)
	return s
}

// batch returns 20 kB that stand for the one event at a position.
func batch(position uint64) Batch {
	data := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{byte(position)}).Read(data)
	return Batch{Data: data, Extents: []event.Extent{{First: position, Last: position, Count: 1}}}
}

func commit(s *Spool, position uint64) error {
	return s.Commit([]Batch{batch(position)}, Marks{"log": fmt.Append(nil, position)})
}

func fill(t *testing.T, s *Spool, from, to uint64) {
	t.Helper()
	for position := from; position <= to; position++ {
		testkit.Must(t, commit(s, position))
	}
}

// drain sends all that is unsent, checks it, and returns its positions.
func drain(t *testing.T, s *Spool) (positions []uint64) {
	t.Helper()
	for {
		parcel, err := s.Unsent(50_000)
		if testkit.Must(t, err); len(parcel.Batches) == 0 {
			return positions
		}
		for _, b := range parcel.Batches {
			if positions = append(positions, b.Extents[0].First); !bytes.Equal(b.Data, batch(b.Extents[0].First).Data) {
				t.Fatalf("batch %d has changed", b.Extents[0].First)
			}
		}
		s.MarkSent(parcel, len(parcel.Batches))
	}
}

func wantRange(t *testing.T, got []uint64, from, to uint64) {
	t.Helper()
	var want []uint64
	for position := from; position <= to; position++ {
		want = append(want, position)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got batches %v, want %d to %d", got, from, to)
	}
}

func files(t *testing.T, dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	testkit.Must(t, err)
	return paths
}

func TestACrashKeepsBatchesAndMarks(t *testing.T) {
	dir := t.TempDir()
	s := open(t, options(dir))
	fill(t, s, 1, 20)
	testkit.Must(t, s.Commit(nil, Marks{"other": {1}, "gone": {2}}))
	testkit.Must(t, s.Commit(nil, Marks{"gone": nil}))
	s.closeWriter()

	again := open(t, options(dir))
	if marks := again.Marks(); len(marks) != 2 || string(marks["log"]) != "20" || again.Instance() != s.Instance() || again.Usage().Backlog != 20 {
		t.Errorf("got marks %q, instance %s for %s, and %+v", marks, again.Instance(), s.Instance(), again.Usage())
	}
	wantRange(t, drain(t, again), 1, 20)
}

func TestSentBatchesStayUntilSealed(t *testing.T) {
	dir := t.TempDir()
	s := open(t, options(dir))
	fill(t, s, 1, 20)
	drain(t, s)
	s.Close()

	s = open(t, options(dir))
	wantRange(t, drain(t, s), 1, 0)
	claims := s.Claims()
	first := claims[0].Extents
	if len(claims) < 2 || len(first) != 1 || first[0].Count < 2 || first[0].Last != first[0].Count {
		t.Fatalf("want one joined extent a file, got %+v", claims)
	}
	s.MarkMissing(claims[0])
	if backlog := s.Usage().Backlog; backlog != int64(first[0].Count) {
		t.Errorf("the backlog is %d after %+v went missing", backlog, first)
	}
	wantRange(t, drain(t, s), 1, first[0].Last)
	for _, claim := range s.Claims() {
		s.MarkSealed(claim)
	}
	if left := files(t, dir, "*"); len(left) != 1 || s.Usage().Bytes > 128<<10 || string(s.Marks()["log"]) != "20" {
		t.Errorf("after sealing there are %q, of %d bytes", left, s.Usage().Bytes)
	}
}

func TestAReceiptCoversOnlyWhatWasAskedAbout(t *testing.T) {
	s := open(t, options(t.TempDir()))
	fill(t, s, 1, 1)
	drain(t, s)
	asked := s.Claims()[0]
	fill(t, s, 1, 1) // the same line again
	drain(t, s)
	s.MarkSealed(asked)
	if claims := s.Claims(); len(claims) != 1 || len(claims[0].Extents) != 2 {
		t.Errorf("want both extents, apart, still claimed; got %+v", claims)
	}
}

func TestANewNameClaimsNothingSentUnderTheOld(t *testing.T) {
	o := options(t.TempDir())
	s := open(t, o)
	fill(t, s, 1, 3)
	drain(t, s)
	fill(t, s, 4, 5)
	s.Close()
	o.Owner = "renamed"
	s = open(t, o)
	if claims := s.Claims(); len(claims) > 0 {
		t.Errorf("got claims %+v", claims)
	}
	wantRange(t, drain(t, s), 4, 5)
}

func TestAFullSpoolRefusesAndThenMakesRoomOfWhatWasSent(t *testing.T) {
	for _, transient := range []bool{false, true} {
		o := options(t.TempDir())
		o.Transient = transient
		s := open(t, o)
		last := uint64(0)
		for last < 100 && commit(s, last+1) == nil {
			last++
		}
		if usage := s.Usage(); !errors.Is(commit(s, 0), ErrFull) || usage.Bytes > o.Max || last < 20 || (len(o.Board.Warnings()) == 0) != transient {
			t.Fatalf("after %d batches: %+v and warnings %q", last, usage, o.Board.Warnings())
		}
		wantRange(t, drain(t, s), 1, last)
		if err := commit(s, last+1); (err != nil) != transient {
			t.Fatalf("transient %v: once all was sent, a commit gave %v", transient, err)
		}
		s.MarkSealed(s.Claims()[0])
		fill(t, s, last+2, last+2)
		if warnings := o.Board.Warnings(); len(warnings) > 0 {
			t.Errorf("got warnings %q", warnings)
		}
	}
}

func TestDamage(t *testing.T) {
	zero := func(from, to int) func([]byte) []byte {
		return func(b []byte) []byte { clear(b[from:to]); return b }
	}
	page := os.Getpagesize()
	for name, tc := range map[string]struct {
		damage       func([]byte) []byte
		fewest, most int // batches lost
	}{
		"emptied":            {func([]byte) []byte { return nil }, 2, 7},
		"cut in half":        {func(b []byte) []byte { return b[:len(b)/3] }, 1, 6},
		"first page zeroed":  {zero(0, page), 0, 0},
		"second page zeroed": {zero(page, 2*page), 0, 0},
		"all pages zeroed":   {func(b []byte) []byte { return zero(2*page, len(b))(b) }, 2, 7},
		"one bit flipped":    {func(b []byte) []byte { b[bytes.Index(b, []byte(batchFormat.Magic+"\x01"))+999] ^= 1; return b }, 1, 1},
	} {
		for _, which := range []string{"oldest", "newest"} {
			t.Run(name+" in the "+which, func(t *testing.T) {
				o := options(t.TempDir())
				s := open(t, o)
				last := uint64(0)
				for ; len(s.files) < 3 || s.files[2].batches < 3; last++ {
					fill(t, s, last+1, last+1)
				}
				s.closeWriter()
				path := s.files[map[string]int{"oldest": 0, "newest": 2}[which]].path
				content, err := os.ReadFile(path)
				testkit.Must(t, err)
				testkit.Must(t, os.WriteFile(path, tc.damage(content), 0o600))

				s = open(t, o)
				if lost := int(last) - len(drain(t, s)); lost < tc.fewest || lost > tc.most || len(s.Marks()) > 0 {
					t.Errorf("%d of %d batches are lost, and the marks are %q", lost, last, s.Marks())
				}
				s.Close()
				o = options(o.Dir)
				open(t, o)
				if warnings := o.Board.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], path+damagedSuffix) {
					t.Errorf("a later start has the warnings %q", warnings)
				}
			})
		}
	}
}

func TestDamageWhileOpenIsAnError(t *testing.T) {
	s := open(t, options(t.TempDir()))
	fill(t, s, 1, 2)
	testkit.Must(t, os.Truncate(s.files[0].path, 0))
	if _, err := s.Unsent(1); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
	s.Close()
	open(t, s.options)
}

func TestANewerSpoolIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	s := open(t, options(dir))
	fill(t, s, 1, 2)
	newer := stateFormat
	newer.Version++
	testkit.Must(t, s.writer.Update(func(tx *bolt.Tx) error { return put(tx, stateBucket, newer.Wrap(nil)) }))
	s.closeWriter()
	before, _ := os.ReadFile(s.files[0].path)

	_, err := Open(options(dir))
	after, _ := os.ReadFile(s.files[0].path)
	if !errors.Is(err, envelope.ErrNewer) || !strings.Contains(err.Error(), s.files[0].path) || !bytes.Equal(before, after) || len(files(t, dir, "*")) != 1 {
		t.Errorf("got %v, and the files %q", err, files(t, dir, "*"))
	}
}

func TestAFunnelSharesCommitsAndNumbersEachEventOnce(t *testing.T) {
	s := open(t, options(t.TempDir()))
	funnel := s.NewFunnel(time.Millisecond)
	funnel.turn.Lock() // as if a commit were under way
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if err := funnel.Store(2, func(_ int, e *event.Event) { e.Path = []byte("intro") }); err != nil || s.Usage().Backlog != 100 {
				t.Errorf("Store returned %v with %+v", err, s.Usage())
			}
		})
	}
	testkit.Eventually(t, func() error {
		funnel.mu.Lock()
		defer funnel.mu.Unlock()
		if funnel.position < 100 {
			return errors.New("not all have joined")
		}
		return nil
	})
	funnel.turn.Unlock()
	callers.Wait()
	<-s.Arrived()
	parcel, err := s.Unsent(1 << 20)
	testkit.Must(t, err)
	if want := (event.Extent{Source: funnel.source, First: 1, Last: 100, Count: 100}); len(parcel.Batches) != 1 || parcel.Batches[0].Extents[0] != want {
		t.Errorf("got %+v", parcel.Batches)
	}
}
