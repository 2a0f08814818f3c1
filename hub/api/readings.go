package api

import (
	"time"

	"github.com/viewtally/viewtally/jetstream"
)

// ReadingsSubject is where any reader may send a ReadingsRequest.
const ReadingsSubject = jetstream.QueryPrefix + "readings"

// A ReadingsRequest asks about devices' readings. The zero value sums up every
// metric of every device over all time.
type ReadingsRequest struct {
	Range         // of the readings' own times
	Device string `json:"device,omitempty"`
	Metric string `json:"metric,omitempty"`
	// Step, from "1m", asks for a row for each step that has readings.
	Step string `json:"step,omitempty"`
	Page string `json:"page,omitempty"`
}

// Readings is the answer to a ReadingsRequest: by device, then metric, then time.
type Readings struct {
	Basis
	Paging
	Step     string    `json:"step,omitempty"`
	Readings []Summary `json:"readings"`
}

// A Summary sums up one metric of one device, over the range or one step of it.
type Summary struct {
	Device string    `json:"device"`
	Metric string    `json:"metric"`
	Time   time.Time `json:"time,omitzero"` // when the step starts

	Count int64   `json:"count"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
	Mean  float64 `json:"mean"`
	Last  float64 `json:"last"` // the value at LastSeen

	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
}

// Stale reports whether the metric has been silent for three times its mean
// interval, and at least a minute. After a single reading it waits an hour.
func (s Summary) Stale(now time.Time) bool {
	patience := time.Hour
	if s.Count > 1 {
		patience = max(3*(s.LastSeen.Sub(s.FirstSeen)/time.Duration(s.Count-1)), time.Minute)
	}
	return now.Sub(s.LastSeen) > patience
}
