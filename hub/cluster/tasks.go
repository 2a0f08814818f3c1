package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/viewtally/viewtally/internal/version"
	"github.com/viewtally/viewtally/internal/wait"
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
	s := newSender(working, t.team, o)
	if s.greet() != nil {
		return true
	}
	if o.Merger == t.team.ID {
		return false
	}
	go func() {
		for wait.For(working, taskSilence/4) {
			if _ = message.InProgress(); s.greet() != nil {
				stop()
			}
		}
	}()
	if err := s.end(count(working, o.Task, s)); err != nil && working.Err() == nil {
		t.log.Warn("leaving part of a recount to the leading hub", "error", err)
	}
	return ctx.Err() == nil
}
