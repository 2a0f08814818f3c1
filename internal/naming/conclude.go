package naming

import (
	"runtime"
	"slices"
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
	c.rename(func(video uint32) (string, Reason) { return c.Lessons.byLayout(c.ids[video]) })
	c.gatherAdvice()
	c.judgeAnchors()
	c.rename(func(video uint32) (string, Reason) { return c.Lessons.byAnchor(c.ids[video]) })
	c.keepOnlyPaths()
	c.joinLookalikes(c.playedVideos())
	played := c.playedVideos()
	c.joinOriginals(played)
	c.joinPresets(played)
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

// rename gives each id's video the name that choose returns for it, unless the
// reason is unchanged. Choose is called from several goroutines, and must only read.
func (c *conclusion) rename(choose func(video uint32) (string, Reason)) {
	type choice struct {
		number int
		name   string
		reason Reason
	}
	var mu sync.Mutex
	var choices []choice
	inParallel(len(c.Meanings), func(from, to int) {
		var own []choice
		for number := from; number < to; number++ {
			if name, reason := choose(c.Meanings[number].Video); reason != unchanged && !c.has(uint32(number), Given) {
				own = append(own, choice{number, name, reason})
			}
		}
		mu.Lock()
		defer mu.Unlock()
		choices = append(choices, own...)
	})
	for _, choice := range choices {
		video := c.number(choice.name)
		c.Meanings[choice.number] = Meaning{video, choice.reason}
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

// gatherAdvice notes what the products that were played have to say.
func (c *conclusion) gatherAdvice() {
	for number, m := range c.Meanings {
		if m.Reason != ByProduct || !c.has(uint32(number), Played) {
			continue
		}
		if _, p := productVideo(c.ids[number]); p != nil && p.advice != "" && !slices.Contains(c.Advice, p.advice) {
			c.Advice = append(c.Advice, p.advice)
		}
	}
	slices.Sort(c.Advice)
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
