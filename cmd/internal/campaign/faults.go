package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/viewtally/viewtally/cmd/internal/rig"
)

// outage is the longest that a fault lasts.
const outage = 150 * time.Millisecond

// meanwhile lets traffic go on during a fault.
func (w *world) meanwhile() error {
	defer w.pause(outage)
	return w.feed()
}

func (w *world) startHub(ctx context.Context) error {
	if err := w.hub.Start(); err != nil {
		return err
	}
	return rig.Await(ctx, func() (bool, error) {
		if w.hub.Exited() {
			return false, fmt.Errorf("the hub exited: %s", w.hub.Log())
		}
		_, err := w.client.Status(ctx)
		return err == nil, nil
	})
}

func (e *edge) start(ctx context.Context) error {
	if err := e.Start(); err != nil {
		return err
	}
	return e.await(ctx)
}

func (w *world) killHub(ctx context.Context) error {
	w.hub.Kill()
	return errors.Join(w.feed(), w.startHub(ctx))
}

func (w *world) killStartingHub(ctx context.Context) error {
	w.hub.Kill()
	if err := w.hub.Start(); err != nil {
		return err
	}
	w.pause(outage)
	return w.killHub(ctx)
}

func (w *world) stopHub(ctx context.Context) error {
	_, err := w.hub.Stop()
	return errors.Join(err, w.feed(), w.startHub(ctx))
}

func (w *world) killAgent(ctx context.Context) error {
	e := w.anyEdge()
	e.Kill()
	return errors.Join(w.feed(), e.start(ctx))
}

func (w *world) killAll(ctx context.Context) error {
	for _, p := range w.processes() {
		p.Signal(syscall.SIGKILL)
	}
	err := w.killHub(ctx)
	for _, e := range w.edges {
		e.Kill()
		err = errors.Join(err, e.start(ctx))
	}
	return err
}

func (w *world) freeze(p *rig.Process) error {
	p.Signal(syscall.SIGSTOP)
	defer p.Signal(syscall.SIGCONT)
	return w.meanwhile()
}

func (w *world) cutLink(context.Context) error {
	link := w.anyEdge().link
	link.cut(true)
	defer link.cut(false)
	return w.meanwhile()
}

func (w *world) stallLink(context.Context) error {
	link := w.anyEdge().link
	link.set(stalled)
	defer link.set(working)
	return w.meanwhile()
}

// halfOpenLink mostly ends with the reset that a rebooted peer would send, since pings take 15 seconds to tell.
func (w *world) halfOpenLink(context.Context) error {
	link := w.anyEdge().link
	link.set(halfOpen)
	if w.random.IntN(10) > 0 || w.quick {
		defer link.cut(false)
	}
	return w.meanwhile()
}

func (w *world) loseAcks(context.Context) error {
	link := w.anyEdge().link
	link.set(ackless)
	defer link.cut(false)
	return w.meanwhile()
}

// rotate turns a log over in one of logrotate's three ways, at times behind its agent's back.
func (w *world) rotate(ctx context.Context) error {
	e, way, down := w.anyEdge(), w.random.IntN(3), w.random.IntN(3) == 0
	if down {
		e.Kill()
	}
	err := w.feed()
	old := e.nextRotation()
	content, unread := os.ReadFile(e.log)
	if way == 0 {
		err = errors.Join(err, unread, os.WriteFile(old, content, 0o600), os.Truncate(e.log, 0))
	} else {
		err = errors.Join(err, unread, os.Rename(e.log, old), os.WriteFile(e.log, nil, 0o600))
	}
	if way == 2 {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(content) // it writes to memory
		err = errors.Join(err, packer.Close(), os.WriteFile(old+".gz", packed.Bytes(), 0o600), os.Remove(old))
	}
	if down {
		err = errors.Join(err, w.feed(), e.start(ctx))
	}
	return err
}

// nextRotation returns the name that the log gets when it is next rotated.
func (e *edge) nextRotation() string {
	e.rotations++
	return fmt.Sprintf("%s-%s", e.log, time.Date(2024, time.January, e.rotations, 0, 0, 0, 0, time.UTC).Format("20060102"))
}

func (w *world) importAgain(ctx context.Context) error {
	e := w.anyEdge()
	_, err := w.Run(ctx, "import", "--as", e.agent, e.log)
	return err
}

// fillHub waits until status says why events wait, and has the hub try to seal meanwhile.
func (w *world) fillHub(ctx context.Context) error {
	disk := w.disks["hub"]
	err := errors.Join(disk.fill(w.random.Int64N(8<<10)), w.meanwhile(), w.feed())
	if w.random.IntN(3) == 0 {
		err = errors.Join(err, w.killHub(ctx))
	}
	if w.random.IntN(4) == 0 {
		brief, cancel := context.WithTimeout(ctx, outage)
		defer cancel()
		_, _ = w.client.Seal(brief) // it may or may not fit
	}
	err = errors.Join(err, disk.fill(0), rig.Await(ctx, func() (bool, error) {
		status, err := w.client.Status(ctx)
		return strings.Contains(strings.Join(status.Warnings, "\n"), "is full"), errors.Join(err, disk.fill(0))
	}))
	// The hub looks twice a second, and goes on sooner if it has seen why a write failed.
	time.Sleep(600 * time.Millisecond)
	return errors.Join(err, disk.makeRoom())
}

func (w *world) fillAgent(ctx context.Context) error {
	e := w.anyEdge()
	disk := w.disks[e.name]
	err := errors.Join(disk.fill(0), w.meanwhile(), w.meanwhile())
	if w.random.IntN(3) == 0 {
		e.Kill()
		err = errors.Join(err, e.start(ctx))
	}
	return errors.Join(err, disk.makeRoom())
}
