package spool

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/viewtally/viewtally/internal/event"
)

// ErrDamaged means that a file went bad while the spool was open. Opening the
// spool again sets that file aside.
var ErrDamaged = errors.New("is damaged")

// A Parcel is a run of batches that are due to be sent.
type Parcel struct {
	Batches []Batch
	Last    bool // whether it held all that was unsent
	file    *file
	first   int
}

// Arrived signals that Unsent may have more to give.
func (s *Spool) Arrived() <-chan struct{} { return s.arrived }

// WakeSender makes Arrived signal.
func (s *Spool) WakeSender() {
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

// Unsent returns the oldest unsent batches, stopping at the first that takes
// them to size bytes. The Parcel is empty if there are none. The error may wrap ErrDamaged.
func (s *Spool) Unsent(size int) (Parcel, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.files, func(f *file) bool { return f.sent < f.batches })
	if i < 0 {
		return Parcel{}, nil
	}
	f := s.files[i]
	parcel := Parcel{file: f, first: f.sent}
	err := s.view(f, func(tx *bolt.Tx) error {
		return eachBatch(tx, f.sent, f.batches, func(batch Batch) bool {
			batch.Data = bytes.Clone(batch.Data)
			parcel.Batches = append(parcel.Batches, batch)
			size -= len(batch.Data)
			return size > 0
		})
	})
	parcel.Last = i == len(s.files)-1 && f.sent+len(parcel.Batches) == f.batches
	if err != nil && !isShortage(err) {
		err = fmt.Errorf("spool file %s %w: %w", f.path, ErrDamaged, err)
	}
	return parcel, err
}

// MarkSent notes that the stream has acknowledged the first n batches of a parcel.
func (s *Spool) MarkSent(parcel Parcel, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := parcel.file
	if f.sent != parcel.first {
		return // the hub has since asked for earlier ones again
	}
	for _, batch := range parcel.Batches[:n] {
		f.sent++
		f.backlog -= batch.events()
		f.claim(batch.Extents)
	}
	if errors.Is(s.trouble, ErrFull) && f.sent == f.batches {
		s.trouble = nil
		s.options.Board.Clear(fullTopic)
	}
}

// claim joins each extent to its source's last, so that a file needs about one
// a source. Those that overlap stay apart, or events would be claimed twice.
func (f *file) claim(extents []event.Extent) {
next:
	for _, extent := range extents {
		for i := range slices.Backward(f.claimed) {
			if last := &f.claimed[i]; last.Source == extent.Source {
				if last.Last >= extent.First {
					break
				}
				last.Last, last.Count = extent.Last, last.Count+extent.Count
				continue next
			}
		}
		f.claimed = append(f.claimed, extent)
	}
}

// A Claim stands for the batches of one file that are sent and not known to be sealed.
type Claim struct {
	File    uint64
	Extents []event.Extent
	file    *file
	sent    int
}

// Claims returns what the hub should be asked about, oldest first.
func (s *Spool) Claims() (claims []Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		if len(f.claimed) > 0 {
			claims = append(claims, Claim{File: f.number, Extents: slices.Clone(f.claimed), file: f, sent: f.sent})
		}
	}
	return claims
}

// MarkSealed lets go of a claim's batches.
func (s *Spool) MarkSealed(claim Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := claim.file; f.sent == claim.sent { // or else its extents have grown, and are asked about again
		f.sealed, f.claimed = f.sent, nil
		s.sweep()
	}
}

// MarkMissing makes a claim's batches unsent again.
func (s *Spool) MarkMissing(claim Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := claim.file
	f.backlog += Batch{Extents: f.claimed}.events()
	f.sent, f.claimed = f.sealed, nil
	s.WakeSender()
}
