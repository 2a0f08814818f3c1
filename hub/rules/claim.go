package rules

import (
	"iter"
	"math/bits"
	"time"

	"github.com/zeebo/xxh3"
)

// Some paths do not tell their video: /hls/ep10.ts may be piece 10 of "ep" or
// piece 0 of "ep1", and /vod/7/ may be a video or a rendition. Such a request is
// loose. A manifest makes a claim on its viewer's loose requests for a while, and
// the claim with the longest matching stem names the video.
const (
	// A player fetches the manifest of a recording once, however long it plays.
	claimAfter = int64(12 * time.Hour / time.Millisecond)
	// The manifest may have come from a server whose clock is ahead.
	claimBefore = int64(5 * time.Second / time.Millisecond)
	// Claims cover whole minutes, so that one minute's loose requests can be named together.
	claimUnit = int64(time.Minute / time.Millisecond)
)

// A Stem is a name that ends in digits. A claim matches the loose requests of
// its family whose digits begin with its own and go on.
type Stem struct {
	family uint64 // a hash of all that comes before the digits
	digits uint64 // each plus one, a nibble apiece from the top
}

func stemOf(name string) Stem {
	before, digits := cutNumber(name)
	return Stem{family: xxh3.HashString(before), digits: packDigits(digits)}
}

// in returns a file's stem as it is in the folder whose prefix has a hash.
func (s Stem) in(prefix uint64) Stem {
	return Stem{family: s.family*0x9e3779b97f4a7c15 + bits.RotateLeft64(prefix, 17), digits: s.digits}
}

// Claims on a folder use made-up digits, in the family of the folder's id. Any
// manifest claims the numbered subfolders; one that is called after the folder,
// or after nothing, also claims files such as audio.mp4.
const (
	wholeFolder    uint64 = 0x100 << 52
	subfolders     uint64 = 0x110 << 52
	numberedFolder uint64 = 0x111 << 52
	vagueFile      uint64 = 0x120 << 52
)

func folderFamily(video string) uint64 { return xxh3.HashString(video) }

func packDigits(digits string) (packed uint64) {
	for i := range min(len(digits), 16) {
		packed |= uint64(digits[i]-'0'+1) << (60 - 4*i)
	}
	return packed
}

// IsZero reports whether s is no stem at all.
func (s Stem) IsZero() bool { return s.digits == 0 && s.family == 0 }

// Key identifies the stem among one viewer's.
func (s Stem) Key() uint64 { return s.family ^ bits.RotateLeft64(s.digits, 31)*0x9e3779b97f4a7c15 }

// Shorter yields the stems that s begins with, longest first. The last has no
// digits: no manifest claims it, so it stands for the name that the path gives.
func (s Stem) Shorter() iter.Seq[Stem] {
	return func(yield func(Stem) bool) {
		for s.digits != 0 {
			s.digits &^= 15 << (bits.TrailingZeros64(s.digits) &^ 3)
			if !yield(s) {
				return
			}
		}
	}
}

// A Claim gives a viewer's loose requests between two instants to a video.
type Claim struct {
	Viewer   uint64
	Stem     Stem
	Video    string
	Note     *uint32 // see Run.Note
	From, To int64   // Unix milliseconds, both included
}

// Resolve finds who names a loose request. It asks find for the video of the
// viewer's claim with a key, if one holds at the request's time. It returns the
// winning key, or the key that stands for the path's own name and that name.
func Resolve[Video any](loose Stem, own Video, find func(key uint64) (Video, bool)) (key uint64, video Video) {
	for stem := range loose.Shorter() {
		if key = stem.Key(); stem.digits == 0 {
			break
		}
		if video, ok := find(key); ok {
			return key, video
		}
	}
	return key, own
}
