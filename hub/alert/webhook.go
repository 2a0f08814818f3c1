package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/wait"
)

const (
	firstRetry, lastRetry = 250 * time.Millisecond, time.Minute
	// giveUpAfter bounds what a dead webhook can pile up.
	giveUpAfter = 24 * time.Hour
)

// A notice is the body of a call to the webhook.
type notice struct {
	api.Alert
	Time time.Time `json:"time"`
	// Text is what Slack, Mattermost and their like show.
	Text string `json:"text"`
}

// chatText keeps a video's id, which anyone can choose, from mentioning a channel.
var chatText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

func noticeOf(a api.Alert, now time.Time) notice {
	prefix := "viewtally: "
	if a.Cleared {
		prefix = "viewtally, no longer so: "
	}
	return notice{a, now.UTC(), prefix + chatText.Replace(a.Message)}
}

// CheckWebhook returns an error unless address is empty or a web URL. No error
// in this package quotes the address, since it is often a secret.
func CheckWebhook(address string) error {
	if parsed, err := url.Parse(address); address != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("--alert-webhook is not a URL; give one that starts with https:// or http://")
	}
	return nil
}

// Deliver calls the webhook with each notice, oldest first, until ctx ends. It outlasts the webhook's outages.
func (b *Board) Deliver(ctx context.Context) {
	for retry := firstRetry; ctx.Err() == nil; {
		p, next := b.oldestUnsent()
		if p == nil {
			select {
			case <-b.news:
			case <-ctx.Done():
			}
			continue
		}
		again, err := b.call(ctx, next)
		if again = again && time.Since(next.Time) < giveUpAfter; err != nil && (retry == firstRetry || !again) {
			b.Logger.Warn("the alert webhook failed; check --alert-webhook", "error", err, "will_retry", again)
		}
		if again {
			wait.For(ctx, retry)
			retry = min(2*retry, lastRetry)
			continue
		}
		b.mu.Lock()
		p.Unsent, p.unsaved, retry = p.Unsent[1:], true, firstRetry
		b.mu.Unlock()
		b.save(ctx)
	}
}

func (b *Board) oldestUnsent() (oldest *post, next notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.posts {
		if len(p.Unsent) > 0 && (oldest == nil || p.Unsent[0].Time.Before(next.Time)) {
			oldest, next = p, p.Unsent[0]
		}
	}
	return oldest, next
}

// A redirect would turn the POST into a GET, and lose the alert without a word.
var client = &http.Client{Timeout: 5 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// call also says whether a failure is worth another try. It finishes even if
// the hub is stopping, or the next run would not know that it had been made.
func (b *Board) call(ctx context.Context, n notice) (again bool, err error) {
	body, _ := json.Marshal(n) // as in announce
	request, err := http.NewRequestWithContext(context.WithoutCancel(ctx), http.MethodPost, b.Webhook, bytes.NewReader(body))
	if err != nil {
		return false, CheckWebhook(b.Webhook)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return true, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; code >= http.StatusMultipleChoices {
		return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout, fmt.Errorf("it answered %s", response.Status)
	}
	return false, nil
}
