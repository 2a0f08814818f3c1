package spool

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/text"
)

// Open checks every file of a spool, making the folder if need be. It sets a
// damaged file aside, keeps the batches in it that are whole, and forgets all
// marks so that the logs are read again. If a newer viewtally wrote any file,
// it changes nothing and the error wraps envelope.ErrNewer.
func Open(options Options) (*Spool, error) {
	s := &Spool{options: options, arrived: make(chan struct{}, 1), next: 1, marks: Marks{}}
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
			found = append(found, &file{number: number, path: filepath.Join(options.Dir, entry.Name())})
		}
	}
	damaged, err := s.load(found)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(s.pathOf(s.next) + unbornSuffix) // left by a crash, and never acknowledged
	if len(damaged) > 0 {
		clear(s.marks)
	}
	for _, d := range damaged {
		if err := s.setAside(d); err != nil {
			s.closeWriter()
			return nil, fmt.Errorf("spool file %s is damaged (%w), and cannot be set aside: %w", d.path, d.cause, err)
		}
	}
	s.events = 0
	s.remind(entries)
	_ = s.Commit(nil, nil) // on a full disk, what is there can still be sent
	return s, nil
}

type damage struct {
	path  string
	cause error
}

// load reads the files, newest first, since that one says what was sent of the others.
func (s *Spool) load(found []*file) (damaged []damage, err error) {
	var newest *state
	for _, f := range slices.Backward(found) {
		err := s.view(f, func(tx *bolt.Tx) error {
			own, marks, err := inspect(tx, f, newest, s.options.Owner)
			if err == nil && newest == nil {
				newest, s.marks = &own, marks
			}
			return err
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
			damaged = append(damaged, damage{f.path, err})
		}
	}
	slices.Reverse(s.files)
	if s.instance = rand.Text(); newest != nil {
		s.instance = newest.Instance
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
	f.size, f.batches = info.Size(), own.Batches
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
			f.claim(batch.Extents)
		}
		index++
		return true
	})
}

// setAside moves a damaged file out of the chain, once all that can be saved of it is safe.
func (s *Spool) setAside(d damage) error {
	content, _ := os.ReadFile(d.path) // whatever can be read is worth searching
	before := s.events
	if err := s.write(salvage(content), nil); err != nil {
		return err
	}
	if err := os.Rename(d.path, d.path+damagedSuffix); err != nil {
		return err
	}
	s.warnOfDamage(d.path+damagedSuffix, fmt.Sprintf(" (%v); %s could be saved, and the logs are read again", d.cause, text.Plural(s.events-before, "event")))
	return nil
}

// remind repeats the warning about files that were set aside in earlier runs.
func (s *Spool) remind(entries []os.DirEntry) {
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), damagedSuffix) {
			s.warnOfDamage(filepath.Join(s.options.Dir, entry.Name()), "")
		}
	}
}

func (s *Spool) warnOfDamage(path, details string) {
	s.options.Board.Raise("spool: "+path, fmt.Sprintf("a damaged spool file was set aside as %s%s; what came by HTTP or from "+
		"logs now deleted, and was neither saved nor sent, is lost; delete the file and restart the agent to end this warning", path, details))
}

// salvage finds the whole batches in a file's bytes, without trusting its pages.
func salvage(content []byte) []Batch {
	found := map[uint64]Batch{}
	for {
		at := bytes.Index(content, []byte(batchFormat.Magic))
		if at < 0 || len(content)-at < envelope.HeaderSize+sizeField {
			break
		}
		record := content[at:]
		if size := binary.LittleEndian.Uint32(record[envelope.HeaderSize:]); int64(size) <= int64(len(record)) {
			if index, batch, err := decodeBatch(record[:size]); err == nil {
				found[index] = batch
			}
		}
		content = record[1:]
	}
	var batches []Batch
	for _, index := range slices.Sorted(maps.Keys(found)) {
		batches = append(batches, found[index])
	}
	return batches
}
