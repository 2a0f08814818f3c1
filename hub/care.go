package hub

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// care is what the hub remembers between its chores.
type care struct {
	// checked holds, for each agent, the time.Time at which it last found nothing missing.
	checked sync.Map
	// unmended is the first damage that the last verification left, if any.
	unmended atomic.Pointer[api.Damage]
	// wasFull says that the streams stalled for want of room. Only resumeWriting uses it.
	wasFull bool
	// verifying is held by whoever verifies.
	verifying sync.Mutex
}

// A chore is work that keeps the stored data in order.
type chore struct {
	name         string
	first, every time.Duration
	do           func(context.Context) error
}

// tend does each chore whenever it is due, until ctx ends.
func (h *hub) tend(ctx context.Context) error {
	const moment = 250 * time.Millisecond
	var group errgroup.Group
	for _, c := range append(h.sharedChores(), []chore{
		{"resume writing", 0, 2 * moment, h.resumeWriting},
		{"review the gaps", 0, moment, h.reviewGaps},
		{"sync the journal", time.Second, time.Second, func(context.Context) error { h.dataset.SyncJournal(); return nil }},
		{"store the agents' states", fleet.SilentAfter, fleet.SilentAfter, h.saveFleet},
		{"restore missing copies", time.Minute, time.Minute, h.mend},
		{"verify and trim", 10 * time.Minute, 24 * time.Hour, h.scrub},
	}...) {
		group.Go(func() error {
			for pause, failing := c.first, false; wait.For(ctx, pause); pause = c.every {
				err := c.do(ctx)
				if err != nil && !failing && ctx.Err() == nil {
					h.Logger.Warn("cannot "+c.name, "error", err)
				}
				failing = err != nil
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (h *hub) saveFleet(ctx context.Context) error {
	if !h.leads() {
		return nil
	}
	return h.fleet.Save(ctx, false)
}

func (h *hub) mend(ctx context.Context) error {
	return errors.Join(h.streams.Recreate(ctx), h.settings.Archive().Mend(ctx, h.settings.Current().Sequence), h.dataset.Mend(ctx))
}

// careEndpoints are those that look after the stored data.
func (h *hub) careEndpoints() []service.Endpoint {
	return []service.Endpoint{
		{Subject: api.SealSubject, Handle: service.JSON(h.seal)},
		{Subject: api.ReadSubject, Handle: h.read},
		{Subject: api.VerifySubject, Handle: service.JSON(h.verify)},
	}
}

// seal moves all that was received into segments, so that read can hand it out.
func (h *hub) seal(ctx context.Context, _ api.Empty) (api.Holdings, error) {
	if err := h.catchUp(ctx); err != nil {
		return api.Holdings{}, err
	}
	// The settings come first, so that no retraction among them names a later segment.
	settings := h.settings.Current().Sequence
	if err := h.dataset.Seal(ctx); err != nil {
		return api.Holdings{}, err
	}
	stats := h.dataset.Stats()
	return api.Holdings{Segments: stats.Segments, Lost: stats.Lost, Events: stats.SealedEvents, Settings: settings, Gaps: describeGaps(stats)}, nil
}

func (h *hub) read(ctx context.Context, _ string, body []byte) (data []byte, err error) {
	request, err := service.Decode[api.ReadRequest](body)
	if err != nil {
		return nil, err
	}
	among := func(number, count uint64) bool { return number > 0 && number <= count }
	switch segments := h.dataset.Stats().Segments; {
	case among(request.Segment, segments):
		data, err = h.dataset.Read(ctx, request.Segment, new(bytes.Buffer))
	case among(request.Inventory, segments):
		_, ledger := h.dataset.Archives()
		data, err = ledger.Read(ctx, request.Inventory, new(bytes.Buffer))
	case among(request.Setting, h.settings.Current().Sequence):
		data, err = h.settings.Archive().Read(ctx, request.Setting, new(bytes.Buffer))
	case request.Invite:
		data, err = os.ReadFile(h.adminInvitePath())
	case request.Gaps:
		data, err = os.ReadFile(filepath.Join(h.Data, master.GapFile))
	default:
		return nil, api.Errorf(http.StatusNotFound, "no such record; %s says how many there are", api.SealSubject)
	}
	if errors.Is(err, streams.ErrNoCopy) || errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(http.StatusNotFound, `%v; see "viewtally verify"`, err)
	}
	return data, err
}
