package serve

import (
	"path"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/rules"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/media"
)

// A Finder finds the video that a person means by an id, a URL, a path or a file name.
type Finder struct {
	state  *State
	judge  *rules.Judge
	namer  *generation.Namer
	recent map[string]bool     // the videos that only the speed layer knows
	byName map[string][]string // videos by the last part of their ids; made when first needed
}

// NewFinder returns a Finder of the videos in the state.
func (s *State) NewFinder() *Finder {
	f := &Finder{state: s, judge: s.Speed.Rules.NewJudge(), namer: s.Generation.NewNamer(), recent: map[string]bool{}}
	s.Speed.Read(func(reading speed.Reading) {
		for change := range reading.Window(generation.AllTime).Changes(false) {
			f.recent[change.Video] = true
		}
	})
	return f
}

// Find returns the id of the video that is meant, which is what was given if it
// knows no better. A file name that several videos have is an error.
func (f *Finder) Find(given string) (string, error) {
	if _, tracked := f.state.Catalogue.Title(given); tracked || f.hasViews(given) {
		return given, nil
	}
	if video, _, known := f.state.Generation.Evidence.Meaning(given); known && f.hasViews(video) {
		return video, nil
	}
	address := readAddress(given)
	for parameter := range strings.FieldsFuncSeq(address.query, func(r rune) bool { return r == '&' }) {
		if video := f.videoAt(address, parameter); f.hasViews(video) {
			return video, nil
		}
	}
	class, _ := media.Classify(address.path)
	if class == media.Other && address.host == "" {
		return given, nil
	}
	switch video := f.videoAt(address, ""); {
	case class == media.Other && !f.hasViews(video):
		return given, nil // an application may use anything as an id, even a page's URL
	case strings.HasPrefix(address.path, "/"):
		return video, nil
	}
	return f.videoCalled(given)
}

// An address is a URL, a path or a file name, in parts.
type address struct{ host, path, query string }

// readAddress also takes a URL as people copy it, without its scheme.
func readAddress(given string) (a address) {
	a.path, _, _ = strings.Cut(given, "#")
	a.path, a.query, _ = strings.Cut(a.path, "?")
	if file, _, found := strings.Cut(a.path, ";"); found {
		if class, _ := media.Classify(file); class != media.Other {
			a.path = file
		}
	}
	rest := a.path
	if scheme, after, found := strings.Cut(rest, "//"); found && (scheme == "" || scheme == "http:" || scheme == "https:") {
		rest = after
	}
	if authority, location, found := strings.Cut(rest, "/"); found && (rest != a.path || strings.Contains(authority, ".")) {
		a.host, _, _ = strings.Cut(strings.ToLower(authority), ":")
		a.path = "/" + location
	}
	return a
}

func (f *Finder) hasViews(id string) bool {
	return f.recent[id] || f.state.Generation.HasViews(id)
}

// videoAt returns the video that a page's beacon would count for, with some kept parameters.
func (f *Finder) videoAt(a address, params string) string {
	f.judge.Take(event.BatchOf(event.Event{Kind: event.Beacon, Host: []byte(a.host), Path: []byte(a.path), Params: []byte(params)}))
	const noViewer, noTime = 0, 0
	return f.namer.Name(f.judge.Verdict(0, 0), noViewer, noTime).Video
}

// videoCalled finds the one video whose id ends as the id of a file in some unknown folder does.
func (f *Finder) videoCalled(file string) (string, error) {
	end := f.videoAt(address{path: "/" + file}, "")
	var videos []string
	for _, id := range f.idsCalled(path.Base(end)) {
		video, _, _ := f.state.Generation.Evidence.Meaning(id)
		if strings.HasSuffix(id, end) && (f.hasViews(video) || f.state.Speed.Rules.ListedOnly) {
			videos = append(videos, video)
		}
	}
	slices.Sort(videos)
	switch videos = slices.Compact(videos); len(videos) {
	case 0:
		return file, nil
	case 1:
		return videos[0], nil
	}
	return "", badRequest("%.100q may be any of %d videos, such as %.100q and %.100q; give its id or its URL", file, len(videos), videos[0], videos[1])
}

func (f *Finder) idsCalled(name string) []string {
	if f.byName == nil {
		f.byName = map[string][]string{}
		add := func(id string) { f.byName[path.Base(id)] = append(f.byName[path.Base(id)], id) }
		for index := range uint32(f.state.Generation.VideoCount()) {
			add(string(f.state.Generation.ID(index)))
		}
		for id := range f.recent {
			add(id)
		}
	}
	return f.byName[name]
}
