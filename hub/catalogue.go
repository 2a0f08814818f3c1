package hub

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/serve"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/internal/event"
)

func (h *hub) track(ctx context.Context, request api.TrackRequest) (api.Catalogue, error) {
	for _, video := range request.Videos {
		if video.Video == "" || len(video.Video) > event.MaxText || len(video.Title) > api.MaxTitle {
			return api.Catalogue{}, api.Errorf(http.StatusBadRequest, "cannot track %.60q: an id has 1 to %d bytes, and a title up to %d", video.Video, event.MaxText, api.MaxTitle)
		}
	}
	found, err := h.findVideos(request.Videos)
	if err != nil {
		return api.Catalogue{}, err
	}
	catalogue, err := h.changeCatalogue(ctx, request.Videos, func(video api.Tracked, title string, tracked bool) bool {
		return !tracked || video.Title != "" && video.Title != title
	}, func(videos []api.Tracked) settings.Record { return settings.Record{Track: videos} })
	catalogue.Found = found
	return catalogue, err
}

func (h *hub) untrack(ctx context.Context, request api.TrackRequest) (api.Catalogue, error) {
	request.Videos = slices.DeleteFunc(request.Videos, func(video api.Tracked) bool { return len(video.Video) > event.MaxText })
	if _, err := h.findVideos(request.Videos); err != nil {
		return api.Catalogue{}, err
	}
	return h.changeCatalogue(ctx, request.Videos, func(_ api.Tracked, _ string, tracked bool) bool { return tracked },
		func(videos []api.Tracked) settings.Record { return settings.Record{Untrack: videos} })
}

// changeCatalogue stores a record of those videos that it changes, and brings the layers in line.
func (h *hub) changeCatalogue(ctx context.Context, videos []api.Tracked,
	changes func(video api.Tracked, title string, tracked bool) bool, record func([]api.Tracked) settings.Record,
) (api.Catalogue, error) {
	before := h.settings.Current()
	videos = slices.DeleteFunc(videos, func(video api.Tracked) bool {
		title, tracked := before.Catalogue.Title(video.Video)
		return !changes(video, title, tracked)
	})
	if len(videos) == 0 {
		return api.Catalogue{Tracked: before.Catalogue.Len()}, nil
	}
	after, err := h.settings.Change(ctx, func(*settings.Settings) ([]settings.Record, error) { return []settings.Record{record(videos)}, nil })
	if err != nil {
		return api.Catalogue{}, err
	}
	if after.Revision != before.Revision {
		_, err = h.recount(ctx)
	} else {
		err = h.refresh(ctx)
	}
	return api.Catalogue{Changed: len(videos), Tracked: after.Catalogue.Len()}, err
}

// findVideos replaces each URL, path or file name by the id of its video, and lists the first few that it has.
func (h *hub) findVideos(videos []api.Tracked) (found []api.Found, err error) {
	state, release := h.state()
	defer release()
	finder := state.NewFinder()
	for i, video := range videos {
		if videos[i].Video, err = finder.Find(video.Video); err != nil {
			return nil, err
		}
		if videos[i].Video != video.Video && len(found) < api.MaxFound {
			found = append(found, api.Found{Given: video.Video, Video: videos[i].Video})
		}
	}
	return found, nil
}

// expectedVideos returns the tracked ids that a recount should find views for: those
// that have or have lost some, unless an admin has changed what counts since.
func expectedVideos(served *generation.Generation, s *settings.Settings) (ids []string) {
	for _, id := range s.Catalogue.IDs() {
		_, lost := slices.BinarySearch(served.Lost, id)
		if lost || served.Revision == s.Revision && served.HasViews(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// lostWarnings name the tracked ids that have lost their views to a change in naming.
func lostWarnings(state *serve.State) (warnings []string) {
	for _, id := range state.Generation.Lost {
		if _, tracked := state.Catalogue.Title(id); !tracked {
			continue
		}
		fate := `"viewtally top" lists the ids that there are now`
		if video, _, _ := state.Generation.Evidence.Meaning(id); video != id {
			fate = fmt.Sprintf("its requests now count for %.200q", video)
		}
		warnings = append(warnings, fmt.Sprintf("the tracked video %.200q has lost its views; %s; track the new id, and untrack this one", id, fate))
	}
	return warnings
}
