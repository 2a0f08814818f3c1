package rules

import (
	"github.com/viewtally/viewtally/internal/cmcd"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/hashed"
	"github.com/viewtally/viewtally/internal/media"
	"github.com/viewtally/viewtally/internal/naming"
)

// A Reason says why an event counts or does not.
type Reason uint8

// The reasons, in the order in which they are tried.
const (
	Counted Reason = iota
	UnknownKind
	Crawler
	IgnoredAgent
	NotMedia
	IgnoredPath
	NotGet
	Failed
	NotDelivered
	IsManifest
	TooSmall
)

func (r Reason) String() string {
	return [...]string{
		Counted:      "media, delivered",
		UnknownKind:  "not a request for a video",
		Crawler:      "a crawler or link previewer",
		IgnoredAgent: "matches ignore_agents",
		NotMedia:     "not media",
		IgnoredPath:  "matches ignore_paths",
		NotGet:       "not a GET",
		Failed:       "failed",
		NotDelivered: "not answered 200 or 206",
		IsManifest:   "a manifest; see count_manifests",
		TooSmall:     "smaller than min_bytes",
	}[r]
}

// A Verdict is what the rules make of one event.
type Verdict struct {
	Reason Reason
	// Place is by the path alone. Its id is empty if the event is for no video.
	naming.Place
	// Given says that a rule, a kept parameter or an application chose the id, which is final.
	Given bool
}

// A Judge applies rules to batches. It works on each distinct text once, and
// remembers a bounded number of them. It is not safe for concurrent use.
type Judge struct {
	rules *Rules
	batch *event.Batch

	folders memo[folder]
	files   memo[file]
	clients memo[Client]
	reports memo[cmcd.Report]
	ruled   map[ruledKey]*ruling // for this batch, under rules with patterns

	// byFolder has copies of the batch's folders. Groups meet them in this order, which spares waits for memory.
	byFolder []naming.Folder
	// For each of the batch's files. Alike is the same for those that have the same place in any folder.
	isManifest []bool
	alike      []*file
	// plain has, for each shape, the one that stands for all files whose folder names them.
	plain map[naming.Shape]*file

	// Scratch space.
	manifestRows []rowOfGroup
	run, failure Run

	// The group in hand.
	group  int
	folder *folder
	client *Client
	steady bool   // rows with alike files have the same ruling
	fault  Reason // holds for every row, unless Counted
	latest ruling // of the file last asked for
	file   *file
}

type ruledKey struct{ host, folder, file, params uint64 }

// A ruling is all that follows from a path.
type ruling struct {
	naming.Place
	given   bool
	note    *uint32 // see Run.Note
	fault   Reason
	ownNote uint32 // for a ruling that outlasts its group, as a file's note may not
}

// placeAt returns the place of a request, as media, that began at an instant.
func (r *ruling) placeAt(time int64) naming.Place {
	if r.given {
		return naming.Place{ID: r.ID}
	}
	return naming.Place{ID: r.ID, Clue: r.Clue.AsPointer().At(time)}
}

// NewJudge returns a Judge of the rules.
func (r *Rules) NewJudge() *Judge {
	return &Judge{
		rules:   r,
		folders: memo[folder]{read: readFolder, key: hashed.Of},
		files:   memo[file]{read: readFile, key: naming.FileKey},
		clients: memo[Client]{read: r.readClient, key: hashed.Of},
		reports: memo[cmcd.Report]{read: cmcd.Parse, key: hashed.Of},
		ruled:   map[ruledKey]*ruling{},
		plain:   map[naming.Shape]*file{},
	}
}

// Take makes batch the one that the other methods work on.
func (j *Judge) Take(batch *event.Batch) {
	j.batch, j.group = batch, -1
	j.folders.take(&batch.Folder)
	j.files.take(&batch.File)
	j.clients.take(&batch.UserAgent)
	j.reports.take(&batch.CMCD)
	clear(j.ruled)
	// Done for all at once, this has the waits for memory overlap, and leaves them in the cache.
	j.byFolder, j.isManifest, j.alike = j.byFolder[:0], j.isManifest[:0], j.alike[:0]
	for _, folder := range j.folders.byIndex {
		j.byFolder = append(j.byFolder, folder.Folder)
	}
	for _, file := range j.files.byIndex {
		j.isManifest = append(j.isManifest, file.class == media.Manifest)
		if file.alike == nil {
			file.alike = j.representative(file)
		}
		j.alike = append(j.alike, file.alike)
	}
}

func (j *Judge) representative(f *file) *file {
	shape, plain := f.Plain()
	if !plain {
		return f
	}
	if j.plain[shape] == nil {
		j.plain[shape] = new(file)
	}
	return j.plain[shape]
}

