package logfile

import (
	"encoding/binary"
	"errors"
	"hash"
	"io"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/event"
)

// ErrNoRequest says that a log has no identity, since no line of it is a request yet.
var ErrNoRequest = errors.New("no line is a request")

// An Identity works out a log's source from its opening lines: all those up to
// and including the first request, whether or not that is kept.
type Identity struct {
	reader   *edge.Reader
	hash     hash.Hash
	basePath string
}

// NewIdentity starts on the log at path. A salt makes it a source apart from
// every other reading of the same log.
func NewIdentity(e *edge.Edge, path, salt string) *Identity {
	id := &Identity{reader: e.NewReader(), hash: e.KeyedHash(), basePath: BasePath(path)}
	id.hash.Write(append(binary.AppendUvarint(nil, uint64(len(salt))), salt...))
	return id
}

// Add takes the log's next line. It returns the source once that line is a
// request, and must not be called after.
func (id *Identity) Add(line []byte) (source event.Source, known bool) {
	content := logformat.Trim(line)
	id.hash.Write(content[:min(len(content), edge.MaxLine)])
	id.hash.Write([]byte("\n"))
	if outcome := id.reader.Line(line, new(event.Event)); outcome != edge.Kept && outcome != edge.Skipped {
		return source, false
	}
	copy(source[:8], id.hash.Sum(nil))
	id.hash.Write([]byte(id.basePath))
	copy(source[8:], id.hash.Sum(nil))
	return source, true
}

// Identify returns the source of the log that r reads from its start, or
// ErrNoRequest. Only in a finished log does a line without a newline count.
func Identify(e *edge.Edge, r io.Reader, path, salt string, finished bool) (event.Source, error) {
	id, lines := NewIdentity(e, path, salt), NewLines(r)
	for {
		line, err := lines.Next()
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return event.Source{}, err
		}
		if atEnd && finished {
			line, _ = lines.Rest()
		}
		if source, known := id.Add(line); known {
			return source, nil
		}
		if atEnd {
			return event.Source{}, ErrNoRequest
		}
	}
}
