package spool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/viewtally/viewtally/internal/event"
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
	backlog               int64          // events in the batches not sent
	claimed               []event.Extent // those in the batches sent and not sealed
}

func batchKey(index int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(index)) }

// write commits, making room on a full disk out of what has been sent.
func (s *Spool) write(batches []Batch, marks Marks) error {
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
	state := s.state(f.batches+len(batches), changed)
	state.Direct, state.Earlier = f.direct.plus(batches), s.tallyBefore(f)
	err = s.writer.Update(func(tx *bolt.Tx) error {
		toWrite := changed
		if fresh {
			toWrite = maps.Clone(s.marks)
			maps.Copy(toWrite, changed)
		}
		return errors.Join(
			putMarks(tx, toWrite),
			putBatches(tx, f.batches, batches),
			put(tx, stateBucket, state.encode()))
	})
	if err != nil {
		return err
	}
	if fresh {
		if err := s.link(f); err != nil {
			return err
		}
	}
	if info, err := os.Stat(f.path); err == nil {
		f.size = info.Size()
	} else { // someone has deleted it, and this commit with it
		return err
	}
	f.direct = state.Direct
	for _, batch := range batches {
		f.batches++
		f.backlog += batch.events()
		s.events += batch.events()
	}
	for key, value := range changed {
		if s.marks[key] = value; value == nil {
			delete(s.marks, key)
		}
	}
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
	f = &file{number: s.next, path: s.pathOf(s.next), created: time.Now(), direct: tally{File: s.next}}
	s.writer, err = bolt.Open(f.path+unbornSuffix, 0o600, &bolt.Options{
		Timeout: time.Second, NoStatistics: true, InitialMmapSize: 2 * maxFileSize,
		NoSync: s.options.Transient, NoGrowSync: s.options.Transient,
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

// state describes the spool as it will be after a commit.
func (s *Spool) state(batches int, changed Marks) state {
	marks := len(s.marks)
	for key, value := range changed {
		if _, had := s.marks[key]; had && value == nil {
			marks--
		} else if !had && value != nil {
			marks++
		}
	}
	return state{
		Instance: s.instance, Owner: s.options.Owner, Batches: batches, Marks: marks,
		Unsent:   s.frontier(func(f *file) int { return f.sent }),
		Unsealed: s.frontier(func(f *file) int { return f.sealed }),
	}
}

// frontier returns the first batch that is not done with.
func (s *Spool) frontier(done func(*file) int) (p place) {
	for _, f := range s.files {
		if p = (place{f.number, done(f)}); p.Index < f.batches {
			break
		}
	}
	return p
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
		if err := put(bucket, batchKey(first+i), encodeBatch(first+i, batch)); err != nil {
			return err
		}
	}
	return nil
}

func putMarks(tx *bolt.Tx, marks Marks) error {
	bucket, err := tx.CreateBucketIfNotExists(marksBucket)
	if err != nil {
		return err
	}
	for key, value := range marks {
		if value == nil {
			err = bucket.Delete([]byte(key))
		} else {
			err = bucket.Put([]byte(key), encodeMark(key, value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
