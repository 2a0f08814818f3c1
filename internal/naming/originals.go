package naming

import "strings"

// joinOriginals gives a folder that is a stream the one file beside its pieces, if
// the site's other streams have one too and the files' names differ, as uploads'
// names do. Files that are all called "trailer" are videos of their own.
func (c *conclusion) joinOriginals() {
	var streams, files []uint32
	for _, video := range c.playedVideos() {
		switch use := c.facts[video].use; {
		case use&Listed != 0 && use&ListedByName == 0:
			streams = append(streams, video)
		case use&whole != 0 && depthOf(c.ids[video]) > 2:
			files = append(files, video)
		}
	}
	if len(files) == 0 {
		return
	}
	isStream := map[string]uint32{}
	for _, stream := range streams {
		isStream[c.ids[stream]] = stream
	}
	beside := map[uint32]sole{} // by stream
	for _, file := range files {
		folder, _ := split(c.ids[file])
		if stream, found := isStream[folder]; found {
			only := beside[stream]
			only.add(file)
			beside[stream] = only
		}
	}
	names := map[string]map[string]int{} // how often each name is in each folder of streams
	for stream, only := range beside {
		area, _ := split(c.ids[stream])
		if names[area] == nil {
			names[area] = map[string]int{}
		}
		if file, ok := only.get(); ok {
			names[area][strings.TrimPrefix(c.ids[file], c.ids[stream])]++
		}
	}
	originals := map[uint32]string{}
	for stream, only := range beside {
		area, _ := split(c.ids[stream])
		file, ok := only.get()
		if ok && len(names[area]) > 1 && names[area][strings.TrimPrefix(c.ids[file], c.ids[stream])] == 1 && !anyWord(c.ids[file], isExtra) {
			originals[file] = c.ids[stream]
		}
	}
	c.renameAll(originals, ByLikeness)
}

func isExtra(word string) bool { return word == "trailer" || word == "teaser" || word == "preview" }
