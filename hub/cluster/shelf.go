package cluster

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const (
	headStream, headSubject = "VIEWTALLY_HEAD", "viewtally.head"
	shelfBucket             = "VIEWTALLY_GENERATIONS"
	// The library sends a whole object without waiting, and cannot resume one, so a generation goes in parts.
	partBytes, chunkBytes = 16 << 20, 512 << 10
	partTimeout           = 4 * time.Second // doubled at each try
)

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

// Upload puts a local generation on the shelf, where it stays only if a head comes to list it.
func (s *Shelf) Upload(ctx context.Context, stamp generation.Stamp) (Entry, error) {
	entry := Entry{Number: stamp.Number, Created: stamp.Created}
	file, err := os.Open(s.local.Path(stamp.Number))
	if err != nil {
		return entry, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	for offset := int64(0); offset < size && err == nil; offset += partBytes {
		err = transfer(ctx, func(ctx context.Context) error {
			meta := natsjs.ObjectMeta{Name: fmt.Sprintf("%d-%s", stamp.Number, rand.Text()), Opts: &natsjs.ObjectMetaOptions{ChunkSize: chunkBytes}}
			info, err := s.objects.Put(ctx, meta, io.NewSectionReader(file, offset, partBytes))
			if err == nil {
				entry.Parts = append(entry.Parts, part{info.Name, info.NUID})
			}
			return err
		})
	}
	return entry, err
}

// Fetch sees to it that the folder has a generation.
func (s *Shelf) Fetch(ctx context.Context, entry Entry) error {
	if slices.ContainsFunc(s.local.Stamps(), entry.Is) {
		return nil
	}
	s.local.Remove(entry.Number)
	file, err := os.OpenFile(s.local.ScratchPath(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	buffer := make([]byte, chunkBytes)
	for i, part := range entry.Parts {
		err := transfer(ctx, func(ctx context.Context) error {
			object, err := s.objects.Get(ctx, part.Name)
			if err == nil {
				defer object.Close()
				_, err = io.CopyBuffer(io.NewOffsetWriter(file, int64(i)*partBytes), object, buffer)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("fetch generation %d: %w", entry.Number, err)
		}
	}
	if err := os.Rename(file.Name(), s.local.Path(entry.Number)); err != nil {
		return err
	}
	g, err := s.local.Open(entry.Number)
	if err == nil {
		g.Release()
	}
	return err
}

// transfer moves one part, through the loss of a server. A replica that lags may deny a part, or cut it short.
func transfer(ctx context.Context, move func(context.Context) error) error {
	timeout, denials := partTimeout, 0
	return persist(ctx, func(err error) bool {
		if err == nil || Away(err) {
			return err != nil
		}
		denials++
		return denials < 5
	}, func() error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := move(ctx)
		if ctx.Err() != nil {
			timeout *= 2
		}
		return err
	})
}

// Sweep drops all that the latest head does not list: old generations, and what an interrupted upload left.
func (s *Shelf) Sweep(ctx context.Context) error {
	const prefix = "$O." + shelfBucket
	stream, err := s.streams.Stream(ctx, "OBJ_"+shelfBucket)
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, natsjs.WithSubjectFilter(prefix+".>"))
	if err != nil {
		return err
	}
	head, err := s.Head(ctx)
	unlisted := info.State.Subjects
	for _, entry := range head.Generations {
		for _, part := range entry.Parts {
			delete(unlisted, prefix+".C."+part.NUID)
			delete(unlisted, prefix+".M."+base64.URLEncoding.EncodeToString([]byte(part.Name)))
		}
	}
	for subject := range unlisted {
		if err == nil {
			err = stream.Purge(ctx, natsjs.WithPurgeSubject(subject))
		}
	}
	return err
}
