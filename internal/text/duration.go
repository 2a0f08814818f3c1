package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)

const (
	day             = 24 * time.Hour
	longestDuration = 200 * 365 * day
)

// ParseDuration reads a length of time as people type it: "90m", "1h30m", "7d", "2 weeks".
func ParseDuration(s string) (time.Duration, error) {
	var total float64
	rest := strings.ToLower(strings.TrimSpace(s))
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || unitOf(part[2]) == 0 {
			return 0, fmt.Errorf("%q is not a length of time; write one like 90m, 24h, 7d or 2w", s)
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern admits only numbers
		if total += count * float64(unitOf(part[2])); total > float64(longestDuration) {
			return 0, fmt.Errorf("%q is over 200 years; give a shorter time", s)
		}
		if rest = rest[len(part[0]):]; rest == "" {
			return time.Duration(total), nil
		}
	}
}

func unitOf(word string) time.Duration {
	switch word {
	case "s", "sec", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}
