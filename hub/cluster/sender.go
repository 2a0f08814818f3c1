package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"

	"github.com/viewtally/viewtally/hub/api"
)

const (
	pieceBytes = 256 << 10
	// piecesInFlight lets counting go on while its results travel.
	piecesInFlight = 16
)

// A piece heads each message of a result. One with no data says that work goes on.
type piece struct {
	Key     string `json:"key"`
	Attempt string `json:"attempt"`
	Offset  int64  `json:"offset,omitempty"`
	Last    bool   `json:"last,omitempty"` // comes once all others have been taken
}

// A sender writes one attempt's result to the hub that merges.
type sender struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	team    *Team
	to      string
	piece   piece
	written int64
	buffers chan []byte // those not in flight
	sending sync.WaitGroup
}

func newSender(ctx context.Context, team *Team, o order) *sender {
	s := &sender{team: team, to: o.Merger, piece: piece{Key: o.Key, Attempt: rand.Text()}, buffers: make(chan []byte, piecesInFlight)}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	for range piecesInFlight {
		s.buffers <- nil
	}
	return s
}

// greet says that work goes on, and fails if it is no longer wanted.
func (s *sender) greet() error { return s.send(s.piece.head(nil)) }

func (s *sender) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, pieceBytes) {
		next := s.piece
		next.Offset, s.written = s.written, s.written+int64(len(chunk))
		message := append(next.head((<-s.buffers)[:0]), chunk...)
		s.sending.Go(func() {
			if err := s.send(message); err != nil {
				s.fail(err)
			}
			s.buffers <- message
		})
	}
	return len(data), context.Cause(s.ctx)
}

// end waits for what is in flight, and says that the result is whole, unless it or the count failed.
func (s *sender) end(counting error) error {
	s.sending.Wait()
	if err := cmp.Or(counting, context.Cause(s.ctx)); err != nil {
		return err
	}
	last := s.piece
	last.Last = true
	return s.send(last.head(nil))
}

func (p piece) head(dst []byte) []byte {
	head, _ := json.Marshal(p) // strings and numbers always encode
	return append(append(dst, head...), '\n')
}

func (s *sender) send(message []byte) error {
	ctx, cancel := context.WithTimeout(s.ctx, 2*taskSilence)
	defer cancel()
	reply, err := s.team.conn.RequestWithContext(ctx, Subject(s.to, ResultSubject), message)
	if err == nil {
		_, err = api.ReplyOf(reply)
	}
	return err
}
