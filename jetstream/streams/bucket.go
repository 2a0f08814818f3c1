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
	bucket, err := s.KeyValue(ctx, name)
	var whole map[string][]byte
	if err == nil {
		var damaged bool
		if whole, damaged, err = s.readBucket(ctx, name); err == nil && !damaged {
			return bucket, nil
		}
		if err == nil {
			err = s.DeleteKeyValue(ctx, name)
		}
	}
	if err == nil || errors.Is(err, natsjs.ErrBucketNotFound) {
		bucket, err = s.CreateKeyValue(ctx, natsjs.KeyValueConfig{Bucket: name, Replicas: s.replicas})
	}
	for key, value := range whole {
		if err == nil {
			_, err = bucket.Put(ctx, key, value)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", name, err)
	}
	return bucket, nil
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
		case errors.Is(err, natsjs.ErrMsgNotFound):
			damaged = true
		case err != nil:
			return nil, false, err
		case len(message.Data) > 0:
			whole[strings.TrimPrefix(subject, prefix)] = message.Data
		}
	}
	return whole, damaged || info.State.Msgs != uint64(len(info.State.Subjects)), nil
}
