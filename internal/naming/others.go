package naming

import (
	"slices"
	"strings"
)

// What the manifests of some viewers have shown holds for the others too.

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
