package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/agent/forward"
	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	// importSpoolMax is how far an import may run ahead of the hub's sealing.
	importSpoolMax = 128 << 20
	// How long an import waits for a hub that has never answered, and for one that has.
	firstPatience = 2 * time.Second
	laterPatience = 2 * time.Minute
)

// ImportConfig says where an import goes.
type ImportConfig struct {
	Invite jetstream.Invite
	Name   string       // the agent that the events go under
	Logger *slog.Logger // silent if nil
}

// A Sender takes one batch, and does not keep it. The batches of a source must
// not interleave: the hub is asked only how many events it has between two
// positions, so one batch could stand in for another that was lost.
type Sender func(*event.Batch) error

// Import delivers the batches that read sends, and returns nil only once the
// hub has them all. If read fails, what it sent before is still delivered.
func Import(ctx context.Context, config ImportConfig, read func(context.Context, Sender) error) error {
	conn, err := config.Invite.ConnectContext(ctx)
	if err != nil {
		return err
	}
	conn.Close()

	dir, err := os.MkdirTemp("", "viewtally-import-")
	if err != nil {
		return fmt.Errorf("an import needs a temporary folder: %w; name one in TMPDIR", err)
	}
	defer os.RemoveAll(dir)
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	board := notice.NewBoard(logger)
	queue, err := spool.Open(spool.Options{Dir: dir, Max: importSpoolMax, Transient: true, Board: board})
	if err != nil {
		return err
	}
	defer queue.Close()

	finished := make(chan struct{})
	forwarder := &forward.Forwarder{
		Spool: queue, Name: config.Name, Board: board, Finished: finished,
		Invite:  func() (jetstream.Invite, error) { return config.Invite, nil },
		Contact: (&patience{logger: logger}).contact,
	}
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error { return forwarder.Run(reading) })
	var readErr error
	go func() { // not waited for after a failure, since standard input may never end
		defer close(finished)
		readErr = read(reading, func(b *event.Batch) error {
			return queue.CommitPatiently(reading, []spool.Batch{{Data: b.Encode(nil), Extents: b.Extents()}}, nil, func() {})
		})
	}()
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return fmt.Errorf("the import is not complete: %w", err)
	}
	return readErr
}

// patience decides when an import gives up on the hub.
type patience struct {
	logger     *slog.Logger
	answered   bool
	awaySince  time.Time
	complained bool
}

func (p *patience) contact(err error) error {
	if err == nil {
		*p = patience{logger: p.logger, answered: true}
		return nil
	}
	if p.awaySince.IsZero() {
		p.awaySince = time.Now()
	}
	away := time.Since(p.awaySince)
	switch {
	case errors.Is(err, jetstream.ErrRefused), away > laterPatience, away > firstPatience && !p.answered:
		return err
	case p.answered && !p.complained && away > awayGrace:
		p.complained = true
		p.logger.Warn("the hub has gone away; waiting up to two minutes for it")
	}
	return nil
}
