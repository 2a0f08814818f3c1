package settings

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream/streams"
)

var format = envelope.Format{Name: "settings record", Magic: "VTr", Version: 1}

// Records says where the records are kept. Each is its number as a varint, then JSON.
var Records = streams.Kind{
	Name: format.Name, Stream: "VIEWTALLY_SETTINGS", Prefix: "viewtally.settings.", Folder: "settings", Suffix: ".rec",
	Check: func(number uint64, data []byte) error {
		_, err := format.OpenNumbered(number, data)
		return err
	},
}

// Decode returns the settings after one more record in its stored form.
func (s *Settings) Decode(data []byte) (*Settings, error) {
	var record Record
	r, err := format.OpenNumbered(s.Sequence+1, data)
	if err == nil {
		err = json.Unmarshal(r.Rest(), &record)
	}
	next := s
	if err == nil {
		next, err = s.With(record)
	}
	if err != nil {
		return nil, fmt.Errorf("settings record %d: %w", s.Sequence+1, err)
	}
	return next, nil
}

// A Store reads and appends the records. It is safe for concurrent use.
type Store struct {
	archive *streams.Archive
	mu      sync.Mutex
	current atomic.Pointer[Settings]
}

// Open reads every record, from whichever copy is whole, given the hub's data folder.
func Open(ctx context.Context, streams *streams.Streams, data string, log *slog.Logger) (*Store, error) {
	archive, err := streams.Archive(ctx, Records, data, log)
	if err != nil {
		return nil, err
	}
	s := &Store{archive: archive}
	s.current.Store(Initial())
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	if err := archive.Mend(ctx, s.Current().Sequence); err != nil {
		log.Warn("some settings have only one copy", "error", err)
	}
	return s, nil
}

// Current returns the latest settings.
func (s *Store) Current() *Settings { return s.current.Load() }

// Archive returns the records in their stored form.
func (s *Store) Archive() *streams.Archive { return s.archive }

// Follow reads the records that other hubs have appended.
func (s *Store) Follow(ctx context.Context) error {
	if more, err := s.archive.Has(ctx, s.Current().Sequence+1); !more {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catchUp(ctx)
}

func (s *Store) catchUp(ctx context.Context) error {
	last, err := s.archive.Last(ctx)
	if err != nil {
		return err
	}
	for current := s.Current(); current.Sequence < last; s.current.Store(current) {
		data, err := s.archive.Read(ctx, current.Sequence+1, new(bytes.Buffer))
		if errors.Is(err, streams.ErrNoCopy) {
			return fmt.Errorf("%w; copy that file into the hub's %s folder from a restored backup", err, Records.Folder)
		}
		if err != nil {
			return err
		}
		if current, err = current.Decode(data); err != nil {
			return err
		}
	}
	return nil
}

// Change appends the records that decide returns for the current settings, and
// returns the settings that result. If another change comes first, it asks again.
func (s *Store) Change(ctx context.Context, decide func(*Settings) ([]Record, error)) (*Settings, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		records, err := decide(s.Current())
		if err != nil {
			return nil, err
		}
		conflict := s.append(ctx, records)
		if !streams.IsConflict(conflict) {
			return s.Current(), conflict
		}
		before := s.Current()
		if err := s.catchUp(ctx); err != nil {
			return nil, err
		}
		if s.Current() == before {
			return nil, conflict
		}
	}
}

func (s *Store) append(ctx context.Context, records []Record) error {
	for _, record := range records {
		next, err := s.Current().With(record)
		if err != nil {
			return err
		}
		payload, err := json.Marshal(record)
		if err != nil {
			return err
		}
		if err := s.archive.Append(ctx, next.Sequence, format.Wrap(append(binary.AppendUvarint(nil, next.Sequence), payload...))); err != nil {
			return fmt.Errorf("store settings: %w", err)
		}
		s.current.Store(next)
	}
	return nil
}