// Client returns what a group's user agent stands for.
func (j *Judge) Client(group int) *Client { return j.clients.at(group) }

// Verdict judges one row of a group.
func (j *Judge) Verdict(group, row int) Verdict {
	j.enter(group)
	ruling := j.rule(row)
	first, _ := j.span(row)
	return Verdict{Reason: j.reason(ruling, row), Place: ruling.placeAt(first), Given: ruling.given}
}

func (j *Judge) enter(group int) {
	if group == j.group {
		return
	}
	b := j.batch
	j.group, j.file = group, nil
	j.folder, j.client = j.folders.at(group), j.clients.at(group)
	j.fault = j.client.fault
	kind := j.kind()
	if !kind.Logged() && kind != event.Message && kind != event.Beacon {
		j.fault = UnknownKind
	}
	j.steady = j.fault == Counted && kind.Logged() && b.Method.Values[group] == uint64(event.Get) && !j.rules.hasPathPatterns()
}

func (j *Judge) kind() event.Kind { return event.Kind(min(j.batch.Kind.Values[j.group], 255)) }

func (r *Rules) hasPathPatterns() bool { return len(r.videos)+len(r.ignorePaths) > 0 }

// rule returns what follows from a row's path. It lasts until the next call.
func (j *Judge) rule(row int) *ruling {
	b, group, file := j.batch, j.group, j.files.at(row)
	if j.rules.hasPathPatterns() && j.kind() == event.Request {
		key := ruledKey{b.Host.Values[group], b.Folder.Values[group], b.File.Values[row], b.Params.Values[group]}
		if j.ruled[key] == nil {
			r := new(ruling)
			j.readPath(r, file, row)
			j.ruled[key], r.note = r, &r.ownNote
		}
		return j.ruled[key]
	}
	if file != j.file || !j.steady {
		j.file = file
		j.readPath(&j.latest, file, row)
	}
	return &j.latest
}

func (j *Judge) readPath(r *ruling, file *file, row int) {
	b, group := j.batch, j.group
	*r = ruling{}
	switch kind := j.kind(); {
	case kind == event.Message:
		r.ID, r.given = b.Folder.Text(group)+b.File.Text(row), true
		return
	case j.fault == UnknownKind, kind == event.Request && file.class == media.Other:
		r.fault = NotMedia
		return
	case kind == event.KeptManifest:
		manifest := file.AsManifest()
		r.Place = naming.Locate(&j.folder.Folder, &manifest)
	default:
		folder := &j.byFolder[b.Folder.Values[group]]
		if file.folder != j.folder {
			file.folder, file.place, file.note = j.folder, naming.Locate(folder, &file.File), 0
		}
		r.Place, r.note = file.place, &file.note
		if r.ID == folder.ID {
			r.note = &j.folder.note
		}
	}
	query := ""
	if params := b.Params.Text(group); params != "" {
		query = "?" + naming.Decode(params)
		r.Place, r.given, r.note = r.WithParams(query), true, nil
	}
	if !j.rules.hasPathPatterns() {
		return
	}
	path := j.folder.Path + naming.Decode(b.File.Text(row)) + query
	if id, matched := j.rules.rename(b.Host.Text(group), path); matched {
		r.Place, r.given, r.note = naming.Place{ID: id}, true, nil
	}
	if matchesAny(j.rules.ignorePaths, path) {
		r.fault = IgnoredPath
	}
}

func (j *Judge) asksForManifest(row int) bool {
	return j.isManifest[j.batch.File.Values[row]] || j.kind() == event.KeptManifest
}

// span returns when a row's request began and ended.
func (j *Judge) span(row int) (first, last int64) {
	return event.Duration(j.batch.Duration.Values[row]).Span(int64(j.batch.Time.Values[row]))
}

func (j *Judge) reason(r *ruling, row int) Reason {
	b, isManifest := j.batch, j.asksForManifest(row)
	switch status := b.Status.Values[row]; {
	case j.fault != Counted:
		return j.fault
	case r.fault != Counted || !j.kind().Logged():
		return r.fault
	case b.Method.Values[j.group] != uint64(event.Get):
		return NotGet
	case status >= 400:
		return Failed
	case isManifest && !j.rules.countManifests && (isDelivered(status) || status == notModified):
		return IsManifest
	case !isDelivered(status):
		return NotDelivered
	case !isManifest && j.isTooSmall(row):
		return TooSmall
	}
	return Counted
}

const notModified = 304

func isDelivered(status uint64) bool { return status == 200 || status == 206 }

// isTooSmall is false where the size is unknown, which is stored as zero.
func (j *Judge) isTooSmall(row int) bool {
	return j.batch.Bytes.Values[row]-1 < uint64(j.rules.minBytes)
}
