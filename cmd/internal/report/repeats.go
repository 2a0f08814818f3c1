package report

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/master/copies"
	"github.com/viewtally/viewtally/internal/event"
)

// A sieve scans several logs, and leaves out the requests that an earlier one gave
// already, as a hub would. It keeps each batch in a temporary file, for its index to read.
type sieve struct {
	index *copies.Index
	held  master.Identities

	file    *os.File
	writing sync.WaitGroup // the batches that the index knows of and the file lacks

	mu      sync.Mutex
	batches []storedBatch
	size    int64
	failure error
}

type storedBatch struct{ offset, size int64 }

// newSieve makes its file in dir. The caller must close the sieve.
func newSieve(dir string) (*sieve, error) {
	file, err := os.CreateTemp(dir, "batches-")
	if err != nil {
		return nil, err
	}
	s := &sieve{file: file}
	s.index = copies.NewIndex(s.read)
	return s, nil
}

func (s *sieve) close() { s.file.Close() }

// scan is logfile.Scan without the repeats. The options must give the number of workers.
func (s *sieve) scan(ctx context.Context, options logfile.ScanOptions, deliver func(int, *event.Batch) error) (edge.Tally, error) {
	numbers, encoded := make([]uint64, options.Workers), make([][]byte, options.Workers)
	options.InOrder = func(worker int, b *event.Batch) { numbers[worker] = s.admit(b) }
	return logfile.Scan(ctx, options, func(worker int, b *event.Batch) error {
		encoded[worker] = b.Encode(encoded[worker][:0])
		if err := s.write(numbers[worker], encoded[worker]); err != nil {
			return fmt.Errorf("%w; set TMPDIR to a folder with more room", err)
		}
		b.Drop(copies.Flagged(b))
		return deliver(worker, b)
	})
}

// admit flags a batch's repeats, and returns the number under which the batch must be written.
func (s *sieve) admit(b *event.Batch) uint64 {
	s.index.Admit(b, &s.held)
	s.writing.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = append(s.batches, storedBatch{})
	number := uint64(len(s.batches))
	s.index.Seal(number)
	return number
}

// write returns the first failure of any write or read.
func (s *sieve) write(number uint64, data []byte) error {
	defer s.writing.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		_, s.failure = s.file.WriteAt(data, s.size)
		s.batches[number-1] = storedBatch{s.size, int64(len(data))}
		s.size += int64(len(data))
	}
	return s.failure
}

func (s *sieve) read(number uint64, into *event.Batch) bool {
	s.writing.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		stored := s.batches[number-1]
		data := make([]byte, stored.size)
		_, err := s.file.ReadAt(data, stored.offset)
		s.failure = errors.Join(err, into.Decode(data))
	}
	return s.failure == nil
}
