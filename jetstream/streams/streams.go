// Package streams declares what a hub keeps in JetStream. All of it lives in the
// hub's own account, which no invite belongs to.
package streams

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/jetstream"
)

// Streams are a hub's streams. Those that it keeps for good are each an Archive.
type Streams struct {
	natsjs.JetStream
	// Intake holds agents' batches as they came, repeats and all.
	Intake natsjs.Stream
	// Bucket holds each agent's last known state, and the alerts.
	Bucket *Bucket

	replicas int
	opened   sync.Map // each stream's natsjs.StreamConfig, by name
}

// Open finds the streams, and creates those that do not exist.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (*Streams, error) {
	js, err := natsjs.New(conn)
	if err != nil {
		return nil, err
	}
	return OpenIn(ctx, js, replicas)
}

// OpenIn is Open for a JetStream that has been chosen already, as by its domain.
func OpenIn(ctx context.Context, js natsjs.JetStream, replicas int) (_ *Streams, err error) {
	s := &Streams{JetStream: js, replicas: replicas}
	if s.Intake, err = s.Open(ctx, natsjs.StreamConfig{Name: "VIEWTALLY_INTAKE", Subjects: []string{jetstream.EventsPrefix + "*"}}); err != nil {
		return nil, err
	}
	if s.Bucket, err = s.openBucket(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Open finds a stream, or creates it on disk with the hub's number of replicas.
func (s *Streams) Open(ctx context.Context, config natsjs.StreamConfig) (natsjs.Stream, error) {
	config.Storage, config.Replicas, config.Discard, config.DenyDelete = natsjs.FileStorage, s.replicas, natsjs.DiscardNew, true
	stream, err := s.Stream(ctx, config.Name)
	if errors.Is(err, natsjs.ErrStreamNotFound) {
		if stream, err = s.CreateStream(ctx, config); err == nil {
			s.describe(ctx, config.Name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", config.Name, err)
	}
	s.opened.Store(config.Name, config)
	return stream, nil
}

// describe has the server write a stream's description again. Where that file is
// damaged, creating the stream finds its old messages, but leaves the file as it is.
func (s *Streams) describe(ctx context.Context, name string) {
	if stream, err := s.Stream(ctx, name); err == nil && (s.replicas == 1 || stream.CachedInfo().State.LastSeq > 0) {
		_, _ = s.UpdateStream(ctx, stream.CachedInfo().Config) // or else the next start does the same
	}
}

// Recreate creates again any stream that has gone, as one does whose description is damaged when the server restarts.
func (s *Streams) Recreate(ctx context.Context) (err error) {
	s.opened.Range(func(_, config any) bool {
		_, err = s.Open(ctx, config.(natsjs.StreamConfig))
		return err == nil
	})
	return err
}

// Replicas returns the number of copies that a new stream gets.
func (s *Streams) Replicas() int { return s.replicas }

// ErrNoLeader means that the answer came from a server that may lag.
var ErrNoLeader = errors.New("its servers are electing a leader")

// Info asks a stream's leader about it. Unlike the stream's own Info method, it
// is safe for concurrent use. The error may wrap ErrNoLeader.
func (s *Streams) Info(ctx context.Context, name string) (*natsjs.StreamInfo, error) {
	fresh, err := s.Stream(ctx, name)
	if err == nil {
		err = checkLeader(fresh.CachedInfo())
	}
	if err != nil {
		return nil, fmt.Errorf("ask about stream %s: %w", name, err)
	}
	return fresh.CachedInfo(), nil
}

// State returns the state in a stream's Info.
func (s *Streams) State(ctx context.Context, stream natsjs.Stream) (natsjs.StreamState, error) {
	info, err := s.Info(ctx, stream.CachedInfo().Config.Name)
	if err != nil {
		return natsjs.StreamState{}, err
	}
	return info.State, nil
}

// A leader that is cut off goes on answering for up to 20 s, while the others may
// elect another after 4. It hears from each of them every second.
const followerSilence = 3 * time.Second

func checkLeader(info *natsjs.StreamInfo) error {
	if info.Config.Replicas <= 1 || info.Cluster == nil {
		return nil
	}
	heard := 1
	for _, follower := range info.Cluster.Replicas {
		if follower.Active > 0 && follower.Active < followerSilence { // zero is never
			heard++
		}
	}
	if info.Cluster.Leader == "" || heard <= info.Config.Replicas/2 {
		return ErrNoLeader
	}
	return nil
}

// IsConflict reports whether a publish failed because another came first.
func IsConflict(err error) bool {
	refusal, ok := errors.AsType[*natsjs.APIError](err)
	return ok && (refusal.ErrorCode == natsjs.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == natsjs.JSErrCodeStreamWrongLastSequenceConstant)
}
