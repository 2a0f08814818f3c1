package tui

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/viewtally/viewtally/hub/api"
)

func someDevices() []api.Summary {
	series := func(device, metric string, silent time.Duration, low, high float64) api.Summary {
		return api.Summary{
			Device: device, Metric: metric, Count: 1000, Min: low, Max: high, Mean: low/2 + high/2, Last: high,
			FirstSeen: noon.Add(-3 * time.Hour), LastSeen: noon.Add(-silent),
		}
	}
	return []api.Summary{
		series("cam-7", "fps", 0, 25, 25), series("cam-7", "temp", 2*time.Second, -4.5, 41.5),
		series("encoder\u202e日本", "level", 0, -math.MaxFloat64, math.MaxFloat64), series("kiosk", "disk_free", 40*time.Minute, 1e9, 2e10),
	}
}

// Readings gives steps of a minute, with a gap in them.
func (r *recording) Readings(_ context.Context, request api.ReadingsRequest) (api.Readings, error) {
	reply := api.Readings{Basis: api.Basis{Exact: true}}
	for _, row := range r.devices {
		if request.Step == "" {
			reply.Readings = append(reply.Readings, row)
		}
		for i := 0; row.Device == request.Device && row.Metric == request.Metric && i < 180; i++ {
			share, step := 0.45+0.45*math.Sin(float64(i)/15), row
			step.Time, step.Count = row.FirstSeen.Add(time.Duration(i)*time.Minute), 6
			step.Min, step.Max = row.Min*(1-share)+row.Max*share, row.Min*(0.9-share)+row.Max*(share+0.1)
			if row.Min == row.Max {
				step.Min, step.Max = row.Min, row.Max
			}
			if i/20 != 4 && step.Time.Before(row.LastSeen) {
				reply.Readings = append(reply.Readings, step)
			}
		}
	}
	return reply, r.err
}

func TestStaleDevicesAreMarkedAndCanBeJumpedTo(t *testing.T) {
	hub := busyHub()
	u := open(t, hub, 80, 24)
	u.keys("5")
	u.sees("3 devices", "1 stale")
	u.sees("▸", "cam-7", "fps", "● 0s")
	u.keys("n")
	u.sees("▸", "kiosk", "✕ stale 40m")
	u.sees("kiosk disk_free", "720 readings of all time")
	u.keys("k")
	u.sees("e+308 ┤")
	hub.devices = nil
	u.wait(1)
	u.keys("n j")
	u.sees("No device has sent a reading")
}
