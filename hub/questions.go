package hub

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/serve"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/hub/speed"
)

const (
	// queryTimeLimit bounds an ad hoc query, its wait for a core included.
	queryTimeLimit = 20 * time.Second
	// shortRanking is the most rows that a ranking may ask for without waiting for a core.
	shortRanking = 1000
)

// questions answers readers.
type questions struct {
	*hub
	pages *service.Pages
	// cores are shared by ad hoc queries and long rankings, which leave half the machine to the rest.
	cores chan struct{}
	tops  replyCache
}

func newQuestions(h *hub) *questions {
	return &questions{hub: h, pages: service.NewPages(), cores: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

func (q *questions) top(ctx context.Context, _ string, body []byte) ([]byte, error) {
	request, err := service.Decode[api.TopRequest](body)
	if err != nil || request.Page != "" {
		return q.laterPage(request.Page, err)
	}
	if limit := request.Limit; limit != nil && (*limit == 0 || *limit > shortRanking) {
		return scan(ctx, q, func(_ context.Context, state *serve.State) ([]byte, error) { return q.rank(state, request, body) })
	}
	state, release := q.state()
	defer release()
	return q.rank(state, request, body)
}

// rank returns the first page of a ranking, and remembers one that has no other.
func (q *questions) rank(state *serve.State, request api.TopRequest, body []byte) ([]byte, error) {
	asked := momentOf(state)
	top, err := state.Top(request)
	if err != nil {
		return nil, err
	}
	reply, whole, err := q.pages.First(service.Result{Rows: len(top.Videos), Page: func(from, to int, next string) ([]byte, error) {
		page := top
		if page.Videos, page.Next = top.Videos[from:to], next; from > 0 {
			page.Detail = nil
		}
		return json.Marshal(page)
	}})
	if whole && err == nil {
		q.tops.put(asked, body, cachedReply{reply, state.Whole, top.Exact})
	}
	return reply, err
}

// sameTop returns the last reply to a request, if nothing has changed since.
func (q *questions) sameTop(body []byte) []byte {
	state, release := q.state()
	defer release()
	return q.tops.get(momentOf(state), body, state.Whole)
}

func (q *questions) video(_ context.Context, request api.VideoRequest) (api.Video, error) {
	state, release := q.state()
	defer release()
	return state.Video(request)
}

func (q *questions) query(ctx context.Context, subject string, body []byte) ([]byte, error) {
	request, err := service.Decode[api.QueryRequest](body)
	if err != nil || request.Page != "" {
		return q.laterPage(request.Page, err)
	}
	query, err := scan(ctx, q, func(ctx context.Context, state *serve.State) (api.Query, error) {
		return state.Query(ctx, request, subject == api.AdminQuerySubject)
	})
	return firstPage(q, query, err, func(page *api.Query) (*[]api.Group, *api.Paging) { return &page.Rows, &page.Paging })
}

func (q *questions) readings(ctx context.Context, _ string, body []byte) ([]byte, error) {
	request, err := service.Decode[api.ReadingsRequest](body)
	if err != nil || request.Page != "" {
		return q.laterPage(request.Page, err)
	}
	all, err := scan(ctx, q, func(ctx context.Context, state *serve.State) (api.Readings, error) {
		return state.Readings(ctx, request)
	})
	return firstPage(q, all, err, func(page *api.Readings) (*[]api.Summary, *api.Paging) { return &page.Readings, &page.Paging })
}

func (q *questions) pagedStatus(ctx context.Context, _ string, body []byte) ([]byte, error) {
	request, err := service.Decode[api.StatusRequest](body)
	if err != nil || request.Page != "" {
		return q.laterPage(request.Page, err)
	}
	status, err := q.status(ctx)
	return firstPage(q, status, err, func(page *api.Status) (*[]api.AgentStatus, *api.Paging) { return &page.Agents, &page.Paging })
}

func (q *questions) laterPage(cursor string, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return q.pages.Next(cursor)
}

// firstPage encodes as much of an answer as fits in one message, given where an answer has its rows and its cursor.
func firstPage[Reply, Row any](q *questions, answer Reply, err error, parts func(*Reply) (*[]Row, *api.Paging)) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	all, _ := parts(&answer)
	reply, _, err := q.pages.First(service.Result{Rows: len(*all), Page: func(from, to int, next string) ([]byte, error) {
		page := answer
		rows, paging := parts(&page)
		*rows, paging.Next = (*all)[from:to], next
		return json.Marshal(page)
	}})
	return reply, err
}

// scan answers a question that may take a while, on one of the cores that such questions share.
func scan[Reply any](ctx context.Context, q *questions, answer func(context.Context, *serve.State) (Reply, error)) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeLimit)
	defer cancel()
	select {
	case q.cores <- struct{}{}:
		defer func() { <-q.cores }()
		state, release := q.state()
		defer release()
		reply, err = answer(ctx, state)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = api.Errorf(http.StatusGatewayTimeout, "the query was not done in %v; use a shorter range or fewer dimensions, or export the data", queryTimeLimit)
	}
	return reply, err
}

// A moment is all that a reply's figures depend on, besides the request.
type moment struct {
	clock
	warnings []string
}

type clock struct {
	layer          *speed.Layer
	events, second int64
}

func momentOf(s *serve.State) moment {
	return moment{clock{s.Speed, s.Speed.Events(), s.Now.Unix()}, s.Warnings}
}

func (m moment) equal(other moment) bool {
	return m.clock == other.clock && slices.Equal(m.warnings, other.warnings)
}

// A replyCache holds the replies of one moment, by request.
type replyCache struct {
	mu      sync.Mutex
	moment  moment
	replies map[string]cachedReply
}

type cachedReply struct {
	data         []byte
	whole, exact bool // the state's, and the reply's
}

func (c *replyCache) get(at moment, request []byte, whole bool) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A state is not whole for the instant that a batch is in hand. That changes
	// nothing in a reply which was not exact anyway.
	reply := c.replies[string(request)]
	if !c.moment.equal(at) || whole != reply.whole && (whole || reply.exact) {
		return nil
	}
	return reply.data
}

func (c *replyCache) put(at moment, request []byte, reply cachedReply) {
	const most = 16
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.moment.equal(at) || len(c.replies) == most {
		c.moment, c.replies = at, map[string]cachedReply{}
	}
	c.replies[string(request)] = reply
}
