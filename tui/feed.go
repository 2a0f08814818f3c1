package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	tickEvery = time.Second
	patience  = 20 * time.Second // for one answer
	// After an answer, a feed rests this many times as long as the answer took,
	// so that open dashboards cannot keep a hub busy.
	restFactor  = 10
	longestRest = 30 * time.Second
)

// An answer is a message that changes the model: the end of a background job.
type answer func()

// A feed keeps the latest reply to a question that is asked again and again.
type feed[Request comparable, Reply any] struct {
	reply   Reply
	request Request   // that reply answers
	at      time.Time // zero before the first reply
	err     error     // of the last try

	tried  Request
	since  time.Time // when it was tried
	due    time.Time
	asking bool

	every   time.Duration                     // tickEvery if zero
	observe func(old Reply, sameRequest bool) // runs after each new reply
}

func (f *feed[Request, Reply]) loaded() bool { return !f.at.IsZero() }

func (f *feed[Request, Reply]) answers(request Request) bool {
	return f.loaded() && f.request == request
}

// poll asks when the request has changed or the reply is due, one question at a time.
func (f *feed[Request, Reply]) poll(s *session, request Request, ask func(context.Context, Request) (Reply, error)) tea.Cmd {
	frozen := func() bool { return s.paused() && f.answers(request) }
	if f.asking || frozen() || request == f.tried && s.now.Before(f.due) {
		return nil
	}
	f.asking, f.tried, f.since = true, request, s.now
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(s.ctx, patience)
		defer cancel()
		reply, err := ask(ctx, request)
		return answer(func() {
			// Due a little early, so that the tick meant for it is never just too soon.
			f.asking, f.err, f.due = false, err, f.since.Add(max(f.every, tickEvery)-tickEvery/10)
			if err != nil || frozen() {
				return
			}
			if rested := s.now.Add(min(restFactor*s.now.Sub(f.since), longestRest)); rested.After(f.due) {
				f.due = rested
			}
			old, same := f.reply, f.answers(request)
			f.reply, f.request, f.at = reply, request, s.now
			if f.observe != nil {
				f.observe(old, same)
			}
		})
	}
}
