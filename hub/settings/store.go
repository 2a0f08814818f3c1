package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream/streams"
)

var format = envelope.Format{Name: "settings record", Magic: "VTr", Version: 1}

// Decode returns the settings after one more record in its stored form.
func (s *Settings) Decode(data []byte) (*Settings, error) {
	var record Record
	payload, err := format.Open(data)
	if err == nil {
		err = json.Unmarshal(payload, &record)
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

// A Store reads and appends the records in the settings stream. It is safe for concurrent use.
type Store struct {
	streams *streams.Streams
	mu      sync.Mutex
	current atomic.Pointer[Settings]
}

// Open reads every record.
func Open(ctx context.Context, streams *streams.Streams) (*Store, error) {
	s := &Store{streams: streams}
	s.current.Store(Initial())
	return s, s.catchUp(ctx)
}

// Current returns the latest settings.
func (s *Store) Current() *Settings { return s.current.Load() }

// Read returns the stored form of a record.
func (s *Store) Read(ctx context.Context, sequence uint64) ([]byte, error) {
	message, err := s.streams.Settings.GetMsg(ctx, sequence)
	if errors.Is(err, natsjs.ErrMsgNotFound) {
		return nil, fmt.Errorf("settings record %d is missing from JetStream; restore the hub's data from a backup", sequence)
	}
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	return message.Data, nil
}

func (s *Store) catchUp(ctx context.Context) error {
	state, err := s.streams.State(ctx, s.streams.Settings)
	if err != nil {
		return err
	}
	for current := s.Current(); current.Sequence < state.LastSeq; s.current.Store(current) {
		data, err := s.Read(ctx, current.Sequence+1)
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
		if err = s.append(ctx, records); !streams.IsConflict(err) {
			return s.Current(), err
		}
		before := s.Current()
		if err := s.catchUp(ctx); err != nil {
			return nil, err
		}
		if s.Current() == before {
			return nil, errors.New("the settings stream has lost records that this hub has read; restart the hub")
		}
	}
}

func (s *Store) append(ctx context.Context, records []Record) error {
	for _, record := range records {
		current := s.Current()
		next, err := current.With(record)
		if err != nil {
			return err
		}
		payload, err := json.Marshal(record)
		if err != nil {
			return err
		}
		if _, err := s.streams.Publish(ctx, streams.SettingsSubject, format.Wrap(payload), natsjs.WithExpectLastSequence(current.Sequence)); err != nil {
			return fmt.Errorf("store settings: %w", err)
		}
		s.current.Store(next)
	}
	return nil
}
