package logfile

import (
	"encoding/binary"
	"hash"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/event"
)

// An Identity works out a log's source from its opening lines: all those up to
// and including the first request, whether or not that is kept.
type Identity struct {
	reader   *edge.Reader
	hash     hash.Hash
	basePath string
	salted   bool
}

// NewIdentity starts on the log at path. A salt makes it a source apart from
// every other reading of the same log.
func NewIdentity(e *edge.Edge, path, salt string) *Identity {
	id := &Identity{reader: e.NewReader(), hash: e.KeyedHash(), basePath: BasePath(path), salted: salt != ""}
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

// Log returns the Log of the events of the source that Add returned.
func (id *Identity) Log(source event.Source) uint32 {
	switch {
	case id.salted:
		return 0 // so the hub does not look for its lines in other logs
	case id.basePath == Stdin:
		return LogOf(source.String()) // two pipes need not carry one log
	}
	return LogOf(id.basePath)
}
