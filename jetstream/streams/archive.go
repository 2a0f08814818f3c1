package streams

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/envelope"
)

// ErrNoCopy means that no copy of a record is whole.
var ErrNoCopy = errors.New("no whole copy exists")

// A Kind is a series of records, numbered from 1, that a hub keeps for good.
type Kind struct {
	Name   string // of one record, for messages
	Stream string
	Prefix string // of the subject, which the record's number follows
	Folder string // within the hub's data folder
	Suffix string
	// Check returns an envelope.ErrDamaged or ErrNewer unless data is the record with that number.
	Check func(number uint64, data []byte) error
}

// Path returns where a record's file is, given the hub's data folder.
func (k Kind) Path(data string, number uint64) string {
	return filepath.Join(data, k.Folder, fmt.Sprintf("%012d%s", number, k.Suffix))
}

// WriteFile stores a record's file, whole or not at all.
func (k Kind) WriteFile(data string, number uint64, record []byte) error {
	dir := filepath.Join(data, k.Folder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(k.Path(data, number), record, 0o600, renameio.WithTempDir(dir))
}

// An Archive keeps each record of a kind twice: in a stream and in a local file.
// A record goes by its subject, since a damaged stream reuses sequence numbers.
// It is safe for concurrent use.
type Archive struct {
	Kind
	streams *Streams
	stream  natsjs.Stream
	data    string
	log     *slog.Logger
}

// Archive opens the records of a kind, and creates their stream if need be.
func (s *Streams) Archive(ctx context.Context, kind Kind, data string, log *slog.Logger) (*Archive, error) {
	stream, err := s.Open(ctx, natsjs.StreamConfig{Name: kind.Stream, Subjects: []string{kind.Prefix + "*"}, DenyPurge: true})
	if err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(filepath.Join(data, kind.Folder))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			os.Remove(filepath.Join(data, kind.Folder, entry.Name())) // half written when a crash came
		}
	}
	return &Archive{Kind: kind, streams: s, stream: stream, data: data, log: log}, nil
}

func (a *Archive) subject(number uint64) string { return a.Prefix + strconv.FormatUint(number, 10) }

// Append stores a new record. If its number is taken, the error satisfies IsConflict.
func (a *Archive) Append(ctx context.Context, number uint64, record []byte) error {
	if err := a.publish(ctx, number, record, natsjs.WithExpectLastSequencePerSubject(0)); err != nil {
		return err
	}
	a.keep(number, record)
	return nil
}

// Replace stores a record whether or not its number is taken, for one that can
// have only one content.
func (a *Archive) Replace(ctx context.Context, number uint64, record []byte) error {
	a.keep(number, record)
	return a.publish(ctx, number, record)
}

func (a *Archive) publish(ctx context.Context, number uint64, record []byte, options ...natsjs.PublishOpt) error {
	if _, err := a.streams.Publish(ctx, a.subject(number), record, options...); err != nil {
		return fmt.Errorf("publish %s %d: %w", a.Name, number, err)
	}
	return nil
}

// keep writes the local copy. If it cannot, Mend will.
func (a *Archive) keep(number uint64, record []byte) {
	if err := a.WriteFile(a.data, number, record); err != nil {
		a.log.Warn("cannot keep the local copy of a record", "kind", a.Name, "number", number, "error", err)
	}
}

// Read returns a checked record, in buffer if it can. It makes the local file
// again if that is missing or damaged. The error may wrap ErrNoCopy or envelope.ErrNewer.
func (a *Archive) Read(ctx context.Context, number uint64, buffer *bytes.Buffer) ([]byte, error) {
	record, unread := a.fromFile(number, buffer)
	if unread == nil || errors.Is(unread, envelope.ErrNewer) {
		return record, unread
	}
	record, err := a.Fetch(ctx, number)
	switch {
	case err == nil && !errors.Is(unread, fs.ErrNotExist):
		a.log.Warn("took a record from its stream", "error", unread)
	case errors.Is(err, ErrNoCopy) && errors.Is(unread, fs.ErrPermission):
		return nil, unread // the file may well be whole
	}
	return record, err
}

// Fetch takes a record from the stream, and keeps a local copy. The error may wrap ErrNoCopy.
func (a *Archive) Fetch(ctx context.Context, number uint64) ([]byte, error) {
	record, err := a.fromStream(ctx, number)
	if isDamage(err) {
		err = ErrNoCopy
	}
	if err != nil {
		return nil, fmt.Errorf("%s %d: %w", a.Name, number, err)
	}
	a.keep(number, record)
	return record, nil
}

func (a *Archive) fromFile(number uint64, buffer *bytes.Buffer) ([]byte, error) {
	file, err := os.Open(a.Path(a.data, number))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer.Reset()
	if _, err := buffer.ReadFrom(file); err != nil {
		return nil, err
	}
	if err := a.Check(number, buffer.Bytes()); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return buffer.Bytes(), nil
}

func (a *Archive) fromStream(ctx context.Context, number uint64) ([]byte, error) {
	message, err := a.stream.GetLastMsgForSubject(ctx, a.subject(number))
	if err != nil {
		return nil, err
	}
	return message.Data, a.Check(number, message.Data)
}

// isDamage tells a bad copy from a stream that does not answer. The server calls
// a message that fails its own checksum not found, and that checksum leaves out
// the length of the headers.
func isDamage(err error) bool {
	return errors.Is(err, natsjs.ErrMsgNotFound) || errors.Is(err, nats.ErrBadHeaderMsg) || errors.Is(err, envelope.ErrDamaged)
}

// Has reports whether the stream has a whole record with a number.
func (a *Archive) Has(ctx context.Context, number uint64) (bool, error) {
	_, err := a.fromStream(ctx, number)
	if isDamage(err) {
		return false, nil
	}
	return err == nil, err
}

// Foreign reports whether the two copies of a record are both whole, and differ.
func (a *Archive) Foreign(ctx context.Context, number uint64) (bool, error) {
	local, inFile := a.fromFile(number, new(bytes.Buffer))
	stored, inStream := a.fromStream(ctx, number)
	if inStream != nil && !isDamage(inStream) {
		return false, inStream
	}
	return inFile == nil && inStream == nil && !bytes.Equal(local, stored), nil
}
