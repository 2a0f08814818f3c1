package rules

import (
	"github.com/viewtally/viewtally/internal/cmcd"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/hashed"
	"github.com/viewtally/viewtally/internal/media"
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
	Video  string // by the path alone; empty if the event is for none
	Loose  Stem   // set if the viewer's manifests may name another video
}

// A Judge applies rules to batches. It works on each distinct text once, and
// remembers a bounded number of them. It is not safe for concurrent use.
type Judge struct {
	rules *Rules
	batch *event.Batch

	folders memo[folder]
	files   memo[fileName]
	clients memo[Client]
	reports memo[cmcd.Report]
	ruled   map[ruledKey]*ruling // for this batch, under rules with patterns

	byFolder []naming // what each of the batch's folders names
	// For each of the batch's files. Alike is the same for those that name the same video in any folder.
	isManifest []bool
	alike      []*fileName

	// Scratch space.
	places       []place
	run, failure Run

	// The group in hand.
	group  int
	folder *folder
	client *Client
	plain  bool   // rows with alike files have the same ruling
	fault  Reason // holds for every row, unless Counted
	latest ruling // of the file last asked for
	file   *fileName
}

type ruledKey struct{ host, folder, file, params uint64 }

// A ruling is all that follows from a path.
type ruling struct {
	naming
	fault   Reason
	ownNote uint32 // for a ruling that outlasts its group, as a file's note may not
}

// NewJudge returns a Judge of the rules.
func (r *Rules) NewJudge() *Judge {
	return &Judge{
		rules:   r,
		folders: memo[folder]{read: readFolder, key: hashed.Of},
		files:   memo[fileName]{read: readFileName, key: fileKey},
		clients: memo[Client]{read: r.readClient, key: hashed.Of},
		reports: memo[cmcd.Report]{read: cmcd.Parse, key: hashed.Of},
		ruled:   map[ruledKey]*ruling{},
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
	for _, dir := range j.folders.byIndex {
		j.byFolder = append(j.byFolder, naming{dir.video, &dir.note, dir.loose})
	}
	for _, file := range j.files.byIndex {
		j.isManifest = append(j.isManifest, file.class == media.Manifest)
		if file.plain {
			file = nil
		}
		j.alike = append(j.alike, file)
	}
}

// Client returns what a group's user agent stands for.
func (j *Judge) Client(group int) *Client { return j.clients.at(group) }

// Verdict judges one row of a group.
func (j *Judge) Verdict(group, row int) Verdict {
	j.enter(group)
	file := j.files.at(row)
	ruling := j.rule(file, row)
	return Verdict{Reason: j.reason(ruling, file, row), Video: ruling.video, Loose: ruling.loose}
}

func (j *Judge) enter(group int) {
	if group == j.group {
		return
	}
	b := j.batch
	j.group, j.file = group, nil
	j.folder, j.client = j.folders.at(group), j.clients.at(group)
	j.fault = j.client.fault
	if j.kind() > event.Beacon {
		j.fault = UnknownKind
	}
	j.plain = j.fault == Counted && j.logged() && b.Method.Values[group] == uint64(event.Get) && !j.rules.hasPathPatterns()
}

func (j *Judge) kind() event.Kind { return event.Kind(min(j.batch.Kind.Values[j.group], 255)) }

// logged reports whether the group's events have a method, status and size.
func (j *Judge) logged() bool { return j.kind() <= event.KeptRequest }

func (r *Rules) hasPathPatterns() bool { return len(r.videos)+len(r.ignorePaths) > 0 }

func (j *Judge) rule(file *fileName, row int) *ruling {
	b, group := j.batch, j.group
	if j.rules.hasPathPatterns() && j.kind() == event.Request {
		key := ruledKey{b.Host.Values[group], b.Folder.Values[group], b.File.Values[row], b.Params.Values[group]}
		if j.ruled[key] == nil {
			r := new(ruling)
			j.readPath(r, file, row)
			j.ruled[key], r.note = r, &r.ownNote
		}
		return j.ruled[key]
	}
	if file != j.file {
		j.file = file
		j.readPath(&j.latest, file, row)
	}
	return &j.latest
}

func (j *Judge) readPath(r *ruling, file *fileName, row int) {
	b, group := j.batch, j.group
	switch kind := j.kind(); {
	case kind == event.Message:
		*r = ruling{naming: naming{video: b.Folder.Text(group) + b.File.Text(row)}}
		return
	case kind > event.Beacon, kind == event.Request && file.class == media.Other:
		*r = ruling{fault: NotMedia}
		return
	}
	r.fault = Counted
	r.naming = j.byFolder[b.Folder.Values[group]]
	r.refine(j.folder, file)
	query := ""
	if params := b.Params.Text(group); params != "" {
		query = "?" + decode(params)
		r.naming = naming{video: r.video + query}
	}
	if !j.rules.hasPathPatterns() {
		return
	}
	path := j.folder.path + decode(b.File.Text(row)) + query
	if id, matched := j.rules.rename(b.Host.Text(group), path); matched {
		r.naming = naming{video: id}
	}
	if matchesAny(j.rules.ignorePaths, path) {
		r.fault = IgnoredPath
	}
}

func (j *Judge) reason(r *ruling, file *fileName, row int) Reason {
	b := j.batch
	switch status := b.Status.Values[row]; {
	case j.fault != Counted:
		return j.fault
	case r.fault != Counted || !j.logged():
		return r.fault
	case b.Method.Values[j.group] != uint64(event.Get):
		return NotGet
	case status >= 400:
		return Failed
	case file.class == media.Manifest && (!j.rules.countManifests && (isDelivered(status) || status == notModified)):
		return IsManifest
	case !isDelivered(status):
		return NotDelivered
	case file.class != media.Manifest && j.isTooSmall(row):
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
