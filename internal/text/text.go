// Package text formats figures for people, and keeps users' text harmless.
package text

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Printable replaces whatever a terminal would act on rather than show:
// control characters, direction overrides and bytes that are not UTF-8.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// Cell returns s as a CSV cell that a spreadsheet will not run as a formula.
func Cell(s string) string {
	if s = Printable(s); isFormula(s) {
		return "'" + s
	}
	return s
}

// FromCell undoes the guard that Cell puts before a formula.
func FromCell(s string) string {
	if rest, guarded := strings.CutPrefix(s, "'"); guarded && isFormula(rest) {
		return rest
	}
	return s
}

func isFormula(s string) bool { return strings.IndexAny(strings.TrimSpace(s), "=+-@") == 0 }

// Count formats n as "1,234,567".
func Count(n int64) string { return humanize.Comma(n) }

// Plural formats a count with its noun: "1 view", "1,200 views".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Bytes formats n as "5.2 GB".
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// Duration formats d in at most two units: "250ms", "42s", "3m05s", "2d04h".
func Duration(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Duration(-max(d, -1<<62))
	case d < time.Second:
		return fmt.Sprintf("%dms", d/time.Millisecond)
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

// Seconds is Duration for a length of time as replies give it.
func Seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }
