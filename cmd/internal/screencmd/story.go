package screencmd

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/internal/wait"
)

const (
	viralVideo = 48 // by popularity before its luck: sea-otters-live
	viralFrom  = 5 * time.Second
	viralTo    = 30 * time.Second
	flakyEdge  = 2
	deviceEdge = 0
	beat       = 200 * time.Millisecond // between writes to the logs
)

var edgeNames = []string{"frankfurt", "virginia", "singapore"}

// A story is the demo's audience and its three edges. Nothing in it is staged:
// real agents follow real log files.
type story struct {
	client *api.Client
	dir    string
	crowd  *audience.Crowd
	agents *errgroup.Group
	stop   []context.CancelFunc // by edge

	devicesTo string // the address of deviceEdge
}

func playStory(ctx context.Context, client *api.Client, dir string, tell func(string)) error {
	tell("Three agents read a day of logs from a simulated audience.")
	logs := make([]io.Writer, len(edgeNames))
	for edge, name := range edgeNames {
		file, err := os.Create(filepath.Join(dir, name+".log"))
		if err != nil {
			return err
		}
		defer file.Close()
		logs[edge] = file
	}
	crowd, err := audience.NewCrowd(audience.Options{
		Lines: 200_000, Hours: 24, Start: time.Now().Add(-24 * time.Hour),
		Videos: 180, Viewers: 40_000, Zipf: 0.7, Segments: 2, Lifelike: true,
	}, logs...)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	s := &story{client: client, dir: dir, crowd: crowd, agents: group, stop: make([]context.CancelFunc, len(edgeNames))}
	if s.devicesTo, err = freeport.Loopback(); err != nil {
		return err
	}
	group.Go(func() error { playDevices(running, s.devicesTo); return nil })
	group.Go(func() error { return s.play(running, tell) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *story) play(ctx context.Context, tell func(string)) error {
	if err := s.loadHistory(ctx); err != nil {
		return err
	}
	start := time.Now()
	s.crowd.Rush(viralVideo, 1500, start.Add(viralFrom), start.Add(viralTo))
	for video := range 40 { // a lively minute, so that there are estimates to look at
		s.crowd.Rush(video, int(70/math.Sqrt(float64(video+1))), start, start.Add(time.Minute))
	}
	scenes := []struct {
		at   time.Duration
		line string
		act  func()
	}{
		{0, "That day is counted exactly (■). New views show at once, as estimates (□).", nil},
		{viralFrom + 2*time.Second, "sea-otters-live is going viral. Watch it climb, or press o for trending.", nil},
		{16 * time.Second, "Every ten seconds, a recount from scratch turns estimates exact. Press 4.", nil},
		{22 * time.Second, "The agent in singapore goes offline. Its log keeps growing.", func() { s.stop[flakyEdge]() }},
		{33 * time.Second, "The hub has noticed, and says what is missing. Press 3 for the fleet.", nil},
		{42 * time.Second, "singapore is back and catches up: nothing lost, nothing counted twice.", func() { s.startAgent(ctx, flakyEdge) }},
		{49 * time.Second, "Cameras and encoders report along the same path. Press 5: one has gone stale.", nil},
		{56 * time.Second, "The audience plays on. For your own logs: viewtally run LOG", nil},
	}
	for wait.For(ctx, beat) {
		if len(scenes) > 0 && time.Since(start) >= scenes[0].at {
			if tell(scenes[0].line); scenes[0].act != nil {
				scenes[0].act()
			}
			scenes = scenes[1:]
		}
		if err := s.crowd.Until(time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// loadHistory writes the past day, and returns once the hub has counted it.
func (s *story) loadHistory(ctx context.Context) error {
	if err := s.crowd.Until(time.Now()); err != nil {
		return err
	}
	var requests int64
	for _, video := range s.crowd.Truth() {
		requests += video.Requests
	}
	for edge := range edgeNames {
		s.startAgent(ctx, edge)
	}
	for wait.For(ctx, beat) {
		top, err := s.client.Top(ctx, api.TopRequest{Limit: new(1)})
		if err != nil {
			return err
		}
		if top.Total.Requests >= requests {
			break
		}
	}
	_, err := s.client.Recount(ctx)
	return err
}

func (s *story) startAgent(ctx context.Context, edge int) {
	name := edgeNames[edge]
	config := agent.Config{Invite: s.client.Invite(), Name: name, Data: filepath.Join(s.dir, name), Logs: []string{filepath.Join(s.dir, name+".log")}}
	if edge == deviceEdge {
		config.HTTP = s.devicesTo
	}
	ctx, s.stop[edge] = context.WithCancel(ctx)
	s.agents.Go(func() error { return agent.Run(ctx, config) })
}
