package spool

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/text"
)

// noteSuffix names the file that keeps what was found out about a damaged one.
const noteSuffix = ".txt"

// A tally counts a file's direct events: those that came by HTTP or MQTT, and so
// have no log to be read from again. The zero tally stands for an unknown one.
type tally struct {
	File   uint64 `json:"file"`
	Events int64  `json:"events,omitempty"`
	From   int64  `json:"from,omitempty"` // Unix seconds
	To     int64  `json:"to,omitempty"`
}

func (t tally) plus(batches []Batch) tally {
	for _, batch := range batches {
		if !batch.direct {
			continue
		}
		if t.To = time.Now().Unix(); t.Events == 0 {
			t.From = t.To
		}
		t.Events += batch.events()
	}
	return t
}

func (s *Spool) tallyBefore(f *file) tally {
	for _, other := range slices.Backward(s.files) {
		if other.number < f.number && other.batches > 0 {
			return other.direct
		}
	}
	return tally{}
}

// A damage is a file that cannot be read, with what the later files say of it.
type damage struct {
	*file
	cause error
	tally tally
	sent  bool // the stream had acknowledged all of it
}

// setAside moves a damaged file out of the chain, once all that can be saved of it is safe.
func (s *Spool) setAside(d damage) error {
	content, _ := os.ReadFile(d.path) // whatever can be read is worth searching
	before, saved := s.events, salvage(content)
	if err := s.write(saved, nil); err != nil {
		return err
	}
	aside := d.path + damagedSuffix
	if err := os.Rename(d.path, aside); err != nil {
		return err
	}
	details := fmt.Sprintf(" (%v); %s could be saved, and the logs are read again; %s",
		d.cause, text.Plural(s.events-before, "event"), d.loss(content, tally{}.plus(saved).Events))
	_ = os.WriteFile(aside+noteSuffix, []byte(details), 0o600) // without it, a later warning says less
	s.warnOfDamage(aside, details)
	return nil
}

// loss says what became of the file's direct events, of which some were saved.
func (d damage) loss(content []byte, saved int64) string {
	t, final := d.tally, d.tally.File != 0
	if !final {
		t = lastTally(content)
	}
	at := func(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }
	lost := fmt.Sprintf("%s of the %s that came by HTTP or MQTT from %s to %s could not be saved", text.Count(t.Events-saved), text.Plural(t.Events, "event"), at(t.From), at(t.To))
	switch {
	case d.sent:
		return "all of it had been sent"
	case final && t.Events <= saved:
		return "nothing that came by HTTP or MQTT is lost"
	case final:
		return lost
	case t.Events > saved:
		return lost + ", and later ones may be missing too"
	case t.Events > 0:
		return fmt.Sprintf("what came by HTTP or MQTT until %s is saved, and anything later may be missing", at(t.To))
	}
	return "whether it held more from HTTP or MQTT cannot be told"
}

// remind repeats the warning about files that were set aside in earlier runs.
func (s *Spool) remind(entries []os.DirEntry) {
	for _, entry := range entries {
		path := filepath.Join(s.options.Dir, entry.Name())
		if strings.HasSuffix(path, damagedSuffix) {
			details, _ := os.ReadFile(path + noteSuffix) // there may be none
			s.warnOfDamage(path, text.Printable(fmt.Sprintf("%.1000s", details)))
		} else if aside, isNote := strings.CutSuffix(path, damagedSuffix+noteSuffix); isNote {
			if _, err := os.Stat(aside + damagedSuffix); err != nil {
				_ = os.Remove(path) // or else at the next start
			}
		}
	}
}

func (s *Spool) warnOfDamage(path, details string) {
	s.options.Board.Raise("spool: "+path, fmt.Sprintf("a damaged spool file was set aside as %s%s; what came by HTTP or MQTT or from "+
		"logs now deleted, and was neither saved nor sent, is lost; delete the file and restart the agent to end this warning", path, details))
}

// records yields the rest of content from each place where a record of a format may start.
func records(content []byte, format envelope.Format) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := content; ; rest = rest[1:] {
			at := bytes.Index(rest, []byte(format.Magic))
			if at < 0 || len(rest)-at < envelope.HeaderSize+sizeField {
				return
			}
			if rest = rest[at:]; !yield(rest) {
				return
			}
		}
	}
}

// salvage finds the whole batches in a file's bytes, without trusting its pages.
func salvage(content []byte) []Batch {
	found := map[uint64]Batch{}
	var decoded event.Batch
	for record := range records(content, batchFormat) {
		if size := binary.LittleEndian.Uint32(record[envelope.HeaderSize:]); int64(size) <= int64(len(record)) {
			if index, batch, err := decodeBatch(record[:size]); err == nil {
				readable := decoded.Decode(batch.Data) == nil && decoded.Len() > 0
				batch.direct = readable && !event.Kind(decoded.Kind.Values[0]).Logged()
				found[index] = batch
			}
		}
	}
	var batches []Batch
	for _, index := range slices.Sorted(maps.Keys(found)) {
		batches = append(batches, found[index])
	}
	return batches
}

// lastTally finds the latest whole state in a file's bytes, which may not be the last that was written.
func lastTally(content []byte) (last tally) {
	for record := range records(content, stateFormat) {
		// The last field of its JSON is an object, and no other holds one.
		end := bytes.Index(record, []byte("}}")) + len("}}") + envelope.ChecksumSize
		if s, err := decodeState(record[:min(end, len(record))]); err == nil && s.Direct.Events >= last.Events {
			last = s.Direct
		}
	}
	return last
}
