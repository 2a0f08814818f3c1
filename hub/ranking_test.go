package hub

import (
	"context"
	"errors"
	"testing"
)

func TestALongRankingWaitsForACore(t *testing.T) {
	q := &questions{cores: make(chan struct{})} // none is ever free
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, request := range []string{`{"limit":0}`, `{"limit":1001}`} {
		if _, err := q.top(ctx, "", []byte(request)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", request, err)
		}
	}
}
