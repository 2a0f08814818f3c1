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
// already, as a hub would. It keeps what it compares in a temporary file, for its index to read.
type sieve struct {
	index   *copies.Index
	held    master.Identities
	overlap *overlap // if nil, all events are compared

	file    *os.File
	writing sync.WaitGroup // the batches that the index knows of and the file lacks

	mu      sync.Mutex
	batches []storedBatch
	size    int64
	failure error
}

type storedBatch struct{ offset, size int64 }

// newSieve makes its file in dir. The caller must close the sieve.
func newSieve(dir string, o *overlap) (*sieve, error) {
	file, err := os.CreateTemp(dir, "batches-")
	if err != nil {
		return nil, err
	}
	s := &sieve{file: file, overlap: o}
	s.index = copies.NewIndex(s.read)
	return s, nil
}

func (s *sieve) close() { s.file.Close() }

// scan is logfile.Scan without the repeats. The options must give the number of workers.
func (s *sieve) scan(ctx context.Context, options logfile.ScanOptions, deliver func(int, *event.Batch) error) (edge.Tally, error) {
	hands := make([]hand, options.Workers)
	options.InOrder = func(worker int, b *event.Batch) { hands[worker].err = s.take(&hands[worker], b) }
	if s.overlap != nil {
		defer s.overlap.finish()
	}
	return logfile.Scan(ctx, options, func(worker int, b *event.Batch) error {
		h := &hands[worker]
		if h.err != nil {
			return h.err
		}
		if h.compared != nil {
			h.encoded = h.compared.Encode(h.encoded[:0])
			if err := s.write(h.number, h.encoded); err != nil {
				return fmt.Errorf("%w; set TMPDIR to a folder with more room", err)
			}
			h.compared.Drop(copies.Flagged(h.compared))
			if err := deliver(worker, h.compared); err != nil || h.compared == b {
				return err
			}
		}
		return deliver(worker, b)
	})
}

// A hand is what one worker holds between taking a batch and delivering it.
type hand struct {
	compared *event.Batch // the whole batch, a part that was taken out of it, or nil
	number   uint64       // under which compared must be written
	encoded  []byte
	err      error
}

// take admits the events of a batch that may be in another log.
func (s *sieve) take(h *hand, b *event.Batch) error {
	h.compared = b
	if s.overlap != nil {
		rows, apart, err := s.overlap.apart(b)
		if err != nil || apart == b.Len() {
			h.compared = nil
			return err
		}
		if apart > 0 {
			h.compared = b.Without(rows)
			for row := range rows {
				rows[row] = !rows[row]
			}
			b.Drop(rows)
		}
	}
	h.number = s.admit(h.compared)
	return nil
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
