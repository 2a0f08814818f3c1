// Package hub wires the layers together and answers for them.
//
// The served generation and the speed layer that continues it are replaced
// together, in one step, while no event is being received. So a question sees
// each event in exactly one of them, and never waits for a recount.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/hub/alert"
	"github.com/viewtally/viewtally/hub/cluster"
	"github.com/viewtally/viewtally/hub/fleet"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/hub/master"
	"github.com/viewtally/viewtally/hub/service"
	"github.com/viewtally/viewtally/hub/settings"
	"github.com/viewtally/viewtally/hub/speed"
	"github.com/viewtally/viewtally/hub/web"
	"github.com/viewtally/viewtally/internal/datadir"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/jetstream"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// The defaults of the hub command.
const (
	DefaultListen     = "127.0.0.1:4222"
	DefaultBatchEvery = time.Minute
)

// stopTimeout bounds the sealing and saving that a clean stop does.
const stopTimeout = 10 * time.Second

// Config says how to run a hub.
type Config struct {
	Data   string
	Listen string // DefaultListen if empty; port 0 picks a free one
	// WebSocket is the address of the embedded server's WebSocket listener; none if empty.
	WebSocket string
	// NATS, if set, are the operator's servers, which take the place of the embedded one.
	NATS *cluster.Servers
	// Advertise is the address in invites, if not the one listened on.
	Advertise string
	// TLSCert and TLSKey are the files of the operator's certificate. Without
	// them, the hub makes its own where it needs one.
	TLSCert, TLSKey string
	// HTTP is the address of the HTTP side; none if empty.
	HTTP string
	// PublicCounts lets anyone ask there for the views of tracked videos.
	PublicCounts bool
	// AlertWebhook is the URL that alerts are posted to; none if empty.
	AlertWebhook string
	// BatchEvery is the time between recounts. If zero, they run only on request.
	BatchEvery time.Duration
	// SplitFrom is the number of events from which hubs share a recount; DefaultSplitFrom if zero.
	SplitFrom int64
	Sizes     speed.Sizes
	Logger    *slog.Logger // none if nil
	// Ready, if set, is called once the hub answers.
	Ready func(admin jetstream.Invite)
}

type hub struct {
	Config
	started time.Time

	server      broker
	streams     *streams.Streams
	settings    *settings.Store
	dataset     *master.Dataset
	generations *generation.Store
	fleet       *fleet.Fleet
	alerts      *alert.Board
	web         net.Listener // nil without an HTTP side
	shared      *sharing     // nil with an embedded server

	// loaded is closed once the dataset can be used.
	loaded chan struct{}
	// turn is held by whoever recounts or replaces the layers.
	turn chan struct{}

	mu       sync.Mutex
	layers   *layers
	recounts recounts

	care          care
	fleetWarnings atomic.Pointer[cachedWarnings]
}

// Run is a hub's whole life. It returns nil once ctx has ended and all that was received is sealed.
func Run(ctx context.Context, config Config) error {
	config.Listen = cmp.Or(config.Listen, DefaultListen)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	lock, err := datadir.Lock(config.Data)
	if err != nil {
		return err
	}
	defer lock.Close()
	if config.NATS != nil {
		return runPatiently(ctx, config)
	}
	return run(ctx, config)
}

