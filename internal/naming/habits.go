package naming

import "slices"

// Some ids prove nothing by themselves, but do where several videos of a site
// have folders of one make, with different titles in them.

// A habit gathers the folders that seem to hold one video under a title of its own.
type habit struct {
	folders map[string]*titledFolder
}

type titledFolder struct {
	title  string
	videos []uint32
	mixed  bool // it has several titles
}

func (h *habit) add(folder, title string, video uint32) {
	if h.folders == nil {
		h.folders = map[string]*titledFolder{}
	}
	f := h.folders[folder]
	if f == nil {
		f = &titledFolder{title: title}
		h.folders[folder] = f
	}
	f.videos, f.mixed = append(f.videos, video), f.mixed || title != f.title
}

// confirmed yields the folders whose one title no other beside them has, where there are several such.
func (h *habit) confirmed(yield func(folder string, f *titledFolder) bool) {
	titles := map[string]map[string]int{} // how many folders have each, by their parent
	for folder, f := range h.folders {
		parent, _ := split(folder)
		if titles[parent] == nil {
			titles[parent] = map[string]int{}
		}
		if !f.mixed {
			titles[parent][f.title]++
		}
	}
	for folder, f := range h.folders {
		parent, _ := split(folder)
		if !f.mixed && len(titles[parent]) > 1 && titles[parent][f.title] == 1 && !yield(folder, f) {
			return
		}
	}
}

// joinOriginals gives a stream the one file beside its pieces, as /m/7 gets
// /m/7/Holiday. Files that are all called "promo" are videos of their own.
func (c *conclusion) joinOriginals(played []uint32) {
	var streams, files []uint32
	for _, video := range played {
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
	isStream := map[string]bool{}
	for _, stream := range streams {
		isStream[c.ids[stream]] = true
	}
	var uploads habit
	for _, file := range files {
		if folder, title := split(c.ids[file]); isStream[folder] {
			uploads.add(folder, title, file)
		}
	}
	names := map[uint32]string{}
	for folder, f := range uploads.confirmed {
		if !anyWord(f.title, isExtra) {
			names[f.videos[0]] = folder
		}
	}
	c.renameAll(names, ByLikeness)
}

func isExtra(word string) bool { return word == "trailer" || word == "teaser" || word == "preview" }

// isVideoNumber reports whether a folder's name may be a video's id, and is no part of a date.
func isVideoNumber(name string) bool {
	isYear := len(name) == len("2026") && name >= "1990" && name < "2100"
	return isNumber(name) && len(name) > len("12") && !isYear || isRandom(name)
}

// joinPresets makes one video of a title that is in each subfolder of its own
// folder, as /v/712/phone/Holiday and /v/712/content/Holiday are.
func (c *conclusion) joinPresets(played []uint32) {
	var presets habit
	for _, video := range played {
		if id := c.ids[video]; depthOf(id) > 3 {
			subfolder, title := split(id)
			folder, _ := split(subfolder)
			presets.add(folder, title, video)
		}
	}
	names := map[uint32]string{}
	for folder, f := range presets.confirmed {
		if _, name := split(folder); len(f.videos) < 2 || !isVideoNumber(name) || c.areInASeries(f.videos) {
			continue
		}
		for _, video := range f.videos {
			names[video] = folder + "/" + f.title
		}
	}
	c.renameAll(names, ByLikeness)
}

// areInASeries reports whether the folder of any video ends in a small number, as week2 does.
func (c *conclusion) areInASeries(videos []uint32) bool {
	return slices.ContainsFunc(videos, func(video uint32) bool {
		folder, _ := split(c.ids[video])
		_, number := cutNumber(folder)
		return number != "" && len(number) <= len("99")
	})
}
