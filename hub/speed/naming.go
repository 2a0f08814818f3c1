package speed

import (
	"slices"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
)

// nameOf returns a run's video, by the claims known so far.
func (l *Layer) nameOf(run *rules.Run) string {
	if run.Loose.IsZero() {
		return run.Video
	}
	unsure := false
	winner, video := rules.Resolve(run.Loose, run.Video, func(stem uint64) (string, bool) {
		k := key{run.Viewer, stem}
		for _, claim := range l.claims.recall(k) {
			if claim.from <= run.First && run.First <= claim.to {
				return claim.video, true
			}
		}
		video, claimed := l.Generation.Claimant(run.Viewer, stem, run.First)
		unsure = unsure || !claimed && l.claims.mayHaveForgotten(k, run.First)
		return video, claimed
	})
	if run.Status != 0 {
		return video
	}
	if unsure {
		l.doubt(doubtsAll, "", run.First, run.Last)
	}
	k := key{run.Viewer, winner}
	l.loose.remember(k, l.loose.recall(k), stretch{run.First, run.Last, video}, l.Rules.Gap)
	return video
}

// addClaim remembers a claim, and doubts the requests that it comes too late for.
func (l *Layer) addClaim(claim *rules.Claim) {
	k := key{claim.Viewer, claim.Stem.Key()}
	known := l.claims.recall(k)
	whole := stretch{claim.From, claim.To, claim.Video}

	// Only the part that was not claimed already can rename anything.
	added := whole
	for _, c := range l.Generation.Namings(claim.Viewer, generation.Claim, k.of) {
		added = added.without(stretchOf(&c))
	}
	for _, c := range known {
		added = added.without(c)
	}
	if added.from > added.to {
		return
	}
	l.claims.remember(k, known, whole, 0)

	for weaker := range claim.Stem.Shorter() {
		k := key{claim.Viewer, weaker.Key()}
		if l.loose.mayHaveForgotten(k, added.from) {
			l.doubt(doubtsAll, "", added.from, added.to)
		}
		named := slices.Clip(l.loose.recall(k))
		for _, n := range l.Generation.Namings(k.viewer, generation.LooseRequests, k.of) {
			if s := stretchOf(&n); s.near(added, 0) {
				s.video = string(l.Generation.ID(n.Video))
				named = append(named, s)
			}
		}
		for _, s := range named {
			if from, to := max(s.from, added.from), min(s.to, added.to); from <= to && s.video != claim.Video {
				l.doubt(doubtsVideo, s.video, from, to)
				l.doubt(doubtsVideo, claim.Video, from, to)
			}
		}
	}
}

func stretchOf(n *generation.Naming) (s stretch) {
	s.from, s.to = n.Millis()
	return s
}

// without cuts other from either end of s. One in the middle is left in.
func (s stretch) without(other stretch) stretch {
	if other.from <= s.from && s.from <= other.to {
		s.from = other.to + 1
	}
	if other.from <= s.to && s.to <= other.to {
		s.to = other.from - 1
	}
	return s
}
