package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/hub/generation"
)

const (
	shelfBucket = "VIEWTALLY_GENERATIONS"
	shelfStream = "OBJ_" + shelfBucket
	// The library sends a whole object without waiting, and cannot resume one, so a generation goes in parts.
	partBytes, chunkBytes = 16 << 20, 512 << 10
	partTimeout           = 4 * time.Second // doubled at each try
)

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
			added, err := s.put(ctx, fmt.Sprintf("%d-%s", stamp.Number, rand.Text()), io.NewSectionReader(file, offset, partBytes))
			if err == nil {
				entry.Parts = append(entry.Parts, added)
			}
			return err
		})
	}
	for i := 0; err != nil && i < len(entry.Parts); i++ {
		// They may have taken the last of the room, and no sweep comes until an upload succeeds.
		if s.objects.Delete(ctx, entry.Parts[i].Name) != nil {
			break
		}
	}
	return entry, err
}

// put stores one part, under one leader. When the library finds none, it sends
// a chunk again from a buffer that holds a later one by then, and reports success.
func (s *Shelf) put(ctx context.Context, name string, data io.Reader) (part, error) {
	before, err := s.term(ctx)
	if err != nil {
		return part{}, err
	}
	info, err := s.objects.Put(ctx, natsjs.ObjectMeta{Name: name, Opts: &natsjs.ObjectMetaOptions{ChunkSize: chunkBytes}}, data)
	if err != nil {
		return part{}, err
	}
	if after, err := s.term(ctx); !after.Equal(before) || err != nil {
		return part{}, cmp.Or(err, errTryAgain)
	}
	return part{info.Name, info.NUID}, nil
}

// term returns when the objects' stream got its leader, if it is replicated.
func (s *Shelf) term(ctx context.Context) (since time.Time, err error) {
	info, err := s.streams.Info(ctx, shelfStream)
	if err == nil && info.Cluster != nil && info.Cluster.LeaderSince != nil {
		since = *info.Cluster.LeaderSince
	}
	return since, err
}

// Fetch copies a generation into the folder, and opens it. The caller must Release it.
func (s *Shelf) Fetch(ctx context.Context, entry Entry) (*generation.Generation, error) {
	s.local.Remove(entry.Number)
	file, err := os.OpenFile(s.local.ScratchPath(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	for i, part := range entry.Parts {
		if err := s.get(ctx, part, file, int64(i)*partBytes); err != nil {
			return nil, fmt.Errorf("fetch generation %d: %w", entry.Number, err)
		}
	}
	if err := os.Rename(file.Name(), s.local.Path(entry.Number)); err != nil {
		return nil, err
	}
	return s.local.Open(entry.Number)
}

var errStuck = errors.New("a part of it never arrives whole")

// get writes one part to a file. The library waits for ever for a damaged
// chunk, so a try that has more time and gets no further is the last.
func (s *Shelf) get(ctx context.Context, p part, file *os.File, offset int64) error {
	buffer, before := make([]byte, chunkBytes), int64(-1)
	return transfer(ctx, func(try context.Context) error {
		object, err := s.objects.Get(try, p.Name)
		if err != nil {
			return err
		}
		defer object.Close()
		n, err := io.CopyBuffer(io.NewOffsetWriter(file, offset), object, buffer)
		if err == nil || try.Err() == nil {
			return err
		}
		if _, away := s.term(ctx); away == nil && n == before {
			return errStuck
		}
		before = n
		return err
	})
}

// transfer moves one part, through the loss of a server. A replica that lags may deny a part, or cut it short.
func transfer(ctx context.Context, move func(context.Context) error) error {
	timeout, denials := partTimeout, 0
	return persist(ctx, func(err error) bool {
		if err == nil || Away(err) {
			return err != nil
		}
		denials++
		return denials < 5 && !errors.Is(err, errStuck)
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
	stream, err := s.streams.Stream(ctx, shelfStream)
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
