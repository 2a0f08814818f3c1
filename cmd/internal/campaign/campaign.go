package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A fault does one harm while events are under way, and ends it.
type fault struct {
	name   string
	inject func(*world, context.Context) error
}

func faults() []fault {
	const streams = "hub/jetstream/*/streams/"
	all := []fault{
		{"kill the hub", (*world).killHub},
		{"kill the hub as it starts", (*world).killStartingHub},
		{"kill an agent", (*world).killAgent},
		{"kill everything", (*world).killAll},
		{"stop the hub cleanly", (*world).stopHub},
		{"freeze the hub", func(w *world, _ context.Context) error { return w.freeze(w.hub) }},
		{"freeze an agent", func(w *world, _ context.Context) error { return w.freeze(w.anyEdge().Process) }},
		{"cut a link", (*world).cutLink},
		{"stall a link", (*world).stallLink},
		{"leave a link half open", (*world).halfOpenLink},
		{"lose acks", (*world).loseAcks},
		{"rotate a log", (*world).rotate},
		{"import a log again", (*world).importAgain},
		{"delete lines from a log", (*world).deleteLines},
		{"trim a log", (*world).trim},
		{"anonymise a rotated log", (*world).anonymise},
		{"import a copy of a log", (*world).importCopy},
		{"rename an agent", (*world).rename},
		{"restore an older backup", (*world).restore},
		{"truncate the intake stream", truncation(streams + "*_INTAKE/msgs/*.blk")},
		{"truncate the master stream", truncation(streams + "*_MASTER/msgs/*.blk")},
		{"truncate the settings stream", truncation(streams + "*_SETTINGS/msgs/*.blk")},
		{"lose the intake's tail and the journal's", (*world).loseTail},
		{"flip a bit in a spool", (*world).flipSpool},
		{"full disk at the hub", (*world).fillHub},
		{"full disk at an agent", (*world).fillAgent},
	}
	for _, file := range [][2]string{
		{"the intake stream", streams + "*_INTAKE/msgs/*.blk"},
		{"the master stream", streams + "*_MASTER/msgs/*.blk"},
		{"the settings stream", streams + "*_SETTINGS/msgs/*.blk"},
		{"the ledger stream", streams + "*_LEDGER/msgs/*.blk"},
		{"the agents' bucket", streams + "*_STATE/msgs/*.blk"},
		{"a stream's index", streams + "*/msgs/index.db"},
		{"a stream's description", streams + "*/meta.*"},
		{"a segment", "hub/segments/*.seg"},
		{"an inventory", "hub/ledger/*.inv"},
		{"a settings record", "hub/settings/*.rec"},
		{"the journal", "hub/*.journal"},
		{"a generation", "hub/generations/*.gen"},
	} {
		all = append(all, fault{"flip a bit in " + file[0], flip(file[1])})
	}
	return all
}

// campaign injects every kind of fault once, in a random order, and then again, until there have been enough.
func (w *world) campaign(ctx context.Context, tally *tally) error {
	only, err := regexp.Compile(w.only)
	if err != nil {
		return err
	}
	kinds := slices.DeleteFunc(faults(), func(f fault) bool {
		return !only.MatchString(f.name) || strings.HasPrefix(f.name, "full disk") && len(w.disks) <= len(w.edges)
	})
	if len(kinds) == 0 {
		return fmt.Errorf("no fault matches %q", w.only)
	}
	if err := w.round(ctx, fault{"store one of everything", (*world).prime}); err != nil {
		return err
	}
	// Every site shuffles alike, and takes its own share.
	dealer := rand.New(rand.NewPCG(w.seed-uint64(w.site), 3))
	for n := range w.faults {
		if n%len(kinds) == 0 {
			dealer.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		if n%w.sites != w.site {
			continue
		}
		f, began := kinds[n%len(kinds)], time.Now()
		for _, p := range w.processes() {
			if err := appendTo(p.Output, fmt.Sprintf("--- fault %d: %s\n", n+1, f.name)); err != nil && !os.IsNotExist(err) {
				return err
			}
		}
		if err := w.round(ctx, f); err != nil {
			return fmt.Errorf("fault %d (%s): %w", n+1, f.name, err)
		}
		tally.add(f.name, time.Since(began))
	}
	return nil
}

func (w *world) round(ctx context.Context, f fault) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := errors.Join(w.traffic.post(ctx, w.anyEdge()), w.feed()); err != nil {
		return err
	}
	if err := f.inject(w, ctx); err != nil {
		return err
	}
	if err := errors.Join(w.feed(), w.settle(ctx)); err != nil {
		return err
	}
	if w.random.IntN(8) == 0 {
		if _, err := w.client.Seal(ctx); err != nil {
			return err
		}
	}
	if w.random.IntN(3) == 0 {
		return w.recount(ctx)
	}
	return nil
}

// feed writes some requests, and returns at a random point of their way to the hub.
func (w *world) feed() error {
	defer w.pause(15 * time.Millisecond)
	return w.traffic.write(w.edges, 10+w.random.IntN(60))
}

func (w *world) prime(ctx context.Context) error {
	if err := w.settle(ctx); err != nil {
		return err
	}
	_, err := w.client.Seal(ctx)
	return errors.Join(err, w.recount(ctx))
}
