package master

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
)

var journalFormat = envelope.Format{Name: "journal", Magic: "VTj", Version: 1}

const journalFile = "tail.journal"

// A journal is the tail's second copy: a file of entries, each after its length.
// The intake stream has synced every batch already, so the journal is synced
// only now and then. Its first entry is written with it, so it is never empty.
type journal struct {
	file *os.File // nil after a failed write, since no entry may follow a lost one
	// doubtful says that the last run's journal was missing or damaged, so the
	// hub cannot tell what it had read.
	doubtful bool
	unsynced bool
	scratch  []byte
}

// An entry holds the events, if any, that brought the dataset up to a checkpoint.
type entry struct {
	segments uint64 // how many there were
	intake   Checkpoint
	agent    string // empty if the batch names its own
	batch    []byte
}

func (e entry) encode(dst []byte) []byte {
	record := appendUints(journalFormat.Begin(make([]byte, 0, len(e.batch)+128)), e.segments, e.intake.Sequence, uint64(e.intake.Checksum))
	return envelope.AppendBytes(dst, journalFormat.End(append(envelope.AppendBytes(record, e.agent), e.batch...), 0))
}

// decodeJournal returns the entries before the first that cannot be read, and why it cannot.
func decodeJournal(data []byte) (entries []entry, err error) {
	for file := envelope.NewReader(data); len(file.Rest()) > 0 || len(entries) == 0; {
		payload, err := journalFormat.Open(file.Bytes())
		if err != nil {
			return entries, err
		}
		r := envelope.NewReader(payload)
		entries = append(entries, entry{r.Uint(), readCheckpoint(r), string(r.Bytes()), r.Rest()})
	}
	return entries, nil
}

func (d *Dataset) journalPath() string { return filepath.Join(d.data, journalFile) }

// Adopt readies a folder of segments, such as a backup's, for a hub whose
// streams are new: it need not look for what its intake stream once held.
func Adopt(data string, segments uint64) error {
	return writeFile(filepath.Join(data, journalFile), entry{segments: segments}.encode(nil))
}

// loadJournal puts the last run's tail back.
func (d *Dataset) loadJournal() error {
	data, err := os.ReadFile(d.journalPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	entries, damage := decodeJournal(data)
	if errors.Is(damage, envelope.ErrNewer) {
		return fmt.Errorf("%s: %w", d.journalPath(), damage)
	}
	if d.journal.doubtful = damage != nil; damage != nil && len(data) > 0 {
		d.log.Warn("taking the rest of the tail from the intake stream", "file", d.journalPath(), "error", damage)
	}
	batch, whole := &d.scratch, 0
	for _, e := range entries {
		if len(e.batch) > 0 {
			if err := batch.Decode(e.batch); err != nil {
				return fmt.Errorf("%s: %w", d.journalPath(), err)
			}
			if e.agent != "" {
				batch.SetAgent(e.agent)
			}
			batch.Drop(d.all.Add(batch))
			d.stats.Events += int64(counting(batch))
			d.addToTail(batch)
		}
		if e.segments == d.count() {
			d.read = e.intake
		}
		d.journal.scratch = e.encode(d.journal.scratch[:0])
		whole += len(d.journal.scratch)
	}
	d.tail.Build(batch)
	d.copies.SetTail(batch)
	d.openJournal(int64(whole))
	return nil
}

// openJournal keeps the first bytes of the file, and writes on from there.
func (d *Dataset) openJournal(keep int64) {
	d.closeJournal()
	file, err := os.OpenFile(d.journalPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	if d.journal.file = file; file.Truncate(keep) != nil {
		d.closeJournal()
	}
}

func (d *Dataset) closeJournal() {
	if d.journal.file != nil {
		d.journal.file.Close()
		d.journal.file = nil
	}
}

// restartJournal replaces the journal with one of the whole tail, which may be nil.
func (d *Dataset) restartJournal(tail *event.Batch) {
	if tail != nil && tail.Len() > event.MaxRows {
		return // the old one has it all, and the next seal is due
	}
	var batch []byte
	if tail != nil && tail.Len() > 0 {
		if batch = tail.Encode(nil); !readable(batch) {
			return // likewise
		}
	}
	d.openJournal(0)
	d.record("", batch)
}

// record adds an entry for the message just read.
func (d *Dataset) record(agent string, batch []byte) {
	j := &d.journal
	if j.file == nil {
		return
	}
	j.scratch, j.unsynced = entry{d.count(), d.covered(), agent, batch}.encode(j.scratch[:0]), true
	if n, err := j.file.Write(j.scratch); err != nil {
		d.log.Warn("the newest events have only one copy until they are sealed", "error", err)
		if info, err := j.file.Stat(); err == nil {
			_ = j.file.Truncate(info.Size() - int64(n)) // or else the next start finds it damaged
		}
		d.closeJournal()
	}
}

// VerifyJournal returns what is wrong with the journal. If told to repair, it writes it anew.
func (d *Dataset) VerifyJournal(repair bool) (damage error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	data, damage := os.ReadFile(d.journalPath())
	if damage == nil {
		_, damage = decodeJournal(data)
	}
	if damage == nil && d.journal.file == nil {
		damage = errors.New("a write to it failed")
	}
	if damage != nil && repair {
		d.tail.Build(&d.scratch)
		d.restartJournal(&d.scratch)
	}
	return damage
}

// SyncJournal puts the journal on disk, without holding up any event.
func (d *Dataset) SyncJournal() {
	d.mu.Lock()
	file, due := d.journal.file, d.journal.unsynced
	if d.journal.unsynced = false; file == nil {
		d.tail.Build(&d.scratch)
		d.restartJournal(&d.scratch)
	}
	d.mu.Unlock()
	if file != nil && due {
		_ = file.Sync() // it may have been replaced meanwhile, and VerifyJournal finds damage
	}
}
