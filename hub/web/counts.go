package web

import (
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/viewtally/viewtally/hub/api"
)

// MaxCounts is the most videos that one request for public counts may name.
const MaxCounts = 200

// Counts are videos' views over all time, by id.
type Counts struct {
	Exact bool             `json:"exact"`
	Views map[string]int64 `json:"counts"`
}

// counts leaves out a video that is not tracked, so that nobody can probe for ids.
func (s *site) counts(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	if s.Counts == nil {
		return api.Errorf(http.StatusNotFound, "counts are not public; start the hub with --public-counts")
	}
	params, err := url.ParseQuery(r.URL.RawQuery)
	ids := params["video"]
	if err != nil || len(ids) == 0 || len(ids) > MaxCounts {
		return api.Errorf(http.StatusBadRequest, "name 1 to %d videos, percent-encoded, as in ?video=/vod/ocean&video=/v/intro", MaxCounts)
	}
	all, err := s.Counts()
	if err != nil {
		return err
	}
	reply := Counts{Exact: all.Exact, Views: map[string]int64{}}
	for _, id := range ids {
		if views, tracked := all.Views[id]; tracked {
			reply.Views[id] = views
		}
	}
	w.Header().Set("Cache-Control", "public, max-age=10")
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
	return nil
}
