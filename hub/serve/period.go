package serve

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that zones work on a machine that has none

	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/generation"
	"github.com/viewtally/viewtally/internal/text"
)

// A Period is a request's range, understood.
type Period struct {
	generation.Span
	zone *time.Location
}

// ParsePeriod reads a range. The error is an *api.Error.
func ParsePeriod(r api.Range, now time.Time) (p Period, err error) {
	p.Span = generation.AllTime
	if p.zone, err = loadZone(r.TZ); err != nil {
		return p, err
	}
	if r.Last != "" {
		if r.From != "" || r.To != "" {
			return p, badRequest("give either last, or from and to, but not both")
		}
		length, err := parseMinutes("last", r.Last)
		p.To = generation.MinuteOf(now.UnixMilli()) + 1
		p.From = max(p.To-length, 0)
		return p, err
	}
	if r.From != "" {
		if p.From, err = p.parseTime("from", r.From, now); err != nil {
			return p, err
		}
	}
	if r.To != "" {
		if p.To, err = p.parseTime("to", r.To, now); err != nil {
			return p, err
		}
	}
	if p.To <= p.From {
		return p, badRequest("the range from %q to %q is empty: it ends as that minute begins, so for one whole day give the next day as to", r.From, r.To)
	}
	return p, nil
}

// Ends returns the period's ends, each zero if open.
func (p Period) Ends() (from, to time.Time) {
	if p.From != generation.AllTime.From {
		from = p.local(p.From)
	}
	if p.To != generation.AllTime.To {
		to = p.local(p.To)
	}
	return from, to
}

func (p Period) local(m generation.Minute) time.Time { return m.Time().In(p.zone) }

// before returns the equally long span that ends as the period begins, if it has a beginning.
func (p Period) before(now generation.Minute) (generation.Span, bool) {
	if p.To == generation.AllTime.To {
		p.To = now + 1
	}
	return generation.Span{From: max(p.From-(p.To-p.From), 0), To: p.From}, p.From > 0 && p.To > p.From
}

var zones sync.Map // of *time.Location, which is slow to load

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(strings.TrimSpace(name))
	if err != nil {
		return nil, badRequest("tz is %q, which is not a time zone; use a name such as Europe/Berlin or UTC", name)
	}
	if name == zone.String() && !strings.Contains(name, "//") && !strings.Contains(name, "./") || name == "" {
		zones.Store(name, zone)
	}
	return zone, nil
}

func parseMinutes(field, value string) (generation.Minute, error) {
	length, err := text.ParseDuration(value)
	if err != nil {
		return 0, badRequest("%s: %v", field, err)
	}
	if length < time.Minute || length%time.Minute != 0 {
		return 0, badRequest("%s is %q; use whole minutes, from 1m", field, value)
	}
	return generation.Minute(length / time.Minute), nil
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04",
	"2006-01-02T15", "2006-1-2", "2006/1/2", "2006-01",
}

func (p Period) parseTime(field, value string, now time.Time) (generation.Minute, error) {
	typed := strings.ToUpper(strings.TrimSpace(value))
	switch typed {
	case "NOW":
		return generation.MinuteOf(now.UnixMilli()) + 1, nil
	case "TODAY":
		return p.dayOf(generation.MinuteOf(now.UnixMilli()), 0), nil
	case "YESTERDAY":
		return p.dayOf(generation.MinuteOf(now.UnixMilli()), -1), nil
	}
	typed = strings.ReplaceAll(strings.Replace(typed, " ", "T", 1), " ", "")
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, typed, p.zone); err == nil {
			if !strings.Contains(layout, "T") {
				t = afterGap(t)
			}
			return generation.MinuteOf(t.UnixMilli()), nil
		}
	}
	return 0, badRequest("%s is %q, which is not a date or time; write it like 2026-11-02, \"2026-11-02 14:30\" or 2026-11-02T14:30:00+01:00", field, value)
}

// dayOf returns the start of the day that lies some days after that of a minute.
func (p Period) dayOf(m generation.Minute, days int) generation.Minute {
	year, month, day := p.local(m).Date()
	return generation.MinuteOf(afterGap(time.Date(year, month, day+days, 0, 0, 0, 0, p.zone)).UnixMilli())
}

// afterGap mends a midnight that a change of clocks skipped, for which package
// time may give the evening before.
func afterGap(midnight time.Time) time.Time {
	if midnight.Hour() > 12 {
		_, midnight = midnight.ZoneBounds()
	}
	return midnight
}

// hourOf returns the start of the local hour of a minute.
func (p Period) hourOf(m generation.Minute) generation.Minute {
	return m - generation.Minute(p.local(m).Minute())
}
