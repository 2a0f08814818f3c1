package logfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/logformat"
	"github.com/viewtally/viewtally/internal/event"
)

// ScanOptions say what Scan reads, and how.
type ScanOptions struct {
	Edge    *edge.Edge
	Path    string
	As      string // the path that gives the identity, if not Path
	Salt    string
	Workers int // one a core if zero

	// Progress, if set, is told how many more of the stored bytes have been
	// read. Its calls never overlap.
	Progress func(bytes int64)
	// InOrder, if set, gets each batch before it is delivered, one at a time and
	// in the order of the log's lines. It may change the batch.
	InOrder func(worker int, b *event.Batch)
}

// Scan reads one whole log in parallel, and hands its events to deliver in no
// set order. Each worker, numbered from zero, makes one call at a time, and
// reuses the batch after it. A log with unreadable lines and no request is an error.
func Scan(ctx context.Context, options ScanOptions, deliver func(worker int, b *event.Batch) error) (edge.Tally, error) {
	file, err := Open(options.Path)
	if err != nil {
		return edge.Tally{}, err
	}
	defer file.Close()
	d := &dealer{
		options:  options,
		file:     file,
		splitter: splitter{r: file},
		identity: NewIdentity(options.Edge, cmp.Or(options.As, options.Path), options.Salt),
		headers:  options.Edge.NewReader(),
	}
	if options.InOrder != nil {
		d.splitter.r = fillingReader{file}
	}
	if options.Workers <= 0 {
		options.Workers = runtime.GOMAXPROCS(0)
	}
	tallies := make([]edge.Tally, options.Workers)
	group, ctx := errgroup.WithContext(ctx)
	for n := range tallies {
		group.Go(func() error {
			w := workers.Get().(*worker)
			defer workers.Put(w)
			reader := options.Edge.NewReader()
			err := w.run(ctx, d, reader, receiver{n, options.InOrder, deliver})
			tallies[n] = reader.Tally()
			return err
		})
	}
	err = group.Wait()
	var tally edge.Tally
	for _, t := range tallies {
		tally.Add(t)
	}
	return tally, cmp.Or(err, d.failure, tally.Err(options.Path))
}

// A chunk is some lines, with all that is needed to read them on their own.
type chunk struct {
	lines  []byte
	before uint64 // the number of lines before them
	state  []byte
	source event.Source
	log    uint32
	turn   *turn // nil unless the order matters

	// A log's last line, if it has no newline, comes alone with the one before it.
	unfinished bool
	previous   []byte
}

// A dealer hands out the chunks of a log in order.
type dealer struct {
	options ScanOptions
	file    *File

	mutex    sync.Mutex
	splitter splitter
	identity *Identity // nil once the source is known
	source   event.Source
	log      uint32
	turn     *turn        // of the last chunk
	headers  *edge.Reader // reads only the lines that change a reader's state
	lines    uint64
	previous []byte
	reported int64
	done     bool
	failure  error // of reading; the lines before it are still delivered
}

// next reads a chunk into buffer. It returns false when there is none left.
func (d *dealer) next(buffer []byte) (chunk, bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.done {
		return chunk{}, false
	}
	block, _, err := d.splitter.next(buffer)
	d.reportProgress()
	c := chunk{lines: block, before: d.lines, state: d.headers.State()}
	if err != nil {
		d.done = true
		if !errors.Is(err, io.EOF) {
			d.failure = d.describe(err)
		}
		if d.failure != nil || len(d.splitter.partial) == 0 {
			return chunk{}, false
		}
		c.lines, c.unfinished, c.previous = slices.Concat(d.splitter.partial, []byte("\n")), true, d.previous
	}
	d.identify(c.lines)
	c.source, c.log = d.source, d.log
	if d.options.InOrder != nil {
		c.turn = d.turn.next()
		d.turn = c.turn
	}
	d.pass(block)
	return c, true
}

func (d *dealer) describe(err error) error {
	if d.file.Plain {
		return err
	}
	return fmt.Errorf("%s is damaged or still being written: after line %d: %w", d.options.Path, d.lines, err)
}

func (d *dealer) reportProgress() {
	if consumed := d.file.Consumed(); d.options.Progress != nil && consumed > d.reported {
		d.options.Progress(consumed - d.reported)
		d.reported = consumed
	}
}

func (d *dealer) identify(block []byte) {
	for d.identity != nil && len(block) > 0 {
		var line []byte
		line, block = cutLine(block)
		if source, known := d.identity.Add(line); known {
			d.source, d.log, d.identity = source, d.identity.Log(source), nil
		}
	}
}

// pass notes what the chunks after this block need to know of it.
func (d *dealer) pass(block []byte) {
	if len(block) == 0 {
		return
	}
	d.lines += uint64(bytes.Count(block, []byte("\n")))
	last := block[:len(block)-1]
	d.previous = append(d.previous[:0], last[bytes.LastIndexByte(last, '\n')+1:]...)
	for {
		mark := bytes.Index(block, []byte(logformat.HeaderMark))
		if mark < 0 {
			return
		}
		var line []byte
		line, block = cutLine(block[bytes.LastIndexByte(block[:mark], '\n')+1:])
		d.headers.Line(line, new(event.Event))
	}
}
