package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/internal/text"
	"github.com/viewtally/viewtally/internal/wait"
)

const (
	logsInFolder = 50
	// linesInLog gives each mark several landmarks.
	linesInLog = 20
	wearPace   = time.Second / 5
)

// A farm is many logs, in folders like those of a host with many sites.
type farm struct {
	dir   string
	logs  int
	lines int // written so far
}

func (f *farm) pattern() string { return filepath.Join(f.dir, "*", "*.log") }

// write appends requests to one of the logs.
func (f *farm) write(log, requests int) error {
	folder := filepath.Join(f.dir, fmt.Sprint("site", log/logsInFolder))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	const format = `203.0.113.%d - - [%s] "GET /v/clip%d/seg%d.ts HTTP/1.1" 200 %d "-" "Mozilla/5.0 (X11; Linux) Firefox/140.0"`
	var lines []byte
	for range requests {
		f.lines++
		lines = fmt.Appendf(lines, format+"\n",
			f.lines%250, time.Now().Format("02/Jan/2006:15:04:05 -0700"), log, f.lines, 100_000+f.lines)
	}
	file, err := os.OpenFile(filepath.Join(folder, fmt.Sprint("host", log, ".log")), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(lines)
	return err
}

// wear measures what an agent with default settings costs a small machine, with one log and with 10,000.
func (b *bench) wear() error {
	for _, logs := range []int{1, 10_000} {
		err := b.aside("1m", func(site *rig.Site, _ *rig.Process, client *api.Client) error {
			return b.wearOf(site, client, &farm{dir: site.Path("logs"), logs: logs})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) wearOf(site *rig.Site, client *api.Client, farm *farm) error {
	for log := range farm.logs {
		if err := farm.write(log, linesInLog); err != nil {
			return err
		}
	}
	agent, err := site.StartAgent(b.ctx, "edge", farm.pattern())
	if err != nil {
		return err
	}
	awaitAll := func() error {
		return rig.Await(b.ctx, func() (bool, error) {
			status, err := client.Status(b.ctx)
			return status.Stream.Events == int64(farm.lines), err
		})
	}
	if err := awaitAll(); err != nil {
		return err
	}
	subject := "Agent on " + text.Plural(int64(farm.logs), "log")
	if farm.logs > 1 {
		b.row(subject+", idle: share of a core; memory", b.idleCost(agent, b.span))
	}
	// The worst case is that the spool also has to let go of its first files meanwhile.
	if _, err := client.Seal(b.ctx); err != nil {
		return err
	}
	total, largest, err := b.trickle(agent, farm)
	if err != nil {
		return err
	}
	perDay := float64(total) * float64(24*time.Hour) / float64(b.span)
	b.row(subject+", 5 lines a second: written a day; largest commit", fmt.Sprintf("%.2f GB; %d KiB", perDay/1e9, largest>>10))
	return awaitAll()
}

// idleCost lets an agent settle, and then gives its share of a core and its memory.
func (b *bench) idleCost(agent *rig.Process, span time.Duration) string {
	wait.For(b.ctx, 3*time.Second)
	before := cpuOf(agent)
	wait.For(b.ctx, span)
	return fmt.Sprintf("%.2f%%; %s", 100*(cpuOf(agent)-before).Seconds()/span.Seconds(), memoryOf(agent, "VmRSS"))
}

// trickle writes each line to a random log. It returns what the agent wrote to
// disk meanwhile, and the most of that between one line and the next.
func (b *bench) trickle(agent *rig.Process, farm *farm) (total, largest int64, err error) {
	random := rand.New(rand.NewPCG(b.shape.Seed, 0))
	start := time.Now()
	before, err := outputOf(agent)
	for n := time.Duration(1); err == nil && n*wearPace <= b.span && b.ctx.Err() == nil; n++ {
		if err := farm.write(random.IntN(farm.logs), 1); err != nil {
			return 0, 0, err
		}
		time.Sleep(time.Until(start.Add(n * wearPace)))
		var now output
		now, err = outputOf(agent)
		total += now.dirtied - before.dirtied
		largest = max(largest, min(now.dirtied-before.dirtied, now.written-before.written))
		before = now
	}
	if err == nil && total == 0 {
		err = fmt.Errorf("no write to %s was counted; set TMPDIR to a folder on a disk", farm.dir)
	}
	return total, largest, err
}

// An output is two counts of bytes, neither of which is less than what a process has written to files.
type output struct {
	written int64 // to sockets too
	dirtied int64 // in the page cache, whose units may be several pages
}

func outputOf(p *rig.Process) (o output, err error) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.PID()))
	if err != nil {
		return o, err
	}
	var other int64
	_, err = fmt.Sscanf(string(content), "rchar: %d\nwchar: %d\nsyscr: %d\nsyscw: %d\nread_bytes: %d\nwrite_bytes: %d",
		&other, &o.written, &other, &other, &other, &o.dirtied)
	return o, err
}
