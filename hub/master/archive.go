package master

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const segmentSuffix = ".seg"

// ErrNoSegment means that neither copy of a segment is whole.
var ErrNoSegment = errors.New("no whole copy exists")

// An archive keeps each segment twice: in the master stream and in a local file.
type archive struct {
	streams *streams.Streams
	dir     string
	log     *slog.Logger
}

func (a *archive) path(number uint64) string {
	return filepath.Join(a.dir, fmt.Sprintf("%012d%s", number, segmentSuffix))
}

func subjectOf(number uint64) string { return streams.SegmentPrefix + strconv.FormatUint(number, 10) }

// last returns the highest number that either copy has, and those in the stream.
func (a *archive) last(ctx context.Context) (last uint64, published map[uint64]bool, err error) {
	entries, err := os.ReadDir(a.dir)
	if err != nil {
		return 0, nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			os.Remove(filepath.Join(a.dir, entry.Name())) // half written when a crash came
		} else if number, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), segmentSuffix), 10, 64); err == nil {
			last = max(last, number)
		}
	}
	stream, err := a.streams.Stream(ctx, a.streams.Master.CachedInfo().Config.Name)
	if err != nil {
		return 0, nil, fmt.Errorf("list segments: %w", err)
	}
	info, err := stream.Info(ctx, natsjs.WithSubjectFilter(streams.SegmentPrefix+"*"))
	if err != nil {
		return 0, nil, fmt.Errorf("list segments: %w", err)
	}
	published = map[uint64]bool{}
	for subject := range info.State.Subjects {
		if number, err := strconv.ParseUint(strings.TrimPrefix(subject, streams.SegmentPrefix), 10, 64); err == nil {
			published[number], last = true, max(last, number)
		}
	}
	return last, published, nil
}

// publish stores a segment in the stream, unless its number is taken.
func (a *archive) publish(ctx context.Context, number uint64, data []byte) error {
	if _, err := a.streams.Publish(ctx, subjectOf(number), data, natsjs.WithExpectLastSequencePerSubject(0)); err != nil {
		return fmt.Errorf("publish segment %d: %w", number, err)
	}
	return nil
}

// keep writes a segment's local file. Without one, reading is only slower.
func (a *archive) keep(number uint64, data []byte) {
	err := os.MkdirAll(a.dir, 0o700)
	if err == nil {
		err = renameio.WriteFile(a.path(number), data, 0o600, renameio.WithTempDir(a.dir))
	}
	if err != nil {
		a.log.Warn("cannot keep the local copy of a segment", "segment", number, "error", err)
	}
}

// Read returns the checked, stored form of a segment, in buffer if it can. It
// makes the local file again if that is missing or damaged.
func (a *archive) Read(ctx context.Context, number uint64, buffer *bytes.Buffer) ([]byte, error) {
	buffer.Reset()
	file, err := os.Open(a.path(number))
	if err == nil {
		defer file.Close()
		if _, err = buffer.ReadFrom(file); err == nil {
			_, err = DecodeSegment(number, buffer.Bytes())
		}
	}
	if err == nil || errors.Is(err, envelope.ErrNewer) {
		return buffer.Bytes(), err
	}
	if errors.Is(err, envelope.ErrDamaged) {
		a.log.Warn("taking a damaged segment from the master stream", "file", a.path(number), "error", err)
	}
	return a.fetch(ctx, number)
}

// fetch takes a segment from the stream, and keeps a local copy.
func (a *archive) fetch(ctx context.Context, number uint64) ([]byte, error) {
	message, err := a.streams.Master.GetLastMsgForSubject(ctx, subjectOf(number))
	if err == nil {
		_, err = DecodeSegment(number, message.Data)
	}
	if errors.Is(err, natsjs.ErrMsgNotFound) || errors.Is(err, envelope.ErrDamaged) {
		err = ErrNoSegment
	}
	if err != nil {
		return nil, fmt.Errorf("segment %d: %w", number, err)
	}
	a.keep(number, message.Data)
	return message.Data, nil
}