func run(ctx context.Context, config Config) (err error) {
	h := &hub{Config: config, started: time.Now(), loaded: make(chan struct{}), turn: make(chan struct{}, 1)}
	if h.HTTP != "" {
		if h.web, err = web.Listen(h.HTTP); err != nil {
			return err
		}
		defer h.web.Close()
	}
	if h.server, err = h.startBroker(); err != nil {
		return err
	}
	defer h.server.Close()
	conn, err := h.server.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	// After an error that it does not know, the library closes a connection for good.
	connected, lose := context.WithCancel(ctx)
	defer lose()
	conn.SetClosedHandler(func(*nats.Conn) { lose() })

	if err = h.open(connected, conn); err == nil {
		defer func() { h.layers.generation.Release() }()
		defer h.dataset.Close()
		if h.shared != nil {
			err = h.serveShared(connected, conn)
		} else {
			err = h.serve(connected, conn)
		}
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	if ctx.Err() == nil && conn.IsClosed() {
		return fmt.Errorf("%w: %w", nats.ErrDisconnected, conn.LastError())
	}
	return err
}

// open finds what is stored, and gets the last generation ready to serve.
func (h *hub) open(ctx context.Context, conn *nats.Conn) (err error) {
	if h.streams, err = h.server.Streams(ctx, conn); err != nil {
		return err
	}
	if h.NATS != nil {
		if err := h.checkFolder(ctx); err != nil {
			return err
		}
	}
	if h.settings, err = settings.Open(ctx, h.streams, h.Data, h.Logger); err != nil {
		return err
	}
	if h.fleet, err = fleet.Open(ctx, h.streams.Bucket); err != nil {
		return err
	}
	h.alerts, err = alert.Open(ctx, alert.Options{
		Bucket: h.streams.Bucket, Webhook: h.AlertWebhook, Logger: h.Logger,
		Publish: func(alert []byte) error { return conn.Publish(jetstream.AlertsSubject, alert) },
	})
	if err != nil {
		return err
	}
	if h.generations, err = generation.OpenStore(filepath.Join(h.Data, "generations")); err != nil {
		return err
	}
	options := master.Options{
		Streams: h.streams, Data: h.Data, Logger: h.Logger,
		Fresh: func(batch *event.Batch) { h.current().speed.Add(batch) },
	}
	if h.NATS != nil {
		options.Leads = h.leads
		if err := h.join(ctx, conn); err != nil {
			return err
		}
	}
	h.dataset = master.New(options)
	g, err := h.lastGeneration()
	if err != nil {
		return err
	}
	h.layers, err = h.newLayers(g)
	return err
}

// serve answers at once, and meanwhile catches up with the streams.
func (h *hub) serve(ctx context.Context, conn *nats.Conn) error {
	admin, err := h.adminInvite(ctx)
	if err != nil {
		return err
	}
	endpoints := h.endpoints()
	answers, err := service.Start(conn, endpoints, h.Logger)
	if err != nil {
		return err
	}
	defer answers.Stop()

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := h.load(running); err != nil {
			return err
		}
		group.Go(func() error { return h.schedule(running) })
		group.Go(func() error { return h.tend(running) })
		return h.dataset.Follow(running)
	})
	group.Go(func() error {
		if err := h.listen(running, admin); err != nil {
			return err
		}
		group.Go(func() error { h.alerts.Deliver(running); return nil })
		if h.web != nil {
			group.Go(func() error { return h.serveHTTP(running, endpoints) })
		}
		return h.watch(running)
	})
	err = group.Wait()

	answers.Stop()
	h.saveAll(ctx)
	return err
}

// saveAll seals and stores what a hub that stops has in hand.
func (h *hub) saveAll(ctx context.Context) {
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if unsaved := errors.Join(h.dataset.Seal(stopping), h.fleet.Save(stopping, true)); unsaved != nil {
		h.Logger.Warn("stopping with work left for the next start", "error", unsaved)
	}
}

// listen lets clients in: as soon as the hub has caught up, or after a moment
// in which it has not, with answers from the last generation.
func (h *hub) listen(ctx context.Context, admin jetstream.Invite) error {
	const moment = 100 * time.Millisecond
	brief, cancel := context.WithTimeout(ctx, moment)
	defer cancel()
	_ = h.catchUp(brief) // running out of time is no failure here
	if err := cmp.Or(ctx.Err(), h.server.Listen()); err != nil {
		return err
	}
	h.Logger.Info("hub is answering", "url", h.server.URL(), "invite", h.adminInvitePath(), "generation", h.current().generation.Number)
	if h.Ready != nil {
		h.Ready(admin)
	}
	return nil
}

// catchUp returns once the layers hold all that the stream holds now.
func (h *hub) catchUp(ctx context.Context) error {
	select {
	case <-h.loaded:
		return h.dataset.CatchUp(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}
