// Package agent collects the events of one server and delivers them to a hub.
//
// Every input commits to the spool before it moves on or acknowledges, and the
// spool lets go only of what the hub holds. So an agent may be killed at any
// moment, with the hub up or away, and no event is lost or counted twice.
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/viewtally/viewtally/agent/edge"
	"github.com/viewtally/viewtally/agent/mqttin"
	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/spool"
	"github.com/viewtally/viewtally/internal/datadir"
	"github.com/viewtally/viewtally/internal/wait"
	"github.com/viewtally/viewtally/jetstream"
)

// What a Config's zero values stand for.
const (
	DefaultFlush    = 200 * time.Millisecond
	DefaultSpoolMax = 1 << 30
)

// Config says what an agent reads, and where it sends it.
type Config struct {
	Invite jetstream.Invite
	Name   string // the invite's own if empty
	Data   string // the folder of its spool
	// Reinvite, if set, is called while the hub is away or refuses the agent,
	// and returns the invite and name to use from then on.
	Reinvite func() (invite jetstream.Invite, name string, err error)

	Logs     []string // paths and globs
	Edge     edge.Options
	Flush    time.Duration
	SpoolMax int64

	HTTP         string // the address of /v1/views, /v1/readings, /healthz and /metrics; none if empty
	HTTPToken    string
	Metrics      string // an address for /healthz and /metrics alone, with no token; none if empty
	Beacon       string // the address of /v1/beacon; none if empty
	AllowOrigins []string
	MQTT         mqttin.Config // none if its URL is empty

	Logger *slog.Logger // silent if nil
}

// Run is an agent's whole life. It returns nil when ctx ends. Its errors are
// those of starting, and the hub's refusal of an agent that it has never accepted.
func Run(ctx context.Context, config Config) error {
	config.Name = cmp.Or(config.Name, config.Invite.Name)
	config.Flush = cmp.Or(config.Flush, DefaultFlush)
	config.SpoolMax = cmp.Or(config.SpoolMax, DefaultSpoolMax)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if err := jetstream.CheckName(config.Name); err != nil {
		return err
	}
	lock, err := datadir.Lock(config.Data)
	if err != nil {
		return err
	}
	defer lock.Close()

	link := newLink(config)
	if err := link.knock(); err != nil {
		return err
	}
	for {
		// Opening the spool again is what sets a damaged file aside, or moves to another hub's.
		err := runParts(ctx, config, link, notice.NewBoard(config.Logger))
		if !errors.Is(err, spool.ErrDamaged) && !errors.Is(err, errNewIdentity) {
			return err
		}
		config.Logger.Warn("starting afresh", "because", err.Error())
		if !wait.For(ctx, 100*time.Millisecond) {
			return nil
		}
	}
}
