package spool

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// line returns the batch of one line of a log.
func line(position uint64) []Batch {
	var packer Packer
	packer.Add(&event.Event{Source: event.Source{1}, Position: position, Path: []byte("/a.mp4")})
	return packer.Take()
}

// follow stores a line as a follower does.
func follow(t *testing.T, s *Spool, position uint64, marks Marks) {
	t.Helper()
	if !s.Hold(line(position), marks) {
		testkit.Must(t, s.Commit(line(position), marks))
	}
}

func positionsIn(t *testing.T, batches []Batch) (positions []uint64) {
	t.Helper()
	for _, stored := range batches {
		var batch event.Batch
		testkit.Must(t, batch.Decode(stored.Data))
		positions = append(positions, batch.Position.Values...)
	}
	return positions
}

func sendAll(t *testing.T, s *Spool) (positions []uint64) {
	t.Helper()
	for {
		parcel, err := s.Unsent(MinSize)
		testkit.Must(t, err)
		if len(parcel.Batches) == 0 {
			return positions
		}
		positions = append(positions, positionsIn(t, parcel.Batches)...)
		s.MarkSent(parcel, len(parcel.Batches))
	}
}

func TestHeldBatchesAreSentAtOnceAndWrittenLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t.TempDir())
		s := open(t, o)
		go s.Run(t.Context())
		for position := uint64(1); position <= 5; position++ {
			follow(t, s, position, Marks{"log": fmt.Append(nil, position)})
			wantRange(t, sendAll(t, s), position, position)
		}
		follow(t, s, 6, Marks{"log": []byte("6")})
		afterCrash := func() *Spool {
			copied := options(t.TempDir())
			testkit.Must(t, os.CopyFS(copied.Dir, os.DirFS(o.Dir)))
			return open(t, copied)
		}
		if mark := afterCrash().Marks()["log"]; string(mark) != "1" {
			t.Errorf("the mark on disk is %q before it is due", mark)
		}

		time.Sleep(writeEvery + time.Second)
		synctest.Wait()
		again := afterCrash()
		if mark, claims := again.Marks()["log"], again.Claims(); string(mark) != "6" || claims[0].Extents[0].Count != 5 {
			t.Errorf("the mark on disk is %q, and the claims are %+v", mark, claims)
		}
		wantRange(t, sendAll(t, again), 6, 6)
	})
}

func TestAParcelMayBeWrittenWhileItIsInFlight(t *testing.T) {
	s := open(t, options(t.TempDir()))
	for position := uint64(1); position <= 4; position++ {
		follow(t, s, position, nil)
	}
	sendAll(t, s)
	follow(t, s, 5, nil)
	follow(t, s, 6, nil)
	parcel, err := s.Unsent(MinSize)
	testkit.Must(t, err)
	follow(t, s, 7, nil)
	follow(t, s, 8, nil)
	testkit.Must(t, s.Commit(nil, nil))
	s.MarkSent(parcel, 1)
	wantRange(t, sendAll(t, s), 6, 8)
}

// changedPages returns how many pages of the spool's files an action writes.
func changedPages(t *testing.T, dir string, action func()) (changed int) {
	t.Helper()
	read := func() map[string]string {
		pages := map[string]string{}
		for _, path := range files(t, dir, "*.db") {
			content, err := os.ReadFile(path)
			testkit.Must(t, err)
			for at := 0; at < len(content); at += os.Getpagesize() {
				if page := string(content[at : at+os.Getpagesize()]); strings.Trim(page, "\x00") != "" {
					pages[fmt.Sprint(path, at)] = page
				}
			}
		}
		return pages
	}
	before := read()
	action()
	for place, page := range read() {
		if before[place] != page {
			changed++
		}
	}
	return changed
}

func TestACommitCostsTheSameWithManyMarks(t *testing.T) {
	o := options(t.TempDir())
	o.Max = 1 << 30
	s := open(t, o)
	marks := Marks{}
	for n := range 10_000 {
		marks[fmt.Sprintf("%032x", n)] = make([]byte, 200)
	}
	testkit.Must(t, s.Commit(nil, marks))
	for position := uint64(1); position <= 5; position++ {
		pages := changedPages(t, o.Dir, func() {
			testkit.Must(t, s.Commit(line(position), Marks{fmt.Sprintf("%032x", position*1999): {1}}))
		})
		if pages == 0 || pages > 12 {
			t.Errorf("commit %d wrote %d pages", position, pages)
		}
	}
}

// The model is a map of marks, and the number of lines that have been stored.
func TestRandomUseKeepsEveryMarkAndBatch(t *testing.T) {
	for seed := range uint64(4) {
		random, o := rand.New(rand.NewPCG(seed, 0)), options(t.TempDir())
		s, model, sent := open(t, o), Marks{}, map[uint64]bool{}
		send := func() {
			for _, position := range sendAll(t, s) {
				sent[position] = true
			}
		}
		var position uint64
		for range 400 {
			switch choice := random.IntN(20); choice {
			case 0:
				s.Close()
				s = open(t, o)
				if got := s.Marks(); !maps.EqualFunc(got, model, func(a, b []byte) bool { return string(a) == string(b) }) {
					t.Fatalf("seed %d: there are %d marks, and should be %d, or they differ", seed, len(got), len(model))
				}
			case 1, 2, 3, 4, 5:
				send()
				for _, claim := range s.Claims() {
					if choice == 1 && random.IntN(2) == 0 {
						s.MarkMissing(claim)
					} else if choice == 2 {
						s.MarkSealed(claim)
					}
				}
			default:
				marks := Marks{}
				for range random.IntN(12) {
					marks[fmt.Sprint("log", random.IntN(200))] = []byte(strings.Repeat(fmt.Sprint(position), random.IntN(4)*40))
				}
				maps.Copy(model, marks)
				maps.DeleteFunc(model, func(_ string, value []byte) bool { return len(value) == 0 })
				position++
				for !s.Hold(line(position), marks) && s.Commit(line(position), marks) != nil {
					send()
				}
			}
		}
		send()
		if len(sent) != int(position) || s.Usage().Backlog != 0 || s.files[0].number == 1 {
			t.Errorf("seed %d: %d of %d lines were sent; %+v; the first file is %d",
				seed, len(sent), position, s.Usage(), s.files[0].number)
		}
	}
}
