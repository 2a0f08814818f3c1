package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
)

// A checker judges the hub's replies by the truth, and by what the hub has said before.
type checker struct {
	client  *api.Client
	traffic *traffic

	mu             sync.Mutex
	had            had
	replies, exact int
}

// had is what the hub has shown itself to have received.
type had struct {
	requests int64
	whole    *truth // the last that it had all of; nil at first
}

// watch judges replies until ctx ends.
func (c *checker) watch(ctx context.Context) error {
	for ctx.Err() == nil {
		if _, err := c.ask(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		time.Sleep(25 * time.Millisecond)
	}
	return nil
}

// ask returns the whole ranking, as soon as a hub answers, and an error if that is wrong.
func (c *checker) ask(ctx context.Context) (top api.Top, err error) {
	err = rig.Await(ctx, func() (bool, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		top, err = c.client.Top(brief, api.TopRequest{Limit: new(0)})
		if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Code != http.StatusServiceUnavailable {
			return false, err
		}
		return err == nil, c.note(top, err == nil)
	})
	return top, err
}

func (c *checker) note(top api.Top, answered bool) error {
	if !answered {
		return nil
	}
	written := c.traffic.written()
	if err := judge(top, c.had, written); err != nil {
		return fmt.Errorf("a reply from generation %d (exact: %v, warnings: %q) is wrong: %w", top.Generation, top.Exact, top.Warnings, err)
	}
	if c.replies++; top.Exact {
		c.exact++
	}
	if c.had.requests = max(c.had.requests, top.Total.Requests); top.Total.Requests == written.requests {
		c.had.whole = written
	}
	return nil
}

// forget lets the hub go back to an earlier truth, after a fault that leaves it no trace of what came since.
func (c *checker) forget(earlier *truth) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.had = had{earlier.requests, earlier}
}

// judge returns how a reply is wrong, given what the hub had before the question and what was written by the answer.
func judge(top api.Top, before had, written *truth) error {
	total := top.Total.Requests
	switch {
	case total > written.requests:
		return fmt.Errorf("it counts %d requests, and only %d were made", total, written.requests)
	case top.Exact && total < before.requests:
		return fmt.Errorf("it is marked exact with %d requests, and the hub had received %d", total, before.requests)
	}
	// A reply that covers less than the hub once had is only held to the upper limit.
	least := new(truth)
	if total == written.requests {
		least = written
	} else if before.whole != nil && total >= before.requests {
		least = before.whole
	}
	rows := map[string]api.Row{}
	for _, row := range top.Videos {
		if _, watched := written.videos[row.Video]; !watched {
			return fmt.Errorf("nobody watched %s", row.Video)
		}
		rows[row.Video] = row
	}
	for video, high := range written.videos {
		row, listed := rows[video]
		low, got := least.videos[video], figures{row.Views, row.Viewers, row.Requests, row.Bytes}
		if listed && (row.ViewsLow > high.views || row.ViewsHigh < low.views) {
			return fmt.Errorf("%s is bounded by %d and %d views, and has %d to %d", video, row.ViewsLow, row.ViewsHigh, low.views, high.views)
		}
		if top.Exact && (!low.within(got) || !got.within(high)) {
			return fmt.Errorf("%s has %+v, and should have from %+v to %+v", video, got, low, high)
		}
	}
	return nil
}

func (f figures) within(most figures) bool {
	return f.views <= most.views && f.viewers <= most.viewers && f.requests <= most.requests && f.bytes <= most.bytes
}
