package mqttin

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/agent/telemetry"
)

// DefaultTopic is what an agent subscribes to unless told otherwise.
const DefaultTopic = "sensors/+device/#"

const (
	deviceLevel = "+device"
	metricLevel = "+metric"
)

// A pattern is a topic filter whose wildcards may have names.
type pattern struct {
	filter string // as the broker wants it
	levels []string
}

// parsePatterns refuses filters that overlap, since a broker may deliver a message once for each.
func parsePatterns(texts []string) (patterns []pattern, err error) {
	for i, text := range texts {
		p, err := parsePattern(text)
		if err != nil {
			return nil, err
		}
		if other := slices.IndexFunc(patterns, p.overlaps); other >= 0 && !slices.Contains(texts[:i], text) {
			return nil, fmt.Errorf("--mqtt-topic %q and %q match some of the same topics, whose readings could count twice; keep one, or narrow them", texts[other], text)
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

// overlaps reports whether some topic fits both patterns.
func (p pattern) overlaps(q pattern) bool {
	a, b := p.levels, q.levels
	if strings.HasPrefix(a[0], "$") != strings.HasPrefix(b[0], "$") {
		return false // no wildcard stands for the first level of a broker's own topics
	}
	for ; len(a) > 0 && len(b) > 0 && a[0] != "#" && b[0] != "#"; a, b = a[1:], b[1:] {
		if a[0] != b[0] && !strings.HasPrefix(a[0], "+") && !strings.HasPrefix(b[0], "+") {
			return false
		}
	}
	return len(a)+len(b) == 0 || slices.Equal(a, []string{"#"}) || slices.Equal(b, []string{"#"})
}

func parsePattern(text string) (pattern, error) {
	levels := strings.Split(text, "/")
	filter := slices.Clone(levels)
	for i, level := range levels {
		switch {
		case level == "+" || level == deviceLevel || level == metricLevel:
			filter[i] = "+"
		case level == "#" && i == len(levels)-1:
		case text == "" || strings.ContainsAny(level, "+#"):
			return pattern{}, fmt.Errorf("--mqtt-topic %q is not a topic filter; a wildcard is a whole level: +, +device, +metric, or # at the end, as in %s", text, DefaultTopic)
		}
	}
	if len(levels) > 2 && levels[0] == "$share" {
		levels = levels[2:]
	} else if len(levels) > 1 && levels[0] == "$queue" {
		levels = levels[1:]
	}
	return pattern{strings.Join(filter, "/"), levels}, nil
}

// match returns what a topic says of its payload, if it fits the pattern.
func (p pattern) match(topic string, payload []byte) (origin telemetry.Origin, ok bool) {
	levels := strings.Split(topic, "/")
	var device, metric, rest []string
	for i, wanted := range p.levels {
		switch {
		case wanted == "#":
		case i >= len(levels):
			return origin, false
		case wanted == deviceLevel:
			device, rest = append(device, levels[i]), levels[i+1:]
		case wanted == metricLevel:
			metric = append(metric, levels[i])
		case wanted != "+" && wanted != levels[i]:
			return origin, false
		}
	}
	if len(levels) > len(p.levels) && p.levels[len(p.levels)-1] != "#" {
		return origin, false
	}
	if device == nil {
		device = levels
		if last := len(levels) - 1; last > 0 && !bytes.ContainsAny(payload, "{[") {
			device, rest = levels[:last], levels[last:]
		}
	}
	if metric == nil {
		metric = rest
	}
	return telemetry.Origin{Device: strings.Join(device, "/"), Metric: strings.Join(metric, "/")}, true
}
