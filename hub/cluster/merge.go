package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/version"
)

var errUnwanted = api.Errorf(http.StatusGone, "that task is done, or its recount has ended")

// A result is what has come back of one task.
type result struct {
	task     Task
	key      string
	attempts map[string]*os.File
	whole    *os.File
	arrived  chan<- struct{}
}

// A Job is a recount's tasks, at the hub that merges them.
type Job struct {
	tasks       *Tasks
	left, taken []*result
	arrived     chan struct{}
}

// Start queues tasks for the other hubs. The caller must Close the job.
func (t *Tasks) Start(ctx context.Context, tasks []Task) *Job {
	job := &Job{tasks: t, arrived: make(chan struct{}, 1)}
	t.mu.Lock()
	for _, task := range tasks {
		r := &result{task: task, key: rand.Text(), attempts: map[string]*os.File{}, arrived: job.arrived}
		job.left, t.awaited[r.key] = append(job.left, r), r
	}
	t.heard = time.Now()
	t.mu.Unlock()
	for _, r := range job.left {
		data, _ := json.Marshal(order{r.task, r.key, t.team.ID, version.String()}) // numbers and strings always encode
		if _, err := t.streams.Publish(ctx, taskPrefix+t.team.ID, data); err != nil {
			t.log.Warn("cannot share a recount; doing the rest here", "error", err)
			break
		}
	}
	return job
}

// Receive takes one piece of a result.
func (t *Tasks) Receive(_ context.Context, _ string, body []byte) (_ []byte, err error) {
	head, data, _ := bytes.Cut(body, []byte("\n"))
	var p piece
	if err := json.Unmarshal(head, &p); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.awaited[p.Key]
	if r == nil {
		return nil, errUnwanted
	}
	if len(data) == 0 && !p.Last && r.attempts[p.Attempt] == nil {
		r.attempts[p.Attempt], err = t.scratch()
		return nil, err
	}
	if _, err := r.attempts[p.Attempt].WriteAt(data, p.Offset); err != nil {
		return nil, err
	}
	if t.heard = time.Now(); p.Last {
		r.whole = r.attempts[p.Attempt]
		delete(t.awaited, p.Key)
		select {
		case r.arrived <- struct{}{}:
		default:
		}
	}
	return nil, nil
}

// Collect passes each task's result to merge, exactly once; it can be read until Close. If no
// other hub is working, it passes the task itself to count instead. It returns how many results it merged.
func (j *Job) Collect(ctx context.Context, merge func(Task, *io.SectionReader) error, count func(Task) error) (merged int, err error) {
	for len(j.left) > 0 && err == nil {
		switch r := j.next(); {
		case r == nil:
			select {
			case <-j.arrived:
			case <-time.After(retryPause):
			case <-ctx.Done():
				err = ctx.Err()
			}
		case r.whole == nil:
			err = count(r.task)
		default:
			var size int64
			if size, err = r.whole.Seek(0, io.SeekEnd); err == nil {
				err = merge(r.task, io.NewSectionReader(r.whole, 0, size))
			}
			merged++
		}
	}
	return merged, err
}

// next takes a task that has its result, or the last one if no hub is working on any.
func (j *Job) next() *result {
	t := j.tasks
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(j.left, func(r *result) bool { return r.whole != nil })
	if i < 0 && (len(t.team.Peers()) == 0 || time.Since(t.heard) > 2*taskSilence) {
		i = len(j.left) - 1
	}
	if i < 0 {
		return nil
	}
	r := j.left[i]
	j.left, j.taken = slices.Delete(j.left, i, i+1), append(j.taken, r)
	delete(t.awaited, r.key)
	return r
}

// Close gives up the tasks that are left. A hub that takes one finds it unwanted.
func (j *Job) Close() {
	j.tasks.mu.Lock()
	defer j.tasks.mu.Unlock()
	for _, r := range slices.Concat(j.left, j.taken) {
		delete(j.tasks.awaited, r.key)
		for _, file := range r.attempts {
			file.Close()
		}
	}
}
