package streams

import (
	"context"
	"errors"
	"fmt"
	"strings"

	natsjs "github.com/nats-io/nats.go/jetstream"
)

// openBucket finds or creates a bucket. One with a damaged entry is made anew from
// its other entries, because a watcher would wait for that one for ever.
func (s *Streams) openBucket(ctx context.Context, name string) (natsjs.KeyValue, error) {
	bucket, err := s.findBucket(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", name, err)
	}
	if s.replicas > 1 {
		return bucket, nil // a replica that lags looks the same as a damaged one
	}
	whole, damaged, err := s.readBucket(ctx, name)
	if err == nil && !damaged {
		return bucket, nil
	}
	if err == nil {
		err = s.DeleteKeyValue(ctx, name)
	}
	if err == nil {
		bucket, err = s.findBucket(ctx, name)
	}
	for key, value := range whole {
		if err == nil {
			_, err = bucket.Put(ctx, key, value)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("mend bucket %s: %w", name, err)
	}
	return bucket, nil
}

func (s *Streams) findBucket(ctx context.Context, name string) (natsjs.KeyValue, error) {
	bucket, err := s.KeyValue(ctx, name)
	if errors.Is(err, natsjs.ErrBucketNotFound) {
		if bucket, err = s.CreateKeyValue(ctx, natsjs.KeyValueConfig{Bucket: name, Replicas: s.replicas}); err == nil {
			s.describe(ctx, "KV_"+name)
		}
	}
	return bucket, err
}

// readBucket goes by the bucket's stream, since the bucket calls a damaged entry and a deleted one the same.
func (s *Streams) readBucket(ctx context.Context, name string) (whole map[string][]byte, damaged bool, err error) {
	stream, err := s.Stream(ctx, "KV_"+name)
	if err != nil {
		return nil, false, err
	}
	prefix := "$KV." + name + "."
	info, err := stream.Info(ctx, natsjs.WithSubjectFilter(prefix+">"))
	if err != nil {
		return nil, false, err
	}
	whole = map[string][]byte{}
	for subject := range info.State.Subjects {
		switch message, err := stream.GetLastMsgForSubject(ctx, subject); {
		case isDamage(err):
			damaged = true
		case err != nil:
			return nil, false, err
		case len(message.Data) > 0:
			whole[strings.TrimPrefix(subject, prefix)] = message.Data
		}
	}
	// Another hub's write can look like damage too.
	after, err := s.State(ctx, stream)
	return whole, after.LastSeq == info.State.LastSeq && (damaged || info.State.Msgs != uint64(len(info.State.Subjects))), err
}

// describe has the server write a stream's description again. Where that file is
// damaged, creating the stream finds its old messages, but leaves the file as it is.
func (s *Streams) describe(ctx context.Context, name string) {
	if stream, err := s.Stream(ctx, name); err == nil && stream.CachedInfo().State.LastSeq > 0 {
		_, _ = s.UpdateStream(ctx, stream.CachedInfo().Config) // or else the next start does the same
	}
}
