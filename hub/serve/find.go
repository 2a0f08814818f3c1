package serve

import (
	"net/url"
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
	host, location := "", given
	if parsed, err := url.Parse(given); err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		host, location = strings.ToLower(parsed.Hostname()), parsed.EscapedPath()
	}
	class, _ := media.Classify(location)
	switch {
	case class == media.Other && host == "":
		return given, nil
	case class == media.Other:
		return f.orIfUnseen(f.videoAt(host, location), given), nil
	case strings.HasPrefix(location, "/"):
		return f.videoAt(host, location), nil
	}
	return f.videoCalled(given)
}

// orIfUnseen returns a video that has views, and else other, since an application may use a page's URL as an id.
func (f *Finder) orIfUnseen(video, other string) string {
	if f.hasViews(video) {
		return video
	}
	return other
}

func (f *Finder) hasViews(id string) bool {
	g := f.state.Generation
	return f.recent[id] || len(g.StartedOf(g.Find(id), generation.AllTime)) > 0
}

// videoAt returns the video that a page's beacon for a path would count for.
func (f *Finder) videoAt(host, location string) string {
	f.judge.Take(event.BatchOf(event.Event{Kind: event.Beacon, Host: []byte(host), Path: []byte(location[:min(len(location), event.MaxText)])}))
	const noViewer, noTime = 0, 0
	return f.namer.Name(f.judge.Verdict(0, 0), noViewer, noTime).Video
}

// videoCalled finds the one video whose id ends as the id of a file in some unknown folder does.
func (f *Finder) videoCalled(file string) (string, error) {
	end := f.videoAt("", "/"+file)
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
