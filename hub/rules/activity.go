package rules

import (
	"math"

	"github.com/viewtally/viewtally/internal/event"
)

// Activity sums up requests.
type Activity struct {
	First, Last int64 // Unix milliseconds
	Bytes       int64
	Requests    uint32
	// Largest is the size of the largest response, and Untimed that of the
	// largest whose duration is not in the log. Both stop at 4 GiB.
	Largest, Untimed uint32
	Reports
}

// Reports sum up what a player has said through CMCD.
type Reports struct {
	Playback   Playback
	Stalls     uint32
	Bitrates   uint32
	bitrateSum [2]uint32 // in halves, so that a stored run has no padding
}

// BitrateSum returns the sum of the bitrates, in kbit/s.
func (r *Reports) BitrateSum() int64 { return int64(r.bitrateSum[1])<<32 | int64(r.bitrateSum[0]) }

func (r *Reports) addBitrates(count uint32, sum int64) {
	sum += r.BitrateSum()
	r.Bitrates, r.bitrateSum = r.Bitrates+count, [2]uint32{uint32(sum), uint32(sum >> 32)}
}

// Playback is the most that a player has said of itself through CMCD.
type Playback uint32

// The degrees of Playback.
const (
	Unreported Playback = iota
	Reported
	Confirmed
)

// Near reports whether requests from first to last belong to the same view as a.
func (a *Activity) Near(first, last, gap int64) bool {
	return first-a.Last <= gap && a.First-last <= gap
}

// Join adds other's requests.
func (a *Activity) Join(other *Activity) {
	a.First, a.Last = min(a.First, other.First), max(a.Last, other.Last)
	a.Bytes += other.Bytes
	a.Requests += other.Requests
	a.Largest, a.Untimed = max(a.Largest, other.Largest), max(a.Untimed, other.Untimed)
	a.addBitrates(other.Bitrates, other.BitrateSum())
	a.Stalls += other.Stalls
	a.Playback = max(a.Playback, other.Playback)
}

// TransferTime returns the milliseconds that a response would take at 1 Mbit/s,
// which is how long one of unknown duration is allowed to have lasted.
func TransferTime(bytes uint32) int64 { return int64(bytes) / 125 }

func (a *Activity) noteSize(size uint64, duration event.Duration) {
	capped := uint32(min(size, math.MaxUint32))
	a.Largest = max(a.Largest, capped)
	if !duration.Known() {
		a.Untimed = max(a.Untimed, capped)
	}
}
