package agent

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/viewtally/viewtally/jetstream"
)

const (
	// acceptedFile exists in a data folder once a hub has answered its agent.
	acceptedFile = "accepted"
	// awayGrace keeps a hub's restart out of the log.
	awayGrace = time.Second
	// knockTimeout is the longest that the inputs wait at a first start. On a
	// slower link a refusal still ends the agent, once the forwarder hears it.
	knockTimeout = 3 * time.Second
)

var errNewIdentity = errors.New("the new invite has another name, or is from another hub")

// A link decides what to do about the comings and goings of the hub.
type link struct {
	invite   jetstream.Invite
	name     string
	reinvite func() (jetstream.Invite, string, error)
	logger   *slog.Logger
	marker   string

	accepted  bool
	connected atomic.Bool
	awaySince time.Time
	said      news
}

// news is what the log last said about the hub.
type news uint8

const (
	nothing news = iota
	present
	away
	refusing
)

func newLink(config Config) *link {
	l := &link{
		invite: config.Invite, name: config.Name, reinvite: config.Reinvite, logger: config.Logger,
		marker: filepath.Join(config.Data, acceptedFile),
	}
	_, err := os.Stat(l.marker)
	l.accepted = err == nil
	return l
}

// knock finds a wrong invite out before any log is read under its key.
func (l *link) knock() error {
	if l.accepted {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), knockTimeout)
	defer cancel()
	conn, err := l.invite.ConnectContext(ctx)
	if err == nil {
		conn.Close()
	} else if errors.Is(err, jetstream.ErrRefused) {
		return err
	}
	return nil
}

// nextInvite returns the invite to connect with, or errNewIdentity if the spool does not suit it.
func (l *link) nextInvite() (jetstream.Invite, error) {
	if l.reinvite == nil || l.awaySince.IsZero() {
		return l.invite, nil
	}
	if invite, name, err := l.reinvite(); err == nil { // a file that is being replaced may be unreadable for now
		same := name == l.name && bytes.Equal(invite.ViewerKey, l.invite.ViewerKey)
		if l.invite, l.name = invite, name; !same {
			return invite, errNewIdentity
		}
	}
	return l.invite, nil
}

// contact logs each change once.
func (l *link) contact(err error) error {
	if l.connected.Store(err == nil); err == nil {
		l.arrive()
		return nil
	}
	if l.awaySince.IsZero() {
		l.awaySince = time.Now()
	}
	switch refused := errors.Is(err, jetstream.ErrRefused); {
	case refused && !l.accepted:
		return err
	case refused && l.said != refusing:
		l.said = refusing
		l.logger.Warn("events wait in the spool until the invite's file is replaced: " + err.Error())
	case !refused && (l.said == nothing || l.said == present && time.Since(l.awaySince) >= awayGrace):
		l.said = away
		l.logger.Warn("events wait in the spool until the hub is there: " + err.Error())
	}
	return nil
}

func (l *link) arrive() {
	if l.awaySince = (time.Time{}); l.said != present {
		l.said = present
		l.logger.Info("connected to the hub", "url", l.invite.URL, "agent", l.name)
	}
	if !l.accepted {
		l.accepted = true
		_ = os.WriteFile(l.marker, nil, 0o600) // without it, a later run only gives up sooner on a refusal
	}
}
