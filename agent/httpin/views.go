package httpin

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/viewtally/viewtally/agent/internal/instant"
	"github.com/viewtally/viewtally/internal/event"
)

// A message is an application's word that a video was viewed.
type message struct {
	Video  scalar `json:"video"`
	Viewer scalar `json:"viewer"`
	Time   scalar `json:"time"`
	ID     scalar `json:"id"`
}

type view struct {
	video  []byte
	viewer uint64
	time   int64
}

func (a *API) takeViews(w http.ResponseWriter, r *http.Request) (int, error) {
	views, err := readRecords(w, r, maxBody, a.view)
	if err != nil || len(views) == 0 {
		return 0, err
	}
	return len(views), a.Store.Store(len(views), func(i int, e *event.Event) {
		e.Kind, e.Status, e.Bytes = event.Message, http.StatusOK, event.UnknownBytes
		e.Path, e.Viewer, e.Time = views[i].video, views[i].viewer, views[i].time
	})
}

func (a *API) view(m *message) (v view, err error) {
	if err := cmp.Or(m.Video.check("video", true, event.MaxText), m.Viewer.check("viewer", false, event.MaxText),
		m.Time.check("time", false, 64), m.ID.check("id", false, event.MaxText)); err != nil {
		return v, err
	}
	switch v.video = m.Video.text; {
	case len(m.Viewer.text) > 0:
		v.viewer = a.Edge.MessageViewer(m.Viewer.text)
	case len(m.ID.text) > 0:
		// No JSON string holds this byte, so a message's id is never some viewer's.
		v.viewer = a.Edge.MessageViewer(append([]byte{0xFF}, m.ID.text...))
	default:
		v.viewer = rand.Uint64()
	}
	v.time, err = parseTime(string(m.Time.text))
	return v, err
}

// parseTime returns Unix milliseconds, and the present for an empty text.
func parseTime(text string) (int64, error) {
	if text == "" {
		return time.Now().UnixMilli(), nil
	}
	at, err := instant.Parse(text)
	switch {
	case err != nil:
		return 0, fmt.Errorf(`"time" %w`, err)
	case at < 0 || at > event.MaxTime:
		return 0, fmt.Errorf(`"time" %q is before 1970 or after 2999`, text)
	}
	return at, nil
}
