package spool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	fileSuffix    = ".db"
	unbornSuffix  = ".new"
	damagedSuffix = ".damaged"
	// growth is how far a file is extended at a time, since each step costs a sync.
	growth = 64 << 10
)

// The top-level buckets, and the one key of the first and of each batch's own.
var (
	stateBucket   = []byte("state")
	marksBucket   = []byte("marks")
	batchesBucket = []byte("batches")
	recordKey     = []byte("record")
)

// A file is what is remembered of one link of the chain.
type file struct {
	number  uint64
	path    string
	size    int64
	created time.Time
	direct  tally

	// Batches are sent in order, and sealed <= sent <= batches.
	batches, sent, sealed int
	backlog               int64      // events in the batches not sent
	claimed               extentList // those in the batches sent and not sealed

	storedMarks int             // records of marks
	marks       map[string]bool // the keys whose present values it holds
	markBytes   int             // the size of those
	complete    bool            // whether the marks in earlier files are void

	// Held batches that have been written since are in this file, so many places further on.
	movedTo *file
	movedBy int
}

func newFile(number uint64, path string) *file {
	return &file{number: number, path: path, created: time.Now(), direct: tally{File: number}, marks: map[string]bool{}}
}

// add counts in unsent batches, and returns how many events they hold.
func (f *file) add(batches []Batch) (events int64) {
	for _, batch := range batches {
		events += batch.events()
	}
	f.batches += len(batches)
	f.backlog += events
	return events
}

func indexKey(index int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(index)) }

// write commits, making room on a full disk out of what has been sent.
func (s *Spool) write(batches []Batch, marks Marks) error {
	s.written = time.Now()
	for {
		err := s.useWriter(func() error { return s.writeOnce(batches, marks) })
		if err == nil {
			s.sweep()
			return nil
		}
		// What a failed sync left in the file is unknown, so it is never written again.
		s.closeWriter()
		_ = os.Remove(s.pathOf(s.next) + unbornSuffix) // there may be none
		if !lacksSpace(err) {
			return fmt.Errorf("the spool cannot be written (%w): check its disk", err)
		}
		if !s.evict() {
			return fmt.Errorf("the disk of %s %w: free some space there, or bring the hub back", s.options.Dir, ErrFull)
		}
	}
}

// lacksSpace goes by the words, because bbolt does not wrap the error of growing
// a file, which is where a file system without sparse files runs out.
func lacksSpace(err error) bool {
	return strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error())
}

func (s *Spool) writeOnce(batches []Batch, changed Marks) error {
	f, fresh, err := s.writable()
	if err != nil {
		return err
	}
	held, sent := s.held.pack(&s.joiner)
	marks := s.marks.required(changed)
	// A new file costs four more pages, which is enough for a small commit.
	if !fresh || sizeOf(batches) > maxHeldData {
		s.marks.fillUp(marks, s.spare(isSealed), sizeOf(batches))
	}
	// The state is that of the file as it will be.
	after := *f
	after.add(held)
	after.add(batches)
	after.storedMarks += min(len(marks), 1)
	after.direct = f.direct.plus(batches)
	if isSent(f) {
		after.sent += sent
	}
	state := s.state(&after)
	if !s.marks.paysAll(marks) {
		state.Unsealed = s.unsealed // so that after a crash, claims stand in for the deliveries not written
	}
	err = s.writer.Update(func(tx *bolt.Tx) error {
		return errors.Join(
			putMarks(tx, f.storedMarks, marks),
			putBatches(tx, f.batches, slices.Concat(held, batches)),
			put(tx, stateBucket, state.encode()))
	})
	if err == nil && fresh {
		err = s.link(f)
	}
	if err != nil {
		return err
	}
	info, err := os.Stat(f.path)
	if err != nil { // someone has deleted it, and this commit with it
		return err
	}
	f.size, f.direct, f.storedMarks = info.Size(), after.direct, after.storedMarks
	s.held.movedTo, s.held.movedBy = f, f.batches+sent-s.held.sent
	f.add(held)
	f.markSent(held[:after.sent-f.sent])
	s.events += f.add(batches)
	s.marks.written(marks, f)
	s.held, s.cleared, s.unsealed = new(holding), false, state.Unsealed
	return nil
}

