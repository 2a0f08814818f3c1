package spool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

var errPanicked = errors.New("its pages are broken")

// guard turns what bbolt does with a damaged file, a panic or a memory fault, into an error.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %.80v", errPanicked, cause)
		}
	}()
	return use()
}

// useWriter guards a use of the open file. After a panic bbolt may hold its own
// locks for good, so the file is closed behind its back.
func (s *Spool) useWriter(use func() error) error {
	err := guard(use)
	if errors.Is(err, errPanicked) && s.writer != nil {
		_ = syscall.Flock(int(s.writerFile.Fd()), syscall.LOCK_UN) // the memory map would keep it
		s.writerFile.Close()
		s.writer = nil
	}
	return err
}

// view reads one file of the chain.
func (s *Spool) view(f *file, read func(*bolt.Tx) error) error {
	if s.writer != nil && f == s.files[len(s.files)-1] {
		return s.useWriter(func() error { return s.writer.View(read) })
	}
	return guard(func() error {
		db, err := bolt.Open(f.path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Second, NoStatistics: true})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(read)
	})
}

// eachBatch visits a file's batches from one index up to another, until visit
// returns false. Their Data is valid only during the transaction.
func eachBatch(tx *bolt.Tx, from, to int, visit func(Batch) bool) error {
	batches := tx.Bucket(batchesBucket)
	for i := from; i < to; i++ {
		index, batch, err := decodeBatch(get(batches.Bucket(indexKey(i))))
		if err != nil {
			return err
		}
		if index != uint64(i) {
			return fmt.Errorf("batch %d is in the place of batch %d", index, i)
		}
		if !visit(batch) {
			break
		}
	}
	return nil
}

func get(bucket *bolt.Bucket) []byte {
	if bucket == nil {
		return nil
	}
	return bucket.Get(recordKey)
}

// readMarks returns the last value that a file gives each mark, which is empty if it deletes it.
func readMarks(tx *bolt.Tx, count int) (Marks, error) {
	marks, bucket, found := Marks{}, tx.Bucket(marksBucket), 0
	err := bucket.ForEach(func(_, record []byte) error {
		if record == nil { // as it is since version 2, where each has a bucket
			record = get(bucket.Bucket(indexKey(found)))
		}
		found++
		return decodeMarks(record, marks)
	})
	if err == nil && found != count {
		err = fmt.Errorf("it holds %d records of marks of %d", found, count)
	}
	return marks, err
}

// checkRoots checks both of bbolt's meta pages. With one of them broken, bbolt
// quietly goes back to the commit before, which had been acknowledged.
func checkRoots(path string, pageSize int) error {
	const pageHeader, fields, checksum = 16, 56, 8
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	for page := range 2 {
		meta := make([]byte, fields+checksum)
		if _, err := f.ReadAt(meta, int64(page*pageSize+pageHeader)); err != nil {
			return err
		}
		hash := fnv.New64a()
		hash.Write(meta[:fields])
		if hash.Sum64() != binary.NativeEndian.Uint64(meta[fields:]) {
			return errors.New("one of its first two pages is broken")
		}
	}
	return nil
}
