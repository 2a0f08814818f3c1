// Package audience simulates the viewers of a made-up video site. It writes the
// access logs that they would leave, and keeps the figures that a right count
// of those logs gives. The same options always give the same bytes.
package audience

import (
	"cmp"
	"fmt"
	"io"
	"time"
)

// Options describe an audience. A zero field takes its value from Defaults.
type Options struct {
	Lines    int       // in all logs together
	Videos   int       // in the catalogue
	Viewers  int       // one for every fifty lines if zero
	Hours    float64   // that Lines roughly span
	Start    time.Time // of the first play
	Zipf     float64   // the skew of popularity
	Segments float64   // fetched in a streamed play, on average
	Edges    int       // servers, each with a log; as many as there are logs if zero
	Seed     uint64
	JSON     bool // nginx JSON lines instead of the combined format

	// Lifelike is for people to look at: the most popular videos have readable
	// names, and the crowd swells in the evening and thins out at night.
	Lifelike bool
}

// Defaults returns what zero Options stand for.
func Defaults() Options {
	return Options{
		Lines: 1_000_000, Videos: 20_000, Hours: 72, Zipf: 1, Segments: 30, Edges: 1, Seed: 1,
		Start: time.Date(2026, time.November, 2, 0, 0, 0, 0, time.UTC),
	}
}

func (o Options) complete(logs int) (Options, error) {
	d := Defaults()
	o.Lines, o.Videos = cmp.Or(o.Lines, d.Lines), cmp.Or(o.Videos, d.Videos)
	o.Hours, o.Zipf, o.Segments = cmp.Or(o.Hours, d.Hours), cmp.Or(o.Zipf, d.Zipf), cmp.Or(o.Segments, d.Segments)
	o.Viewers, o.Edges, o.Seed = cmp.Or(o.Viewers, o.Lines/50+1), cmp.Or(o.Edges, logs, d.Edges), cmp.Or(o.Seed, d.Seed)
	if o.Start.IsZero() {
		o.Start = d.Start
	}
	if min(o.Lines, o.Videos, o.Viewers) < 0 || !(min(o.Hours, o.Zipf, o.Segments) > 0) {
		return o, fmt.Errorf("an audience's sizes must be positive: %+v", o)
	}
	if o.Edges != logs {
		return o, fmt.Errorf("%d edges need as many logs, not %d", o.Edges, logs)
	}
	return o, nil
}

// Write writes options.Lines lines, to one log for each edge, and returns their
// right figures, most viewed first. The logs need no buffering.
func Write(options Options, logs ...io.Writer) ([]Figures, error) {
	crowd, err := NewCrowd(options, logs...)
	if err != nil {
		return nil, err
	}
	for range crowd.options.Lines {
		crowd.advance(crowd.earliest())
	}
	return crowd.Truth(), crowd.flush()
}
