package logformat

import (
	"bytes"
	"strconv"
	"time"
)

// A unit is what a logged duration is counted in.
type unit uint8

const (
	unknownUnit       unit = iota
	secondsIfFraction      // a whole number may be in any unit
	seconds
	milliseconds
	microseconds
	nanoseconds
)

const (
	unknownDuration = -1
	// maxDuration is a month. A longer one is a time, or is in another unit.
	maxDuration = 31 * 24 * 3600 * 1000
)

// readDuration returns the milliseconds of a value, or unknownDuration.
func readDuration(value []byte, in unit) int64 {
	if len(value) == len("0.000") && value[1] == '.' && in <= seconds { // as most are
		if tenths, rest := twoDigits([]byte{value[0], value[2]}), twoDigits(value[3:]); tenths < 100 && rest < 100 {
			return tenths*100 + rest
		}
	}
	whole, digits := leadingNumber(value)
	if digits == 0 || digits > 16 {
		return unknownDuration
	}
	thousandths, rest := fraction(value[digits:])
	millis := int64(unknownDuration)
	switch {
	case len(rest) > 0:
		millis = readUnusualDuration(value, in)
	case in == milliseconds:
		millis = whole
	case in == microseconds:
		millis = whole / 1e3
	case in == nanoseconds:
		millis = whole / 1e6
	case in == seconds, in == secondsIfFraction && len(value) > digits, len(value) == digits+len(".000"):
		millis = min(whole, maxDuration)*1000 + thousandths
	}
	if millis > maxDuration {
		return unknownDuration
	}
	return millis
}

// readUnusualDuration reads one with an exponent, as in 1.5e-05, or with its unit, as in 1m30.5s.
func readUnusualDuration(value []byte, in unit) int64 {
	if bytes.IndexByte(value, 'e') >= 0 && (in == seconds || in == secondsIfFraction) {
		if number, err := strconv.ParseFloat(string(value), 64); err == nil {
			return int64(min(number, maxDuration) * 1000)
		}
	}
	if duration, err := time.ParseDuration(string(value)); err == nil {
		return duration.Milliseconds()
	}
	return unknownDuration
}
