// Package streams declares what a hub keeps in JetStream. All of it lives in the
// hub's own account, which no invite belongs to.
package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/jetstream"
)

// The subjects that only hubs publish on.
const (
	// SegmentPrefix is followed by a segment's number.
	SegmentPrefix   = "viewtally.master."
	SettingsSubject = "viewtally.settings"
)

// Streams are a hub's streams.
type Streams struct {
	natsjs.JetStream
	// Intake holds agents' batches as they came, repeats and all.
	Intake natsjs.Stream
	// Master holds the sealed segments, for good.
	Master natsjs.Stream
	// Settings holds every change of settings, for good.
	Settings natsjs.Stream
	// Agents holds each agent's last known state.
	Agents natsjs.KeyValue
}

// Open finds the streams, and creates those that do not exist.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (*Streams, error) {
	js, err := natsjs.New(conn)
	if err != nil {
		return nil, err
	}
	s := &Streams{JetStream: js}
	for stream, config := range map[*natsjs.Stream]natsjs.StreamConfig{
		&s.Intake:   {Name: "VIEWTALLY_INTAKE", Subjects: []string{jetstream.EventsPrefix + "*"}, DenyDelete: true},
		&s.Master:   {Name: "VIEWTALLY_MASTER", Subjects: []string{SegmentPrefix + "*"}, DenyDelete: true, DenyPurge: true},
		&s.Settings: {Name: "VIEWTALLY_SETTINGS", Subjects: []string{SettingsSubject}, DenyDelete: true, DenyPurge: true},
	} {
		config.Storage, config.Replicas, config.Discard = natsjs.FileStorage, replicas, natsjs.DiscardNew
		if *stream, err = js.Stream(ctx, config.Name); errors.Is(err, natsjs.ErrStreamNotFound) {
			*stream, err = js.CreateStream(ctx, config)
		}
		if err != nil {
			return nil, fmt.Errorf("open stream %s: %w", config.Name, err)
		}
	}
	agents := natsjs.KeyValueConfig{Bucket: "VIEWTALLY_AGENTS", Replicas: replicas}
	if s.Agents, err = js.KeyValue(ctx, agents.Bucket); errors.Is(err, natsjs.ErrBucketNotFound) {
		s.Agents, err = js.CreateKeyValue(ctx, agents)
	}
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", agents.Bucket, err)
	}
	return s, nil
}

// State asks the server for a stream's state. Unlike the stream's own Info
// method, it is safe for concurrent use.
func (s *Streams) State(ctx context.Context, stream natsjs.Stream) (natsjs.StreamState, error) {
	name := stream.CachedInfo().Config.Name
	fresh, err := s.Stream(ctx, name)
	if err != nil {
		return natsjs.StreamState{}, fmt.Errorf("ask about stream %s: %w", name, err)
	}
	return fresh.CachedInfo().State, nil
}

// IsConflict reports whether a publish failed because another came first.
func IsConflict(err error) bool {
	refusal, ok := errors.AsType[*natsjs.APIError](err)
	return ok && (refusal.ErrorCode == natsjs.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == natsjs.JSErrCodeStreamWrongLastSequenceConstant)
}
