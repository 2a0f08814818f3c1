package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/viewtally/viewtally/cmd/internal/audience"
	"github.com/viewtally/viewtally/cmd/internal/rig"
	"github.com/viewtally/viewtally/hub/api"
)

// A piece is lines that are written at once.
type piece struct {
	lines   []byte
	counted int64 // requests, with those of the pieces before
	written time.Time
}

var countedLine = regexp.MustCompile(`\.(ts|m4s|mp4)\S* HTTP/1.1" 20[06] `)

// pieces returns a log, dated about now, in n pieces.
func (b *bench) pieces(n, linesEach int) ([]piece, error) {
	const hours = 0.1
	options := b.shape.Options
	options.Lines, options.Hours, options.Start = n*linesEach, hours, time.Now().Add(-5*time.Minute)
	var log bytes.Buffer
	if _, err := audience.Write(options, &log); err != nil {
		return nil, err
	}
	var pieces []piece
	var counted int64
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(log.Bytes())), linesEach) {
		for _, line := range lines {
			if countedLine.Match(line) && !bytes.Contains(line, []byte("bot")) {
				counted++
			}
		}
		pieces = append(pieces, piece{lines: bytes.Join(lines, nil), counted: counted})
	}
	return pieces, nil
}

// follow starts an agent on an empty log, and returns the log.
func (b *bench) follow(site *rig.Site, client *api.Client, flags ...string) (*rig.Process, *os.File, error) {
	log, err := os.Create(site.Path("live.log"))
	if err != nil {
		return nil, nil, err
	}
	agent, err := site.StartAgent(b.ctx, "edge", append(flags, log.Name())...)
	if err != nil {
		return nil, nil, err
	}
	return agent, log, rig.Await(b.ctx, func() (bool, error) {
		status, err := client.Status(b.ctx)
		return len(status.Agents) > 0, err
	})
}

// writeEvery writes the pieces at a steady pace, and counts them in written.
func writeEvery(pace time.Duration, log *os.File, pieces []piece, written *atomic.Int64) error {
	start := time.Now()
	for i := range pieces {
		time.Sleep(time.Until(start.Add(time.Duration(i) * pace)))
		pieces[i].written = time.Now()
		written.Add(1)
		if _, err := log.Write(pieces[i].lines); err != nil {
			return err
		}
	}
	return log.Close()
}

// live writes 100,000 lines a second for eight seconds, and watches for them in top.
func (b *bench) live() error {
	const pace = 2 * time.Millisecond
	pieces, err := b.pieces(4000, 200)
	if err != nil {
		return err
	}
	for _, flush := range []string{"200ms", "5ms"} {
		err = cmp.Or(err, b.aside("1m", func(site *rig.Site, _ *rig.Process, client *api.Client) error {
			_, log, err := b.follow(site, client, "--flush", flush)
			if err != nil {
				return err
			}
			var written atomic.Int64
			var writer errgroup.Group
			writer.Go(func() error { return writeEvery(pace, log, pieces, &written) })
			delays, answers, err := b.watch(client, pieces, &written)
			if err = cmp.Or(err, writer.Wait()); err == nil {
				b.row("Line written to seen in `top`, at 100,000 a second, `--flush "+flush+"`", delays.spread())
				b.row("Top 100 over NATS meanwhile", answers.spread())
			}
			return err
		}))
	}
	return err
}

// watch asks for the top 100 every millisecond, until it shows every piece.
func (b *bench) watch(client *api.Client, pieces []piece, written *atomic.Int64) (delays, answers samples, err error) {
	conn, err := client.Invite().Connect()
	if err != nil {
		return nil, nil, err
	}
	defer conn.Close()
	for seen := 0; seen < len(pieces) && b.ctx.Err() == nil; time.Sleep(time.Millisecond) {
		asked := time.Now()
		reply, err := request(conn, api.TopSubject, "")
		answered := time.Now()
		// Only the total is decoded, to leave the cores to what is being measured.
		_, rest, _ := bytes.Cut(reply, []byte(`"total":`))
		var total api.Total
		if err = cmp.Or(err, json.NewDecoder(bytes.NewReader(rest)).Decode(&total)); err != nil {
			return nil, nil, err
		}
		answers = append(answers, answered.Sub(asked))
		for ; seen < int(written.Load()) && pieces[seen].counted <= total.Requests; seen++ {
			delays = append(delays, max(answered.Sub(pieces[seen].written), 0))
		}
	}
	return delays, answers, b.ctx.Err()
}

// idle measures an agent with nothing to do, and then with 20 events a second.
func (b *bench) idle() error {
	const quiet = 10 * time.Second
	return b.aside("1m", func(site *rig.Site, _ *rig.Process, client *api.Client) error {
		agent, log, err := b.follow(site, client)
		if err != nil {
			return err
		}
		b.row("Agent, idle: share of a core; memory", b.idleCost(agent, quiet))

		pieces, err := b.pieces(20_000, 1)
		if err != nil {
			return err
		}
		pieces = slices.DeleteFunc(pieces[10_000:], func(p piece) bool { return !countedLine.Match(p.lines) })[:100]
		if err := writeEvery(time.Second/20, log, pieces, new(atomic.Int64)); err != nil {
			return err
		}
		return rig.Await(b.ctx, func() (bool, error) {
			status, err := client.Status(b.ctx)
			done := status.Stream.Events == int64(len(pieces))
			if done {
				b.row("Bytes an event in the intake stream, at 20 a second", fmt.Sprint(status.Stream.IntakeBytes/status.Stream.Events))
			}
			return done, err
		})
	})
}
