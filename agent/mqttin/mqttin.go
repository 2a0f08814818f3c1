// Package mqttin takes readings from an MQTT broker.
//
// The session is persistent and the subscription is QoS 1, so the broker keeps
// each message until the agent acknowledges it. That happens in order, and only
// once the message is in the spool or has been refused for good. A crash can
// therefore make the broker repeat a message, but cannot lose one.
package mqttin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
	"golang.org/x/sync/semaphore"

	"github.com/viewtally/viewtally/agent/notice"
	"github.com/viewtally/viewtally/agent/telemetry"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/wait"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
	// settled is how long a connection must last to count as good. Two clients with one id cut each other off sooner.
	settled = 2 * longestPause

	linkTopic = "mqtt: link"
)

// A store returns nil only once the events and the mark are on disk, in one commit.
type store interface {
	StoreMarked(n int, fill func(i int, e *event.Event), key string, mark []byte) error
	Mark(key string) []byte
}

// Options say what a Subscriber works with.
type Options struct {
	Config
	Reader *telemetry.Reader
	Store  store
	Board  *notice.Board
	Logger *slog.Logger
}

// A Subscriber holds one session with a broker.
type Subscriber struct {
	Options
	client   *mqtt.ClientOptions
	address  string
	patterns []pattern
	receipts receipts

	Messages, Refused atomic.Int64
	Connected         atomic.Bool
}

// New checks the settings, and connects to nothing.
func New(options Options) (s *Subscriber, err error) {
	s = &Subscriber{Options: options, receipts: options.Store.Mark(markKey)}
	if s.client, s.address, err = options.clientOptions(); err != nil {
		return nil, err
	}
	if len(s.Topics) == 0 {
		s.Topics = []string{DefaultTopic}
	}
	if s.patterns, err = parsePatterns(s.Topics); err != nil {
		return nil, err
	}
	return s, nil
}

// Run takes readings until ctx ends. It outlasts any outage of the broker or the spool.
func (s *Subscriber) Run(ctx context.Context) {
	var err error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		started := time.Now()
		err = s.session(ctx, errors.Is(err, errCutOff))
		if s.Connected.Swap(false) && time.Since(started) > settled {
			pause = firstPause / 2
		}
		if ctx.Err() != nil {
			return
		}
		s.Board.Raise(linkTopic, fmt.Sprintf("no readings come from the MQTT broker at %s (%v); %s", s.address, err, s.remedy(err)))
		if !wait.For(ctx, pause) {
			return
		}
	}
}

var (
	errCutOff    = errors.New("the connection was lost")
	errForbidden = errors.New("it refuses the subscription")
)

func (s *Subscriber) remedy(err error) string {
	switch {
	case errors.Is(err, packets.ErrorRefusedNotAuthorised), errors.Is(err, packets.ErrorRefusedBadUsernameOrPassword):
		return "check the user and password in --mqtt"
	case errors.Is(err, errForbidden):
		return "check --mqtt-topic and the broker's access rules"
	case errors.Is(err, errCutOff):
		return fmt.Sprintf("if this goes on, see that no other client has the --mqtt-client-id %q", s.ClientID)
	}
	return "check that it is running and, for TLS, that --mqtt-ca has its authority"
}

// session is the life of one connection. One on probation must last before the warning is cleared.
func (s *Subscriber) session(ctx context.Context, probation bool) error {
	ctx, end := context.WithCancelCause(ctx)
	inbox, options := make(chan mqtt.Message, mostMessages), *s.client
	options.SetConnectionLostHandler(func(_ mqtt.Client, err error) { end(fmt.Errorf("%w: %w", errCutOff, err)) })
	room := semaphore.NewWeighted(mostWaiting)
	options.SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) {
		if room.Acquire(ctx, sizeOf(m)) != nil {
			return
		}
		select {
		case inbox <- lodger{m, room}:
		case <-ctx.Done():
		}
	})
	client := mqtt.NewClient(&options)
	defer client.Disconnect(250) // milliseconds
	defer end(nil)

	connecting := client.Connect()
	if err := await(ctx, connecting); err != nil {
		return err
	}
	if !connecting.(*mqtt.ConnectToken).SessionPresent() {
		s.receipts = nil // the broker will number its messages afresh
	}
	// The broker's backlog comes before its answer to the subscription.
	subscribed := make(chan struct{})
	go func() {
		defer close(subscribed)
		if err := s.subscribe(ctx, client); err != nil {
			end(err)
			return
		}
		s.Connected.Store(true)
		if !probation || wait.For(ctx, settled) {
			s.Board.Clear(linkTopic)
			s.Logger.Info("subscribed", "broker", s.address, "topics", s.Topics)
		}
	}()
	s.take(ctx, inbox)
	<-subscribed
	return context.Cause(ctx)
}

func (s *Subscriber) subscribe(ctx context.Context, client mqtt.Client) error {
	const atLeastOnce, refused = 1, 0x80
	for _, p := range s.patterns {
		subscribing := client.Subscribe(p.filter, atLeastOnce, nil)
		if err := await(ctx, subscribing); err != nil {
			return err
		}
		for _, granted := range subscribing.(*mqtt.SubscribeToken).Result() {
			if granted == refused {
				return fmt.Errorf("%w to %s", errForbidden, p.filter)
			}
			if granted < atLeastOnce {
				s.Board.Raise("mqtt: qos", "the MQTT broker grants only QoS 0, so readings are lost while the agent is away; allow QoS 1 there")
			}
		}
	}
	return nil
}

func await(ctx context.Context, token mqtt.Token) error {
	select {
	case <-token.Done():
		return cmp.Or(context.Cause(ctx), token.Error())
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
