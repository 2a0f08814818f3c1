// Package alert announces each condition once when it is raised and once when it is cleared.
//
// What has been announced is kept in JetStream, so a restart repeats nothing
// and still clears what an earlier run raised. Only a crash between an
// announcement and its record, or a store too full for the record, can repeat one.
package alert

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/jetstream/streams"
)

// keyPrefix has a dot, which sets these keys apart from agents' names in the same bucket.
const keyPrefix = "alert."

var format = envelope.Format{Name: "alert", Magic: "VTl", Version: 1}

// Options say where a Board keeps and sends its alerts.
type Options struct {
	Bucket  *streams.Bucket
	Publish func(alert []byte) error
	Webhook string // a URL, or none
	Logger  *slog.Logger
}

// A Board holds the alerts that are raised, or that the webhook has yet to hear
// the end of. It is safe for concurrent use.
type Board struct {
	Options
	news chan struct{} // wakes the webhook's sender

	saving sync.Mutex // keeps writes to the bucket in order
	mu     sync.Mutex
	posts  []*post // oldest first
}

// A post is one alert's life.
type post struct {
	Alert api.Alert `json:"alert"`
	// Unsent is what the webhook is still owed, in order.
	Unsent []notice `json:"unsent,omitempty"`

	key     string
	unsaved bool
}

// Open reads the alerts of earlier runs.
func Open(ctx context.Context, options Options) (*Board, error) {
	b := &Board{Options: options, news: make(chan struct{}, 1)}
	return b, b.Reload(ctx)
}

// Reload reads the alerts again, to take over from another hub. No Update or Deliver may be running.
func (b *Board) Reload(ctx context.Context) error {
	entries, err := b.Bucket.All(ctx, keyPrefix+"*")
	if err != nil {
		return fmt.Errorf("read alerts: %w", err)
	}
	var posts []*post
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		payload, err := format.Open(entries[key])
		if errors.Is(err, envelope.ErrNewer) {
			return fmt.Errorf("%s: %w", key, err)
		}
		// A damaged alert is raised again if it still holds.
		if p := (&post{key: key}); err == nil && json.Unmarshal(payload, p) == nil {
			if posts = append(posts, p); b.Webhook == "" {
				p.Unsent, p.unsaved = nil, true
			}
		}
	}
	slices.SortStableFunc(posts, func(p, q *post) int { return p.Alert.Since.Compare(q.Alert.Since) })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.posts = posts
	return nil
}

// Raised returns the alerts that have not been cleared, oldest first.
func (b *Board) Raised() Set {
	b.mu.Lock()
	defer b.mu.Unlock()
	raised := Set{}
	for _, p := range b.posts {
		if !p.Alert.Cleared {
			raised = append(raised, p.Alert)
		}
	}
	return raised
}

type topic struct{ kind, subject string }

func topicOf(a api.Alert) topic { return topic{a.Kind, a.Subject} }

// Update raises each of the conditions that hold now, unless it is raised
// already, and clears all other alerts.
func (b *Board) Update(ctx context.Context, holding Set, now time.Time) {
	fresh := map[topic]api.Alert{}
	for _, a := range slices.Backward(holding) {
		fresh[topicOf(a)] = a
	}
	b.mu.Lock()
	for _, p := range b.posts {
		if p.Alert.Cleared {
			continue
		}
		if a, holds := fresh[topicOf(p.Alert)]; holds {
			p.Alert.Message = a.Message
			delete(fresh, topicOf(a))
		} else {
			p.Alert.Cleared = true
			b.announce(p, now)
		}
	}
	freeKey := b.freeKeys()
	for _, a := range holding {
		if _, isNew := fresh[topicOf(a)]; isNew {
			delete(fresh, topicOf(a))
			a.Since = cmp.Or(a.Since, now).UTC()
			p := &post{Alert: a, key: freeKey()}
			b.posts = append(b.posts, p)
			b.announce(p, now)
		}
	}
	b.mu.Unlock()
	b.save(ctx)
}

// freeKeys returns a source of the lowest keys that no post has. Keys are used
// again, because the bucket keeps a marker for ever for each one that is deleted.
func (b *Board) freeKeys() func() string {
	taken, number := map[string]bool{}, 0
	for _, p := range b.posts {
		taken[p.key] = true
	}
	return func() string {
		for {
			number++
			if key := keyPrefix + strconv.Itoa(number); !taken[key] {
				return key
			}
		}
	}
}

func (b *Board) announce(p *post, now time.Time) {
	a, level, verb := p.Alert, slog.LevelWarn, "alert raised"
	if a.Cleared {
		level, verb = slog.LevelInfo, "alert cleared"
	}
	b.Logger.Log(context.Background(), level, verb, "kind", a.Kind, "subject", a.Subject, "message", a.Message)
	data, _ := json.Marshal(a) // strings and a recent time always encode
	if err := b.Publish(data); err != nil {
		b.Logger.Warn("cannot publish an alert", "error", err)
	}
	if p.unsaved = true; b.Webhook != "" {
		p.Unsent = append(p.Unsent, noticeOf(a, now))
		select {
		case b.news <- struct{}{}:
		default:
		}
	}
}

// save stores what has changed. What fails, as on a full disk, is tried again at the next call.
func (b *Board) save(ctx context.Context) {
	// A stop must not come between an announcement and its record.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	b.saving.Lock()
	defer b.saving.Unlock()
	for {
		p, data := b.takeUnsaved()
		var err error
		switch {
		case p == nil:
			return
		case data == nil:
			err = b.Bucket.Delete(ctx, p.key)
		default:
			err = b.Bucket.Put(ctx, p.key, data)
		}
		b.mu.Lock()
		if p.unsaved = p.unsaved || err != nil; err == nil && data == nil {
			b.posts = slices.DeleteFunc(b.posts, func(q *post) bool { return q == p })
		}
		b.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// takeUnsaved returns a post to store, and its stored form, which is nil once its life is over.
func (b *Board) takeUnsaved() (p *post, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.posts, func(p *post) bool { return p.unsaved })
	if i < 0 {
		return nil, nil
	}
	p = b.posts[i]
	if p.unsaved = false; p.Alert.Cleared && len(p.Unsent) == 0 {
		return p, nil
	}
	payload, _ := json.Marshal(p) // as in announce
	return p, format.Wrap(payload)
}
