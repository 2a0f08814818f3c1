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
	var parcel Parcel
	take := func(batch Batch) (more bool) {
		parcel.Batches = append(parcel.Batches, batch)
		size -= len(batch.Data)
		return size > 0
	}
	i := slices.IndexFunc(s.files, func(f *file) bool { return !isSent(f) })
	if held := s.held; i < 0 {
		for _, batch := range held.data[held.sent:] {
			if !take(batch) {
				break
			}
		}
		held.offered = held.sent + len(parcel.Batches)
		parcel.file, parcel.first, parcel.Last = &held.file, held.sent, held.offered == held.batches
		return parcel, nil
	}
	f := s.files[i]
	err := s.view(f, func(tx *bolt.Tx) error {
		return eachBatch(tx, f.sent, f.batches, func(batch Batch) bool {
			batch.Data = bytes.Clone(batch.Data)
			return take(batch)
		})
	})
	parcel.file, parcel.first = f, f.sent
	parcel.Last = i == len(s.files)-1 && f.sent+len(parcel.Batches) == f.batches && isSent(&s.held.file)
	if err != nil && !isShortage(err) {
		err = fmt.Errorf("spool file %s %w: %w", f.path, ErrDamaged, err)
	}
	return parcel, err
}

// MarkSent notes that the stream has acknowledged the first n batches of a parcel.
func (s *Spool) MarkSent(parcel Parcel, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, first := parcel.file, parcel.first
	if f.sent != first {
		return // the hub has since asked for earlier ones again
	}
	if f.movedTo != nil {
		f, first = f.movedTo, first+f.movedBy
	}
	if f.sent != first {
		return
	}
	s.sent += f.markSent(parcel.Batches[:n])
	if errors.Is(s.trouble, ErrFull) && isSent(f) {
		s.noteTrouble(nil)
	}
}

// markSent returns how many events the batches hold.
func (f *file) markSent(batches []Batch) (events int64) {
	for _, batch := range batches {
		events += batch.events()
		f.claimed.add(batch.Extents)
	}
	f.sent += len(batches)
	f.backlog -= events
	return events
}

// A Claim stands for the batches of one file that are sent and not known to be sealed.
type Claim struct {
	File    uint64 // zero for the batches that are held
	Extents []event.Extent
	file    *file
	sent    int
}

// Claims returns what the hub should be asked about, oldest first.
func (s *Spool) Claims() (claims []Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range append(slices.Clip(s.files), &s.held.file) {
		if len(f.claimed.all) > 0 {
			claims = append(claims, Claim{File: f.number, Extents: slices.Clone(f.claimed.all), file: f, sent: f.sent})
		}
	}
	return claims
}

// MarkSealed lets go of a claim's batches.
func (s *Spool) MarkSealed(claim Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := claim.file
	if claim.File == 0 || f.sent != claim.sent {
		return // it is asked about again once it is written, or with the extents that it has gained
	}
	f.sealed = f.sent
	s.letGo(f)
	s.sweep()
	if len(s.spare(isSealed)) > 0 && !s.options.Transient {
		_ = s.write(nil, nil) // or else a later commit moves their marks
	}
}

// MarkMissing makes a claim's batches unsent again.
func (s *Spool) MarkMissing(claim Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := claim.file
	f.backlog += Batch{Extents: f.claimed.all}.events()
	f.sent, f.claimed = f.sealed, extentList{}
	s.WakeSender()
}
