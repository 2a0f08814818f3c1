package streams

import (
	"context"
	"errors"
	"fmt"
	"strings"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

const bucketStream, bucketPrefix = "VIEWTALLY_STATE", "viewtally.state."

// ErrNoEntry means that a key has no entry, or a damaged one.
var ErrNoEntry = errors.New("no such entry")

// A Bucket holds the last value of each key. It is a plain stream, which only
// its leader answers for. JetStream's own buckets are read from any replica, do
// not tell a deleted key from a damaged one, and have a watcher wait for that for ever.
type Bucket struct {
	streams *Streams
	stream  natsjs.Stream
}

func (s *Streams) openBucket(ctx context.Context) (*Bucket, error) {
	stream, err := s.Open(ctx, natsjs.StreamConfig{Name: bucketStream, Subjects: []string{bucketPrefix + ">"}, MaxMsgsPerSubject: 1})
	if err != nil {
		return nil, err
	}
	b := &Bucket{s, stream}
	return b, b.Mend(ctx)
}

// Get returns a key's value. The error may be ErrNoEntry.
func (b *Bucket) Get(ctx context.Context, key string) ([]byte, error) {
	message, err := b.stream.GetLastMsgForSubject(ctx, bucketPrefix+key)
	if isDamage(err) {
		return nil, ErrNoEntry
	}
	if err != nil {
		return nil, err
	}
	return message.Data, nil
}

// Put replaces a key's value.
func (b *Bucket) Put(ctx context.Context, key string, value []byte) error {
	_, err := b.streams.Publish(ctx, bucketPrefix+key, value)
	return err
}

// Delete removes a key, and leaves no trace of it.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	return b.stream.Purge(ctx, natsjs.WithPurgeSubject(bucketPrefix+key))
}

// All returns the whole entries whose keys match a pattern of subjects.
func (b *Bucket) All(ctx context.Context, pattern string) (map[string][]byte, error) {
	whole, _, err := b.read(ctx, pattern)
	return whole, err
}

func (b *Bucket) read(ctx context.Context, pattern string) (whole map[string][]byte, listed natsjs.StreamState, err error) {
	stream, err := b.streams.Stream(ctx, bucketStream) // afresh, since Info is not safe for concurrent use
	if err != nil {
		return nil, listed, err
	}
	info, err := stream.Info(ctx, natsjs.WithSubjectFilter(bucketPrefix+pattern))
	if err == nil {
		err = checkLeader(info)
	}
	if err != nil {
		return nil, listed, err
	}
	whole = map[string][]byte{}
	for subject := range info.State.Subjects {
		key := strings.TrimPrefix(subject, bucketPrefix)
		if value, err := b.Get(ctx, key); err == nil {
			whole[key] = value
		} else if !errors.Is(err, ErrNoEntry) {
			return nil, listed, err
		}
	}
	return whole, info.State, nil
}

// Mend makes a bucket with a damaged entry anew from its other entries, because a
// server that cannot read the entry to replace stops writing. A cluster goes on with its other replicas.
func (b *Bucket) Mend(ctx context.Context) error {
	if b.streams.replicas > 1 {
		return nil
	}
	whole, listed, err := b.read(ctx, ">")
	if err != nil || uint64(len(whole)) == listed.Msgs {
		return err
	}
	// Another hub's write can look like damage too.
	if after, err := b.streams.State(ctx, b.stream); err != nil || after.LastSeq != listed.LastSeq || after.Msgs != listed.Msgs {
		return err
	}
	if err = b.streams.DeleteStream(ctx, bucketStream); err == nil {
		err = b.streams.Recreate(ctx)
	}
	for key, value := range whole {
		if err == nil {
			err = b.Put(ctx, key, value)
		}
	}
	if err != nil {
		return fmt.Errorf("mend stream %s: %w", bucketStream, err)
	}
	return nil
}
