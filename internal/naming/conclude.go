package naming

import (
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A Reason says why an id is another video's. The values are stored.
type Reason uint32

// The reasons.
const (
	ByPath Reason = iota
	ByOthersManifests
	ByProduct
	BySignature
	ByToken
	ByAnchor
	ByOnlyPath
	ByLikeness
)

// unchanged is the reason of a rule that has nothing to say of an id.
const unchanged = ByPath

func (r Reason) String() string {
	return [...]string{
		ByPath:            "by its path",
		ByOthersManifests: "by other viewers' manifests",
		ByProduct:         "by a known product's layout",
		BySignature:       "by its path, without the signature",
		ByToken:           "by its path, without a folder that differs for each viewer",
		ByAnchor:          "by the long id in its path",
		ByOnlyPath:        "by the one path that all its media has",
		ByLikeness:        "with other paths that differ only in rendition, format or spelling",
	}[min(r, ByLikeness)]
}

// A Meaning says which video an id stands for, by number.
type Meaning struct {
	Video  uint32
	Reason Reason
}

// Conclusions are the outcome of a survey.
type Conclusions struct {
	// Meanings are by number, for every id that the dictionary has now.
	Meanings []Meaning
	Lessons  Lessons
	// Advice is for the operator of a product whose paths do not tell enough.
	Advice []string
}

// A conclusion is a survey being turned into Conclusions.
type conclusion struct {
	*Survey
	Conclusions
	ids []string
}

// Conclude ends the survey. It leaves alone the ids that fixed reports.
func (s *Survey) Conclude(fixed func(id string) bool) Conclusions {
	c := &conclusion{Survey: s}
	c.number("/") // which also brings the tables up to the dictionary's size
	for number, id := range c.ids {
		if fixed(id) {
			c.facts[number].use |= Given
		}
	}
	c.followManifests()
	c.pointBeaconsAtPieces()
	c.Lessons.Tokens = c.findTokens()
	c.rename(c.byLayout)
	c.judgeAnchors()
	c.rename(c.byAnchor)
	c.keepOnlyPaths()
	c.joinLookalikes(c.playedVideos())
	played := c.playedVideos()
	c.joinOriginals(played)
	c.joinPresets(played)
	slices.Sort(c.Advice)
	return c.Conclusions
}

// number returns an id's number. A new id means itself.
func (c *conclusion) number(id string) uint32 {
	number := c.dictionary.Number(id)
	c.ids = c.dictionary.Words()
	c.factOf(uint32(len(c.ids) - 1))
	c.Meanings = slices.Grow(c.Meanings, len(c.ids)-len(c.Meanings))
	for next := len(c.Meanings); next < len(c.ids); next++ {
		c.Meanings = append(c.Meanings, Meaning{Video: uint32(next)})
	}
	return number
}

func (c *conclusion) has(number uint32, use Use) bool { return c.facts[number].use&use != 0 }

// rename gives each id's video the name that choose returns for it, unless the reason is unchanged.
func (c *conclusion) rename(choose func(video uint32) (string, Reason)) {
	for number := range uint32(len(c.Meanings)) {
		if c.has(number, Given) {
			continue
		}
		if name, reason := choose(c.Meanings[number].Video); reason != unchanged {
			video := c.number(name)
			c.Meanings[number] = Meaning{video, reason}
		}
	}
}

// renameAll gives some videos other names.
func (c *conclusion) renameAll(names map[uint32]string, reason Reason) {
	if len(names) == 0 {
		return
	}
	c.rename(func(video uint32) (string, Reason) {
		if name, found := names[video]; found && name != c.ids[video] {
			return name, reason
		}
		return "", unchanged
	})
}

// followManifests names the media of viewers whose manifests are not in the log,
// as when a phone changes network, by what most other viewers' manifests say.
func (c *conclusion) followManifests() {
	for number := range uint32(len(c.Meanings)) {
		f := &c.facts[number]
		target, ok := f.target.get()
		if !ok || f.use&Given != 0 || strings.HasPrefix(c.ids[target], c.ids[number]) {
			continue // a manifest that only adds to the id, as ep1 does to ep, may have siblings
		}
		if f.renamed > f.kept || f.renamed == f.kept && strings.HasPrefix(c.ids[number], c.ids[target]) {
			c.Meanings[number] = Meaning{target, ByOthersManifests}
		}
	}
	// A playlist that some viewers reach through a master is one step further.
	targets := slices.Clone(c.Meanings)
	for number, m := range targets {
		if further := targets[m.Video]; m.Reason != ByPath && further.Video != uint32(number) {
			c.Meanings[number].Video = further.Video
		}
	}
}

// pointBeaconsAtPieces gives a folder's only named manifest to the nameless pieces beside it.
func (c *conclusion) pointBeaconsAtPieces() {
	manifests := map[string]sole{}
	for number, id := range c.ids {
		if c.has(uint32(number), ListedByName|pointedAt) && !c.has(uint32(number), inPieces|Given) {
			home := homeOf(Place{ID: id})
			only := manifests[home]
			only.add(uint32(number))
			manifests[home] = only
		}
	}
	for home, only := range manifests {
		manifest, ok := only.get()
		if !ok || home == "" || c.has(manifest, direct) || c.facts[manifest].source != 0 {
			continue
		}
		if folder := c.number(home); c.has(folder, inPieces) || c.facts[folder].source != 0 {
			c.Meanings[manifest] = Meaning{c.Meanings[folder].Video, ByOthersManifests}
		}
	}
}

func (c *conclusion) byLayout(video uint32) (string, Reason) {
	name, reason, advice := c.Lessons.byLayout(c.ids[video])
	if advice != "" && c.has(video, Played) && !slices.Contains(c.Advice, advice) {
		c.Advice = append(c.Advice, advice)
	}
	return name, reason
}

func (c *conclusion) byAnchor(video uint32) (string, Reason) {
	return c.Lessons.byAnchor(c.ids[video])
}

// keepOnlyPaths undoes the shortening of an id when all of the video's media has one
// id by its path, in top folders where over three quarters of renamed videos are like
// that. The count is the same either way, and people have tracked the longer id.
func (c *conclusion) keepOnlyPaths() {
	paths := make([]sole, len(c.Meanings)) // by video
	for number := range uint32(len(paths)) {
		f, only := &c.facts[number], &paths[c.Meanings[number].Video]
		if f.use&direct != 0 {
			only.add(number)
		}
		if source, ok := f.source.get(); ok && c.facts[source].target != several {
			only.add(source)
		} else if f.source != 0 {
			*only = several
		}
	}
	type census struct{ withOne, withSeveral int }
	folders := map[string]census{}
	for video, only := range paths {
		if only != 0 && only != sole(video+1) {
			folder := topFolderOf(c.ids[video])
			count := folders[folder]
			if only == several {
				count.withSeveral++
			} else {
				count.withOne++
			}
			folders[folder] = count
		}
	}
	for folder, count := range folders {
		if count.withOne > 3*count.withSeveral {
			c.Lessons.SinglePaths = append(c.Lessons.SinglePaths, folder)
		}
	}
	slices.Sort(c.Lessons.SinglePaths)
	c.rename(func(video uint32) (string, Reason) {
		if int(video) >= len(paths) {
			return "", unchanged
		}
		path, ok := paths[video].get()
		if !ok || path == video || !c.Lessons.keepsPath(c.ids[path], c.ids[video]) {
			return "", unchanged
		}
		return throughUUID(c.ids[path]), ByOnlyPath
	})
}

// topFolderOf returns the top folder of an id, or "" for an id at the top.
func topFolderOf(id string) string {
	end := strings.IndexByte(id[min(1, len(id)):], '/')
	return id[:end+1]
}

// inParallel parts the numbers below n among the cores, since a large site has a million ids.
func inParallel(n int, work func(from, to int)) {
	const fewest = 4096
	size := max(n/runtime.GOMAXPROCS(0)+1, fewest)
	var group sync.WaitGroup
	for from := 0; from < n; from += size {
		group.Go(func() { work(from, min(from+size, n)) })
	}
	group.Wait()
}
