package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const headStream, headSubject = "VIEWTALLY_HEAD", "viewtally.head"

var headFormat = envelope.Format{Name: "list of generations", Magic: "VTc", Version: 1}

// ErrOvertaken means that another hub published first.
var ErrOvertaken = api.Errorf(http.StatusServiceUnavailable, "another hub has taken the lead, and published a generation first")

// A Head says which generations there are, and which of them hubs serve.
type Head struct {
	Sequence    uint64  `json:"-"` // 0 before the first
	Served      uint64  `json:"served"`
	Generations []Entry `json:"generations"` // newest first
}

// An Entry is one generation on the shelf.
type Entry struct {
	Number uint64 `json:"number"`
	// Created tells it from another of that number, which lost the race to be published.
	Created  time.Time     `json:"created"`
	Accuracy *api.Accuracy `json:"accuracy,omitempty"`
	Parts    []part        `json:"parts"`
}

type part struct {
	Name string `json:"name"`
	NUID string `json:"nuid"`
}

// Is reports whether a stamp is that of the entry's generation.
func (e Entry) Is(stamp generation.Stamp) bool {
	return stamp.Number == e.Number && stamp.Created.Equal(e.Created)
}

// A Shelf carries generations between hubs' folders, through the Object Store.
type Shelf struct {
	streams *streams.Streams
	head    natsjs.Stream
	objects natsjs.ObjectStore
	local   *generation.Store
}

// OpenShelf finds the shelf, or creates it.
func OpenShelf(ctx context.Context, s *streams.Streams, local *generation.Store) (shelf *Shelf, err error) {
	shelf = &Shelf{streams: s, local: local}
	// Not a bucket, since any replica may answer for one of those.
	if shelf.head, err = s.Open(ctx, natsjs.StreamConfig{Name: headStream, Subjects: []string{headSubject}, MaxMsgsPerSubject: 1}); err != nil {
		return nil, err
	}
	if shelf.objects, err = s.ObjectStore(ctx, shelfBucket); errors.Is(err, natsjs.ErrBucketNotFound) {
		shelf.objects, err = s.CreateObjectStore(ctx, natsjs.ObjectStoreConfig{Bucket: shelfBucket, Replicas: s.Replicas()})
	}
	if err != nil {
		return nil, fmt.Errorf("open bucket %s: %w", shelfBucket, err)
	}
	return shelf, nil
}

// Head reads the latest head. One that is damaged lists nothing, and the next recount replaces it.
func (s *Shelf) Head(ctx context.Context) (head Head, err error) {
	message, err := s.head.GetLastMsgForSubject(ctx, headSubject)
	if errors.Is(err, natsjs.ErrMsgNotFound) {
		return head, nil
	}
	if err != nil {
		return head, fmt.Errorf("read the %s: %w", headFormat.Name, err)
	}
	payload, err := headFormat.Open(message.Data)
	if errors.Is(err, envelope.ErrNewer) {
		return head, err
	}
	_ = json.Unmarshal(payload, &head)
	head.Sequence = message.Sequence
	return head, nil
}

// Publish replaces the head whose Sequence next has, and returns the new one. The error may be ErrOvertaken.
func (s *Shelf) Publish(ctx context.Context, next Head) (Head, error) {
	payload, _ := json.Marshal(next) // numbers, strings and recent times always encode
	data := headFormat.Wrap(payload)
	err := Persist(ctx, func() error {
		ack, err := s.streams.Publish(ctx, headSubject, data, natsjs.WithExpectLastSequencePerSubject(next.Sequence))
		if err == nil {
			next.Sequence = ack.Sequence
		}
		if !streams.IsConflict(err) {
			return err
		}
		// A try that seemed to fail may not have.
		last, err := s.head.GetLastMsgForSubject(ctx, headSubject)
		if errors.Is(err, natsjs.ErrMsgNotFound) {
			next.Sequence = 0
			return s.dropDamagedHead(ctx)
		}
		if err != nil {
			return err
		}
		if next.Sequence = last.Sequence; !slices.Equal(last.Data, data) {
			return ErrOvertaken
		}
		return nil
	})
	return next, err
}

// dropDamagedHead clears away a head that cannot be read, and yet is compared with. Its error asks for another try.
func (s *Shelf) dropDamagedHead(ctx context.Context) error {
	state, err := s.streams.State(ctx, s.head)
	if err != nil {
		return err
	}
	if _, err = s.head.GetMsg(ctx, state.LastSeq); errors.Is(err, natsjs.ErrMsgNotFound) {
		err = s.head.Purge(ctx, natsjs.WithPurgeSequence(state.LastSeq+1))
	}
	return cmp.Or(err, errTryAgain)
}
