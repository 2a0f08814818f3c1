package logformat

import (
	"strconv"
	"strings"
	"time"
)

// A clock reads times. It remembers the last one and its hour, so that most lines
// cost at most their minutes and seconds.
type clock struct {
	location *time.Location // of a time without a zone

	hour, zone []byte // as last read
	start      int64  // of that hour

	last   []byte
	millis int64
}

// read returns the Unix milliseconds of a time in any of these forms, each with
// or without a fraction and a zone.
//
//	02/Jan/2027:13:25:14 +0000
//	2027-01-02T13:25:14Z, also with a space for the T or slashes for the dashes
//	1798896314, in seconds, or in thousandths, millionths or billionths of one
func (c *clock) read(s []byte) (int64, bool) {
	if len(s) > 0 && string(s) == string(c.last) {
		return c.millis, true
	}
	millis, ok := c.parse(s)
	if ok {
		c.last, c.millis = append(c.last[:0], s...), millis
	}
	return millis, ok
}

func (c *clock) parse(s []byte) (int64, bool) {
	var at int // where the minutes are
	switch {
	case len(s) >= 20 && s[2] == '/':
		at = 15
	case len(s) >= 19 && !isDigit(s[4]):
		at = 14
	default:
		return epoch(s)
	}
	minutes, seconds := twoDigits(s[at:]), twoDigits(s[at+3:])
	if minutes > 59 || s[at+2] != ':' || seconds > 60 {
		return 0, false
	}
	millis, zone := fraction(s[at+5:])
	if string(c.hour) != string(s[:at]) || string(c.zone) != string(zone) {
		start, ok := parseHour(string(s[:at]), string(zone), c.location)
		if !ok {
			return 0, false
		}
		c.hour, c.zone, c.start = append(c.hour[:0], s[:at]...), append(c.zone[:0], zone...), start
	}
	return c.start + (minutes*60+seconds)*1000 + millis, true
}

// twoDigits returns 100 for anything else.
func twoDigits(s []byte) int64 {
	if !isDigit(s[0]) || !isDigit(s[1]) {
		return 100
	}
	return int64(s[0]-'0')*10 + int64(s[1]-'0')
}

func isUTC(zone string) bool { return zone == "UTC" || zone == "GMT" }

func parseHour(hour, zone string, location *time.Location) (int64, bool) {
	layout := "02/Jan/2006:15:"
	if len(hour) != len(layout) {
		layout = "2006" + hour[4:5] + "01" + hour[4:5] + "02" + hour[10:11] + "15:"
	}
	zone = strings.TrimPrefix(zone, " ")
	if isUTC(zone) {
		zone, location = "", time.UTC
	}
	switch len(zone) {
	case 0:
	case len("+01"):
		layout += "Z07"
	case len("+0100"):
		layout += "Z0700"
	default:
		layout += "Z07:00"
	}
	t, err := time.ParseInLocation(layout, hour+zone, location)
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
	if len(s) > 1 && s[1] == '.' { // such as 1.7988963148e+09
		number, err := strconv.ParseFloat(string(s), 64)
		if err != nil {
			return 0, false
		}
		s = strconv.AppendFloat(nil, number, 'f', -1, 64)
	}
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
