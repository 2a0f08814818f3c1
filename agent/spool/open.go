package spool

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

// Open checks every file of a spool, making the folder if need be. It sets a
// damaged file aside, keeps the batches in it that are whole, and forgets all
// marks so that the logs are read again. If a newer viewtally wrote any file,
// it changes nothing and the error wraps envelope.ErrNewer.
func Open(options Options) (*Spool, error) {
	s := &Spool{
		options: options, arrived: make(chan struct{}, 1), next: 1,
		held: new(holding), marks: newMarkTable(), unconfirmed: map[event.Source]bool{},
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the spool: %w", err)
	}
	entries, err := os.ReadDir(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the spool: %w; run as its owner", err)
	}
	var found []*file
	for _, entry := range entries {
		digits, suffix, _ := strings.Cut(entry.Name(), ".")
		number, err := strconv.ParseUint(digits, 10, 64)
		if err != nil || strings.HasSuffix(entry.Name(), unbornSuffix) {
			continue
		}
		if s.next = max(s.next, number+1); "."+suffix == fileSuffix {
			found = append(found, newFile(number, filepath.Join(options.Dir, entry.Name())))
		}
	}
	damaged, err := s.load(found)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(s.pathOf(s.next) + unbornSuffix) // left by a crash, and never acknowledged
	if len(damaged) > 0 {
		for key := range s.marks.values {
			s.marks.put(key, nil, nil)
		}
		s.cleared = true
	}
	for _, d := range damaged {
		if err := s.setAside(d); err != nil {
			s.closeWriter()
			return nil, fmt.Errorf("spool file %s is damaged (%w), and cannot be set aside: %w", d.path, d.cause, err)
		}
	}
	s.events = 0
	s.prune()
	s.remind(entries)
	_ = s.Commit(nil, nil)  // on a full disk, what is there can still be sent
	s.written = time.Time{} // so that the first events are not held
	return s, nil
}

// load reads the files, newest first, since that one says what was sent of the others.
func (s *Spool) load(found []*file) (damaged []damage, err error) {
	var newest *state
	tallies := map[uint64]tally{}
	seen, complete := map[string]bool{}, false // of the marks in later files
	for _, f := range slices.Backward(found) {
		err := s.view(f, func(tx *bolt.Tx) error {
			own, marks, err := inspect(tx, f, newest, s.options.Owner)
			tallies[own.Earlier.File] = own.Earlier
			if err != nil {
				return err
			}
			newest = cmp.Or(newest, &own)
			for key, value := range marks {
				if !complete && !seen[key] {
					seen[key] = true
					s.marks.put(key, value, f)
				}
			}
			complete = complete || own.Complete
			return nil
		})
		switch {
		case err == nil:
			s.files = append(s.files, f)
		case errors.Is(err, envelope.ErrNewer):
			return nil, fmt.Errorf("%s: %w", f.path, err)
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("cannot read the spool: %w; run as its owner", err)
		case isShortage(err):
			return nil, fmt.Errorf("cannot read the spool: %w; raise the agent's limits", err)
		default:
			sent := newest != nil && f.number < newest.Unsent.File
			damaged = append(damaged, damage{file: f, cause: err, tally: tallies[f.number], sent: sent})
		}
	}
	slices.Reverse(s.files)
	if s.instance = rand.Text(); newest != nil {
		s.instance, s.unsealed = newest.Instance, newest.Unsealed
	}
	return damaged, nil
}

// isShortage reports whether an error says nothing about the file.
func isShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// inspect checks all of a file and fills in f. newest is nil if it is the newest itself.
func inspect(tx *bolt.Tx, f *file, newest *state, owner string) (own state, marks Marks, err error) {
	if own, err = decodeState(get(tx.Bucket(stateBucket))); err != nil {
		return own, nil, err
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return own, nil, err
	}
	if info.Size() < tx.Size() {
		return own, nil, errors.New("it is cut short")
	}
	if err := checkRoots(f.path, tx.DB().Info().PageSize); err != nil {
		return own, nil, err
	}
	if marks, err = readMarks(tx, own.Marks); err != nil {
		return own, nil, err
	}
	newest = cmp.Or(newest, &own)
	f.size, f.batches, f.direct = info.Size(), own.Batches, own.Direct
	f.created = cmp.Or(own.Created, info.ModTime())
	f.sent, f.sealed = newest.Unsent.covers(f), newest.Unsealed.covers(f)
	if newest.Owner != owner {
		// Under a new name the hub would call them missing, and count them twice.
		f.sealed = f.sent
	}
	index := 0
	return own, marks, eachBatch(tx, 0, f.batches, func(batch Batch) bool {
		if index >= f.sent {
			f.backlog += batch.events()
		} else if index >= f.sealed {
			f.claimed.add(batch.Extents)
		}
		index++
		return true
	})
}
