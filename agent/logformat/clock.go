package logformat

import (
	"bytes"
	"time"
)

// A clock reads times. It remembers the last minute, so that most lines cost
// only their seconds.
type clock struct {
	text   []byte // the last time read, without its seconds
	minute int64
}

// read returns the Unix milliseconds of a time in any of these forms, each with
// or without a fraction and a zone. Without a zone it is local time.
//
//	02/Jan/2027:13:25:14 +0000
//	2027-01-02T13:25:14Z, also with a space for the T or slashes for the dashes
//	1798896314, in seconds, or in thousandths, millionths or billionths of one
func (c *clock) read(s []byte) (int64, bool) {
	var at int // where the seconds are
	switch {
	case len(s) >= 20 && s[2] == '/':
		at = 18
	case len(s) >= 19 && !isDigit(s[4]):
		at = 17
	default:
		return epoch(s)
	}
	if s[at-1] != ':' || s[at]-'0' > 6 || !isDigit(s[at+1]) {
		return 0, false
	}
	millis, zone := fraction(s[at+2:])
	millis += 1000 * int64(10*(s[at]-'0')+s[at+1]-'0')
	if len(c.text) != at+len(zone) || string(c.text[:at]) != string(s[:at]) || string(c.text[at:]) != string(zone) {
		minute, ok := parseMinute(s[:at], zone)
		if !ok {
			return 0, false
		}
		c.text, c.minute = append(append(c.text[:0], s[:at]...), zone...), minute
	}
	return c.minute + millis, true
}

func parseMinute(minute, zone []byte) (int64, bool) {
	layout := "02/Jan/2006:15:04:"
	if len(minute) != len(layout) {
		layout = "2006" + string(minute[4]) + "01" + string(minute[4]) + "02" + string(minute[10]) + "15:04:"
	}
	switch zone = bytes.TrimPrefix(zone, []byte(" ")); len(zone) {
	case 0:
	case len("+01"):
		layout += " Z07"
	case len("+0100"):
		layout += " Z0700"
	default:
		layout += " Z07:00"
	}
	t, err := time.ParseInLocation(layout, string(bytes.TrimSpace([]byte(string(minute)+" "+string(zone)))), time.Local)
	return t.UnixMilli(), err == nil
}

// fraction reads the ".123456" that s may open with, as milliseconds.
func fraction(s []byte) (millis int64, rest []byte) {
	if len(s) == 0 || s[0] != '.' && s[0] != ',' {
		return 0, s
	}
	i := 1
	for weight := int64(100); i < len(s) && isDigit(s[i]); i, weight = i+1, weight/10 {
		millis += weight * int64(s[i]-'0')
	}
	return millis, s[i:]
}

// epoch tells the unit from the length, which is right from 2001 to 2286.
func epoch(s []byte) (int64, bool) {
	whole, _ := cutByte(s, '.')
	millis, rest := fraction(s[len(whole):])
	n, ok := wholeNumber(whole[:min(len(whole), 13)])
	switch len(whole) {
	case 10:
		return n*1000 + millis, ok && len(rest) == 0
	case 13, 16, 19:
		return n, ok && len(rest) == 0
	}
	return 0, false
}
