package generation

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/viewtally/viewtally/internal/envelope"
)

const (
	suffix        = ".gen"
	partialSuffix = ".partial"
	// Kept is how many generations a Store holds.
	Kept = 5
)

// A Store is a folder of generations. It is safe for concurrent use.
type Store struct {
	dir string

	mu     sync.Mutex
	stamps []Stamp // newest first
}

// OpenStore makes dir if need be, and clears away what a crash left half written.
func OpenStore(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), partialSuffix) {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return &Store{dir: dir}, err
}

// Path returns where the generation with a number is kept.
func (s *Store) Path(number uint64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%012d%s", number, suffix))
}

// Numbers lists the generations on disk, newest first, without checking them.
func (s *Store) Numbers() (numbers []uint64) {
	entries, _ := os.ReadDir(s.dir) // an unreadable folder is as good as an empty one
	for _, entry := range slices.Backward(entries) {
		var number uint64
		if _, err := fmt.Sscanf(entry.Name(), "%d"+suffix, &number); err == nil && strings.HasSuffix(entry.Name(), suffix) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Open opens a generation and notes it in Stamps. It removes a damaged one.
func (s *Store) Open(number uint64) (*Generation, error) {
	g, err := Open(s.Path(number))
	if errors.Is(err, envelope.ErrDamaged) {
		s.Remove(number)
	}
	if err == nil {
		s.Note(g.Stamp)
	}
	return g, err
}

// Note adds the stamp of a generation that was written to Path.
func (s *Store) Note(stamp Stamp) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stamp.Position = nil
	i, found := slices.BinarySearchFunc(s.stamps, stamp.Number, func(s Stamp, n uint64) int { return int(int64(n - s.Number)) })
	if !found {
		s.stamps = slices.Insert(s.stamps, i, stamp)
	}
}

// Stamps returns the stamps noted, newest first, without their positions.
func (s *Store) Stamps() []Stamp {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.stamps)
}

// Remove deletes a generation. Whoever has it open can go on reading.
func (s *Store) Remove(number uint64) {
	os.Remove(s.Path(number))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stamps = slices.DeleteFunc(s.stamps, func(s Stamp) bool { return s.Number == number })
}

// Prune removes the oldest generations beyond Kept. One of those kept is the
// last from before the settings changed, so a rollback can always reach it.
func (s *Store) Prune() {
	stamps := s.Stamps()
	if len(stamps) <= Kept {
		return
	}
	if i := slices.IndexFunc(stamps, func(s Stamp) bool { return s.Revision != stamps[0].Revision || s.Method != stamps[0].Method }); i >= Kept {
		stamps[Kept-1], stamps[i] = stamps[i], stamps[Kept-1]
	}
	for _, stamp := range stamps[Kept:] {
		s.Remove(stamp.Number)
	}
}

// NoteAll opens every generation that is not in Stamps yet.
func (s *Store) NoteAll() {
	noted := s.Stamps()
	for _, number := range s.Numbers() {
		if slices.ContainsFunc(noted, func(s Stamp) bool { return s.Number == number }) {
			continue
		}
		if g, err := s.Open(number); err == nil {
			g.Release()
		}
	}
}

// Next returns a number higher than any in the store.
func (s *Store) Next() uint64 {
	if numbers := s.Numbers(); len(numbers) > 0 {
		return numbers[0] + 1
	}
	return 1
}

// ScratchFile returns a file in dir without a name, so its space comes back even after a crash.
func ScratchFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "*"+partialSuffix)
	if err == nil {
		os.Remove(file.Name())
	}
	return file, err
}

// ScratchFile returns a ScratchFile in the store's folder.
func (s *Store) ScratchFile() (*os.File, error) { return ScratchFile(s.dir) }

// ScratchPath returns a place for a generation that is not to be kept.
func (s *Store) ScratchPath() string { return filepath.Join(s.dir, rand.Text()+partialSuffix) }
