// Package instant reads the times that applications and devices send.
package instant

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

var layouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00"}

// Parse returns the Unix milliseconds of a time with a zone, or of Unix seconds or milliseconds.
func Parse(text string) (int64, error) {
	if strings.Contains(text, ":") {
		typed := strings.ToUpper(strings.Replace(strings.TrimSpace(text), " ", "T", 1))
		for _, layout := range layouts {
			if t, err := time.Parse(layout, typed); err == nil {
				return t.UnixMilli(), nil
			}
		}
	}
	// From 2001 on, seconds and milliseconds cannot be taken for each other, nor for a date.
	switch number, _ := strconv.ParseFloat(text, 64); {
	case number >= 1e9 && number < 1e10:
		return int64(number*1000 + 0.5), nil
	case number >= 1e12 && number < 1e13:
		return int64(number), nil
	}
	return 0, fmt.Errorf(`%.64q is not a time with a zone, such as "2026-11-02T10:00:00Z", nor Unix seconds or milliseconds`, text)
}
