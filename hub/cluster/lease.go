package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const (
	leaseKey   = "leader"
	leaseLife  = 4 * time.Second
	leaseRenew = 500 * time.Millisecond
	// leaseDoubt is how long a holder goes on without word from the bucket. It
	// ends before a hub that is cut off could take its agents for silent.
	leaseDoubt = 7 * time.Second
)

// A Lease is one hub's claim to lead. It lapses with its key, by the bucket's
// age limit: an update would drop a limit set on the key itself.
type Lease struct {
	bucket natsjs.KeyValue
	id     string
	held   atomic.Bool

	revision uint64 // of this hub's last write; 0 if another's came since
}

// OpenLease finds the lease, for the hub with an id.
func OpenLease(ctx context.Context, s *streams.Streams, id string) (*Lease, error) {
	config := natsjs.KeyValueConfig{Bucket: "VIEWTALLY_LEASE", TTL: leaseLife, Replicas: s.Replicas()}
	bucket, err := s.KeyValue(ctx, config.Bucket)
	if errors.Is(err, natsjs.ErrBucketNotFound) {
		bucket, err = s.CreateKeyValue(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", config.Bucket, err)
	}
	return &Lease{bucket: bucket, id: id}, nil
}

// Held reports whether this hub leads, as far as it knows.
func (l *Lease) Held() bool { return l.held.Load() }

// Run contends until ctx ends, and then gives the lease up. It calls lead for
// each term that it wins, with a context that ends with the term.
func (l *Lease) Run(ctx context.Context, lead func(context.Context)) {
	for ctx.Err() == nil {
		if won, _ := l.claim(ctx); won {
			l.serveTerm(ctx, lead)
		}
		wait.For(ctx, leaseRenew)
	}
	if l.revision != 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = l.bucket.Delete(ctx, leaseKey, natsjs.LastRevision(l.revision)) // or else it lapses
	}
}

func (l *Lease) serveTerm(ctx context.Context, lead func(context.Context)) {
	term, end := context.WithCancel(ctx)
	ended := make(chan struct{})
	l.held.Store(true)
	go func() {
		defer close(ended)
		lead(term)
	}()
	for renewed := time.Now(); wait.For(ctx, leaseRenew) && time.Since(renewed) < leaseDoubt; {
		if won, err := l.claim(ctx); won {
			renewed = time.Now()
		} else if err == nil {
			break
		}
	}
	l.held.Store(false)
	end()
	<-ended
}

// claim takes or renews the lease. With no error, false means that another hub has it.
func (l *Lease) claim(ctx context.Context) (won bool, err error) {
	// A write that a stop cut short could not be given up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	var revision uint64
	switch entry, unread := l.bucket.Get(ctx, leaseKey); {
	case errors.Is(unread, natsjs.ErrKeyNotFound):
		revision, err = l.bucket.Create(ctx, leaseKey, []byte(l.id))
	case unread != nil:
		return false, unread
	case string(entry.Value()) == l.id:
		// The replica that answered may lag behind this hub's last write.
		revision, err = l.bucket.Update(ctx, leaseKey, []byte(l.id), max(entry.Revision(), l.revision))
	case entry.Revision() < l.revision:
		return false, streams.ErrNoLeader
	default:
		l.revision = 0
		return false, nil
	}
	if err == nil {
		l.revision = revision
	}
	return err == nil, err
}