// writable returns the file to write, which is fresh if it is not in the chain yet.
func (s *Spool) writable() (f *file, fresh bool, err error) {
	if s.writer != nil {
		f = s.files[len(s.files)-1]
		stale := f.backlog == 0 && time.Since(f.created) > maxFileAge
		if f.size < min(maxFileSize, s.options.Max/8) && !stale {
			return f, false, nil
		}
		s.closeWriter()
	}
	f = newFile(s.next, s.pathOf(s.next))
	f.complete = s.cleared
	s.writer, err = bolt.Open(f.path+unbornSuffix, 0o600, &bolt.Options{
		Timeout: time.Second, NoStatistics: true, InitialMmapSize: 2 * maxFileSize,
		NoFreelistSync: true, // a page less in each commit; no file is opened for writing a second time
		NoSync:         s.options.Transient, NoGrowSync: s.options.Transient,
		OpenFile: func(path string, flag int, mode os.FileMode) (_ *os.File, err error) {
			s.writerFile, err = os.OpenFile(path, flag, mode)
			return s.writerFile, err
		},
	})
	if err != nil {
		return nil, false, err
	}
	s.writer.AllocSize = growth
	return f, true, nil
}

// link gives a file its name once it holds a commit, so any file in the chain
// that lacks one is known to be damaged.
func (s *Spool) link(f *file) error {
	if err := os.Rename(f.path+unbornSuffix, f.path); err != nil {
		return err
	}
	if s.next++; !s.options.Transient {
		if err := syncDir(s.options.Dir); err != nil {
			return errors.Join(err, os.Remove(f.path))
		}
	}
	s.files = append(s.files, f)
	return nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (s *Spool) pathOf(number uint64) string {
	return filepath.Join(s.options.Dir, fmt.Sprintf("%010d%s", number, fileSuffix))
}

func (s *Spool) closeWriter() {
	if s.writer != nil {
		_ = s.writer.Close() // every commit was synced already
		s.writer = nil
	}
}

// state describes the spool with a file as its newest.
func (s *Spool) state(newest *file) state {
	return state{
		Instance: s.instance, Owner: s.options.Owner, Created: newest.created.UTC().Truncate(time.Second),
		Batches: newest.batches, Marks: newest.storedMarks, Complete: newest.complete,
		Unsent:   s.frontier(newest, func(f *file) int { return f.sent }),
		Unsealed: s.frontier(newest, func(f *file) int { return f.sealed }),
		Direct:   newest.direct, Earlier: s.tallyBefore(newest),
	}
}

// frontier returns the first batch that is not done with.
func (s *Spool) frontier(newest *file, done func(*file) int) place {
	for _, f := range s.files {
		if f.number < newest.number && done(f) < f.batches {
			return place{f.number, done(f)}
		}
	}
	return place{newest.number, done(newest)}
}

// A container is a transaction or a bucket.
type container interface {
	CreateBucketIfNotExists(name []byte) (*bolt.Bucket, error)
}

func put(parent container, name, record []byte) error {
	bucket, err := parent.CreateBucketIfNotExists(name)
	if err != nil {
		return err
	}
	return bucket.Put(recordKey, record)
}

// putBatches gives each batch a bucket of its own. Side by side in one, bbolt
// would write a large batch again with each of the next few.
func putBatches(tx *bolt.Tx, first int, batches []Batch) error {
	bucket, err := tx.CreateBucketIfNotExists(batchesBucket)
	if err != nil {
		return err
	}
	bucket.FillPercent = 1
	for i, batch := range batches {
		if err := put(bucket, indexKey(first+i), encodeBatch(first+i, batch)); err != nil {
			return err
		}
	}
	return nil
}

// putMarks stores a commit's marks as one record. Under their own keys, each would cost a page.
func putMarks(tx *bolt.Tx, index int, marks Marks) error {
	bucket, err := tx.CreateBucketIfNotExists(marksBucket)
	if err != nil || len(marks) == 0 {
		return err
	}
	bucket.FillPercent = 1
	return put(bucket, indexKey(index), encodeMarks(marks))
}
