package telemetry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/viewtally/viewtally/internal/event"
)

// Times are Unix milliseconds.
const (
	untimed = -1
	// earliest is the start of 2000. A device that says less has not had its clock set.
	earliest = 946_684_800_000
	// A reading from the far future would be its series' last until then.
	mostAhead = int64(30 * 24 * time.Hour / time.Millisecond)
	mostLead  = int64(time.Hour / time.Millisecond)
)

func checkTime(at float64, now int64) error {
	switch {
	case at < earliest:
		return errors.New("is before 2000; set the device's clock, or send no time")
	case at > event.MaxTime, now > earliest && at > float64(now+mostAhead):
		return errors.New("is over 30 days ahead of the agent's clock; set the one that is wrong, or send no time")
	}
	return nil
}

// A clock gives times to readings that have none. Two of one series in the same
// millisecond would count once, so the second takes the next.
type clock struct {
	mu      sync.Mutex
	latest  map[[2]string]int64
	sweepAt int // the size at which to forget the series that have not run ahead

	// A restart must not hand out again the times that a burst ran ahead to. To
	// keep that state small, series share it by a hash of their names.
	reached, resumed [256]int64
}

// Mark returns what Resume needs, which is nil unless some series is ahead of the clock.
func (r *Reader) Mark() (mark []byte) {
	r.clock.mu.Lock()
	defer r.clock.mu.Unlock()
	now := r.now().UnixMilli()
	for share, at := range &r.clock.reached {
		if at >= now {
			mark = binary.BigEndian.AppendUint64(mark, uint64(at)<<8|uint64(share))
		}
	}
	return mark
}

// Resume makes a new Reader go on from another's Mark.
func (r *Reader) Resume(mark []byte) {
	for ; len(mark) >= 8; mark = mark[8:] {
		entry := binary.BigEndian.Uint64(mark)
		r.clock.resumed[uint8(entry)] = int64(entry >> 8)
	}
	r.clock.reached = r.clock.resumed
}

func (c *clock) next(device, metric []byte, now int64) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil {
		c.latest = map[[2]string]int64{}
	}
	if len(c.latest) >= c.sweepAt {
		// Another body may be in hand that read the clock a moment earlier.
		maps.DeleteFunc(c.latest, func(_ [2]string, at int64) bool { return at < now-250 })
		c.sweepAt = 2*len(c.latest) + 1024
	}
	series := [2]string{string(device), string(metric)}
	share := uint8(xxh3.HashSeed(metric, xxh3.Hash(device)))
	at := max(now, c.latest[series]+1, c.resumed[share]+1)
	switch {
	case at > now+mostLead+1000: // the clock has been set back
		at = now
	case at > now+mostLead:
		return 0, fmt.Errorf("%q of %q has had over 1,000 readings a second without a time for too long; send their times", metric, device)
	}
	c.latest[series], c.reached[share] = at, max(at, c.reached[share])
	return at, nil
}
