package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
)

const (
	videos, viewers = 200, 500
	responseBytes   = 5000
	// A visit lasts two rounds, and the next begins over half an hour later.
	roundLength, visitLength = 10 * time.Minute, 2 * time.Hour
)

// A truth is the right count of some events. It never changes.
type truth struct {
	requests int64
	videos   map[string]figures
}

type figures struct{ views, viewers, requests, bytes int64 }

// traffic makes events and counts them, with no code of the product's.
//
// All of a viewer's requests for a video within one visit are one view, whichever
// of them have arrived. So no figure of a subset exceeds that of the whole, and
// a reply can be judged while events are under way.
type traffic struct {
	random    *rand.Rand
	round     int
	lastVisit map[[2]int]int // by video and viewer
	messages  int
	current   atomic.Pointer[truth]
}

func newTraffic(seed uint64) *traffic {
	t := &traffic{random: rand.New(rand.NewPCG(seed, 2)), lastVisit: map[[2]int]int{}}
	t.current.Store(&truth{videos: map[string]figures{}})
	return t
}

// written returns the truth of all events made so far. It is safe for concurrent use.
func (t *traffic) written() *truth { return t.current.Load() }

func (t *traffic) count(change func(next *truth)) {
	next := &truth{t.written().requests, maps.Clone(t.written().videos)}
	change(next)
	t.current.Store(next)
}

func (t *traffic) now() time.Time {
	start := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	return start.Add(time.Duration(t.round/2)*visitLength + time.Duration(t.round%2)*roundLength)
}

// write adds a round of requests to the logs. Each viewer's are spread over all of them.
func (t *traffic) write(edges []*edge, plays int) error {
	t.round++
	logs := make([]strings.Builder, len(edges))
	t.count(func(next *truth) {
		for range plays {
			video, viewer := t.random.IntN(1+t.random.IntN(videos)), t.random.IntN(1+t.random.IntN(viewers))
			id, requests := fmt.Sprint("/vod/film", video), 1+t.random.IntN(5)
			f := next.videos[id]
			last, seen := t.lastVisit[[2]int{video, viewer}]
			if !seen {
				f.viewers++
			}
			if !seen || last != t.round/2 {
				f.views++
			}
			f.requests, f.bytes = f.requests+int64(requests), f.bytes+int64(requests)*responseBytes
			t.lastVisit[[2]int{video, viewer}], next.videos[id], next.requests = t.round/2, f, next.requests+int64(requests)
			for segment := range requests {
				at := t.now().Add(time.Duration(t.random.IntN(600)) * time.Second)
				fmt.Fprintf(&logs[t.random.IntN(len(logs))], `2001:db8:%x::1 - - [%s] "GET %s/seg_%03d.ts HTTP/1.1" 200 %d "-" "Mozilla/5.0 Firefox/140.0"`+"\n",
					viewer, at.Format("02/Jan/2006:15:04:05 -0700"), id, segment, responseBytes)
			}
		}
	})
	for i, e := range edges {
		if err := appendTo(e.log, logs[i].String()); err != nil {
			return err
		}
	}
	return nil
}

func appendTo(path, lines string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(lines)
	return err
}

// post sends one view to an agent's HTTP input, where no log stands behind it.
func (t *traffic) post(ctx context.Context, e *edge) error {
	t.messages++
	t.count(func(next *truth) {
		f := next.videos["app"]
		next.videos["app"], next.requests = figures{f.views + 1, f.viewers + 1, f.requests + 1, 0}, next.requests+1
	})
	body := fmt.Sprintf(`{"video":"app","viewer":"u%d","time":%q}`, t.messages, t.now().Format(time.RFC3339))
	return rig.Await(ctx, func() (bool, error) {
		reply, err := e.ask(ctx, http.MethodPost, "/v1/views", body)
		if err == nil && reply != http.StatusAccepted && reply != http.StatusServiceUnavailable {
			err = fmt.Errorf("%s answered a view with status %d", e.name, reply)
		}
		return reply == http.StatusAccepted, err
	})
}

func (e *edge) ask(ctx context.Context, method, path, body string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+e.http+path, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Close = true // the agent may be another process by the next time
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	return reply.StatusCode, reply.Body.Close()
}

// await returns once the agent answers.
func (e *edge) await(ctx context.Context) error {
	return rig.Await(ctx, func() (bool, error) {
		if e.Exited() {
			return false, fmt.Errorf("%s exited: %s", e.name, e.Log())
		}
		_, err := e.ask(ctx, http.MethodGet, "/healthz", "")
		return err == nil, nil
	})
}
