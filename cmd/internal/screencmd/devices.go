package screencmd

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/viewtally/viewtally/internal/wait"
)

const (
	deviceHistory = 3 * time.Hour
	deviceBeat    = 5 * time.Second
)

// A sensor is one metric of a simulated device: a slow wave with some noise.
type sensor struct {
	device, metric     string
	mean, swing, noise float64
	diedBefore         time.Duration // the demo's start; zero if it lives
}

var sensors = []sensor{
	{"cam-harbour", "temp", 41.5, 4, 0.3, 0},
	{"cam-harbour", "wifi_dbm", -61, 3, 1.5, 0},
	{"cam-otters", "temp", 36, 2, 0.2, 0},
	{"encoder-1", "bitrate_kbps", 4500, 600, 120, 0},
	{"encoder-1", "cpu", 55, 20, 3, 0},
	{"kiosk-lobby", "temp", 33, 6, 0.3, 25 * time.Minute},
}

// playDevices posts readings to an agent until ctx ends. Like real devices,
// these keep what the agent has not taken, starting with a few hours' worth.
func playDevices(ctx context.Context, address string) {
	start := time.Now()
	var unsent []byte
	for next := start.Add(-deviceHistory); wait.For(ctx, beat); {
		for ; next.Before(time.Now()); next = next.Add(deviceBeat) {
			for i, s := range sensors {
				if s.diedBefore == 0 || next.Before(start.Add(-s.diedBefore)) {
					value := s.mean + s.swing*math.Sin(next.Sub(start).Minutes()/float64(12+3*i)) + s.noise*rand.NormFloat64()
					unsent = fmt.Appendf(unsent, `{"device":%q,"time":%d,%q:%.1f}`, s.device, next.Unix(), s.metric, value)
				}
			}
		}
		if len(unsent) > 0 && post(ctx, "http://"+address+"/v1/readings", unsent) {
			unsent = nil
		}
	}
}

func post(ctx context.Context, url string, body []byte) (accepted bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusAccepted
}
