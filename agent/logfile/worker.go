package logfile

import (
	"context"
	"io"
	"sync"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/internal/event"
)

// orderedChunkSize is the size of a chunk whose events may not share a batch with another's.
const orderedChunkSize = 8 * chunkSize

// A worker holds the memory that is worth keeping from one log to the next.
type worker struct {
	buffer  []byte
	builder event.Builder
	batch   event.Batch
}

var workers = sync.Pool{New: func() any { return new(worker) }}

// A receiver is where one worker's batches go.
type receiver struct {
	worker  int
	inOrder func(worker int, b *event.Batch)
	deliver func(worker int, b *event.Batch) error
}

func (w *worker) run(ctx context.Context, d *dealer, reader *edge.Reader, to receiver) error {
	size := chunkSize
	if to.inOrder != nil {
		size = orderedChunkSize
	}
	if len(w.buffer) < size {
		w.buffer = make([]byte, size)
	}
	w.builder.Reset()
	for ctx.Err() == nil {
		c, more := d.next(w.buffer[:size])
		if !more {
			return w.flush(to, nil, true)
		}
		if err := w.read(c, reader, to); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *worker) read(c chunk, reader *edge.Reader, to receiver) error {
	defer c.turn.end() // after a failure too, since other workers may be waiting
	reader.Restore(c.state)
	e := event.Event{Source: c.source, Log: c.log, Position: c.before}
	for block := c.lines; len(block) > 0; {
		var line []byte
		line, block = cutLine(block)
		e.Position++
		var outcome edge.Outcome
		if c.unfinished {
			reader.Recall(c.previous)
			outcome = reader.LastLine(line, &e)
		} else {
			outcome = reader.Line(line, &e)
		}
		if outcome != edge.Kept {
			continue
		}
		w.builder.Add(&e)
		if w.builder.Full() {
			if err := w.flush(to, c.turn, false); err != nil {
				return err
			}
		}
	}
	if c.turn == nil {
		return nil
	}
	return w.flush(to, c.turn, true)
}

// flush hands over the events gathered, which may be the last of a turn.
func (w *worker) flush(to receiver, t *turn, last bool) error {
	if w.builder.Len() == 0 {
		return nil
	}
	w.builder.Build(&w.batch)
	w.builder.Reset()
	if t != nil {
		t.wait()
		to.inOrder(to.worker, &w.batch)
	}
	if last {
		t.end()
	}
	return to.deliver(to.worker, &w.batch)
}

// A turn is a chunk's place in the order of a log. It lasts from the end of the
// turn before until its own. Only one goroutine may wait for it or end it.
type turn struct {
	previous, done chan struct{}
	ended          bool
}

// next returns the turn after t, or the first if t is nil.
func (t *turn) next() *turn {
	next := &turn{done: make(chan struct{})}
	if t != nil {
		next.previous = t.done
	}
	return next
}

func (t *turn) wait() {
	if t.previous != nil {
		<-t.previous
	}
}

// end does nothing to a turn that is nil or has ended.
func (t *turn) end() {
	if t != nil && !t.ended {
		t.wait()
		close(t.done)
		t.ended = true
	}
}

// A fillingReader reads until the buffer is full, where a pipe or a decompressor would stop short.
type fillingReader struct{ io.Reader }

func (r fillingReader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var read int
		read, err = r.Reader.Read(p[n:])
		n += read
	}
	return n, err
}
