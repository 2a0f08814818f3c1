package event

// A Duration says how long a request lasted, in whole seconds, and whether its
// event's Time is its start or its end. Zero means that the log does not say.
// The values are stored: from one second up, they are twice the seconds, plus
// one if Time is the start.
type Duration uint32

// Brief is the Duration of a request that took less than a second. Only the
// unknown Duration is smaller.
const Brief Duration = 1

// maxSeconds is a week, which is what any longer request is taken to have lasted.
const maxSeconds = 7 * 24 * 60 * 60

// DurationOf returns the Duration of a request that lasted so many
// milliseconds. A negative number stands for an unknown length.
func DurationOf(milliseconds int64, timeIsStart bool) Duration {
	if milliseconds < 0 {
		return 0
	}
	if milliseconds < 1000 {
		return Brief
	}
	d := Duration(min(milliseconds/1000, maxSeconds)) << 1
	if timeIsStart {
		d |= 1
	}
	return d
}

// Known reports whether the log said how long the request lasted.
func (d Duration) Known() bool { return d != 0 }

// Seconds returns the request's length, rounded down, or zero if it is unknown.
func (d Duration) Seconds() int64 { return min(int64(d>>1), maxSeconds) }

// Span returns when a request that was logged at time began and ended, in Unix
// milliseconds from 0 to MaxTime. If its length is unknown, both are time.
func (d Duration) Span(time int64) (first, last int64) {
	length := d.Seconds() * 1000
	if d&1 != 0 {
		return time, min(time+length, MaxTime)
	}
	return max(time-length, 0), time
}
