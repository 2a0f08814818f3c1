package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/version"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/streams"
)

const (
	// ResultSubject is where the hub that split a recount takes the results.
	ResultSubject          = "result"
	taskStream, taskPrefix = "VIEWTALLY_TASKS", "viewtally.tasks."
	// A task whose hub has said nothing for taskSilence goes to another.
	taskSilence = 2 * time.Second
	taskLife    = time.Hour
)

// A Task is to count the segments after one number, up to another.
type Task struct {
	After    uint64   `json:"after"`
	Last     uint64   `json:"last"`
	Lost     []uint64 `json:"lost,omitempty"`
	Revision uint64   `json:"revision"` // of the settings
}

// An order is a task on the queue.
type order struct {
	Task
	Key     string `json:"key"`
	Merger  string `json:"merger"`
	Version string `json:"version"`
}

// A piece heads each message of a result. One with no data says that work goes on.
type piece struct {
	Key     string `json:"key"`
	Attempt string `json:"attempt"`
	Last    bool   `json:"last,omitempty"`
}

// Tasks spreads recounts over the hubs. Tasks go by a work queue, and results go
// straight to the hub that merges them, since nothing else could use them.
type Tasks struct {
	streams *streams.Streams
	queue   natsjs.Consumer
	team    *Team
	scratch func() (*os.File, error)
	log     *slog.Logger

	mu      sync.Mutex
	awaited map[string]*result // by key
	heard   time.Time
}

// OpenTasks finds the queue, or creates it. Scratch returns a temporary file.
func OpenTasks(ctx context.Context, s *streams.Streams, team *Team, scratch func() (*os.File, error), log *slog.Logger) (*Tasks, error) {
	t := &Tasks{streams: s, team: team, scratch: scratch, log: log, awaited: map[string]*result{}}
	return t, t.openQueue(ctx)
}

func (t *Tasks) openQueue(ctx context.Context) error {
	stream, err := t.streams.Open(ctx, natsjs.StreamConfig{Name: taskStream, Subjects: []string{taskPrefix + "*"}, Retention: natsjs.WorkQueuePolicy, MaxAge: taskLife})
	if err != nil {
		return err
	}
	queue, err := stream.CreateOrUpdateConsumer(ctx, natsjs.ConsumerConfig{Durable: "hubs", AckWait: taskSilence})
	if err == nil {
		t.queue = queue
	}
	return err
}

// Work does other hubs' tasks until ctx ends. It takes none while busy says so.
func (t *Tasks) Work(ctx context.Context, busy func() bool, count func(context.Context, Task, io.Writer) error) {
	for ctx.Err() == nil {
		if busy() {
			wait.For(ctx, retryPause)
			continue
		}
		waiting, cancel := context.WithTimeout(ctx, taskSilence)
		message, err := t.queue.Next(natsjs.FetchContext(waiting))
		if cancel(); err != nil {
			if errors.Is(err, nats.ErrNoResponders) && wait.For(ctx, retryPause) {
				_ = t.openQueue(ctx) // its consumer may have gone with its stream
			}
			wait.For(ctx, retryPause/10)
			continue
		}
		// A lost acknowledgement only makes a hub find that the task is done.
		if t.do(ctx, message, count) {
			_ = message.Ack()
		} else {
			_ = message.NakWithDelay(retryPause)
		}
	}
}

// do reports whether the queue can forget a task. The hub that merges does any that fails.
func (t *Tasks) do(ctx context.Context, message natsjs.Msg, count func(context.Context, Task, io.Writer) error) bool {
	var o order
	if json.Unmarshal(message.Data(), &o) != nil || o.Version != version.String() {
		return true
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	s := &sender{ctx: working, team: t.team, to: o.Merger, piece: piece{Key: o.Key, Attempt: rand.Text()}}
	if s.send(nil, false) != nil {
		return true
	}
	if o.Merger == t.team.ID {
		return false
	}
	go func() {
		for wait.For(working, taskSilence/4) {
			if _ = message.InProgress(); s.send(nil, false) != nil {
				stop()
			}
		}
	}()
	err := count(working, o.Task, s)
	if err == nil {
		err = s.send(nil, true)
	}
	if err != nil && working.Err() == nil {
		t.log.Warn("leaving part of a recount to the leading hub", "error", err)
	}
	return ctx.Err() == nil
}

// A sender writes one attempt's result to the hub that merges.
type sender struct {
	ctx   context.Context
	team  *Team
	to    string
	piece piece

	mu      sync.Mutex
	message []byte
}

func (s *sender) Write(data []byte) (int, error) {
	for rest := bytes.NewBuffer(data); rest.Len() > 0; {
		if err := s.send(rest.Next(jetstream.MaxPayload/2), false); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (s *sender) send(data []byte, last bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(s.ctx, 2*taskSilence)
	defer cancel()
	head, _ := json.Marshal(piece{s.piece.Key, s.piece.Attempt, last}) // strings always encode
	s.message = append(append(append(s.message[:0], head...), '\n'), data...)
	reply, err := s.team.conn.RequestWithContext(ctx, Subject(s.to, ResultSubject), s.message)
	if err == nil {
		_, err = api.ReplyOf(reply)
	}
	return err
}
