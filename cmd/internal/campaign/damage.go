package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

type storedFile struct {
	path string
	size int64
}

// files returns those that match a pattern and are not empty, in the order of their numbers.
func (w *world) files(pattern string) (files []storedFile) {
	paths, _ := filepath.Glob(w.Path(pattern)) // the patterns are well formed
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			files = append(files, storedFile{path, info.Size()})
		}
	}
	slices.SortFunc(files, func(a, b storedFile) int { return cmp.Or(len(a.path)-len(b.path), strings.Compare(a.path, b.path)) })
	return files
}

func (w *world) lastFile(pattern string) (storedFile, error) {
	files := w.files(pattern)
	if len(files) == 0 {
		return storedFile{}, fmt.Errorf("no file matches %s", pattern)
	}
	return files[len(files)-1], nil
}

// flipBit changes one bit of one file, which is as often the newest as any other.
func (w *world) flipBit(pattern string) error {
	target, err := w.lastFile(pattern)
	if err != nil {
		return err
	}
	if files := w.files(pattern); w.random.IntN(2) == 0 {
		target = files[w.random.IntN(len(files))]
	}
	file, err := os.OpenFile(target.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	at, bit, data := w.random.Int64N(target.size), w.random.IntN(8), []byte{0}
	if _, err := file.ReadAt(data, at); err != nil {
		return err
	}
	data[0] ^= 1 << bit
	_, err = file.WriteAt(data, at)
	return errors.Join(err, appendTo(w.hub.Output, fmt.Sprintf("--- flipped bit %d of byte %d of %d in %s\n", bit, at, target.size, target.path)))
}

// flip damages a file of a hub that is killed, stopped or running.
func flip(pattern string) func(*world, context.Context) error {
	return func(w *world, ctx context.Context) (err error) {
		running := false
		switch way := w.random.IntN(3); {
		case way == 0 || strings.HasSuffix(pattern, "index.db"): // which only a clean stop is sure to write
			_, err = w.hub.Stop()
		case way == 1 || strings.HasSuffix(pattern, ".gen") || strings.HasSuffix(pattern, ".journal"):
			// A write to a mapped generation would change the hub's memory, which a bad disk does not.
			w.hub.Kill()
		default:
			running = true
		}
		if err = errors.Join(err, w.flipBit(pattern)); err == nil && !running {
			err = w.startHub(ctx)
		}
		if err = errors.Join(err, w.feed()); err == nil {
			err = w.repair(ctx)
		}
		if err != nil || !strings.HasSuffix(pattern, ".blk") {
			return err
		}
		// The server drops the rest of a damaged block at its next unclean start, which must not meet another fault.
		if err := w.killHub(ctx); err != nil {
			return err
		}
		return w.repair(ctx)
	}
}

// repair makes sure that the next fault meets two whole copies.
func (w *world) repair(ctx context.Context) error {
	if err := errors.Join(w.revokeRetired(ctx), w.settle(ctx)); err != nil {
		return err
	}
	return w.verify(ctx, true)
}

// truncation cuts anything from a byte to all from the end of a stream.
func truncation(pattern string) func(*world, context.Context) error {
	return func(w *world, ctx context.Context) error {
		w.hub.Kill()
		last, err := w.lastFile(pattern)
		if err != nil {
			return err
		}
		cut := min(last.size, 1+w.random.Int64N(4<<w.random.IntN(18)))
		if err := errors.Join(os.Truncate(last.path, last.size-cut), w.startHub(ctx)); err != nil {
			return err
		}
		return w.repair(ctx)
	}
}

// loseTail is a power cut on a disk that only pretends to sync. The hub is left with no
// trace of its last events, unless a generation has them, and the agents must notice.
func (w *world) loseTail(ctx context.Context) error {
	if err := w.settle(ctx); err != nil {
		return err
	}
	earlier := w.traffic.written()
	w.hub.Signal(syscall.SIGSTOP)
	files := slices.Concat(w.files("hub/jetstream/*/streams/*_INTAKE/msgs/*.blk"), w.files("hub/*.journal"))
	w.hub.Signal(syscall.SIGCONT)
	if err := errors.Join(w.feed(), w.settle(ctx)); err != nil {
		return err
	}
	w.hub.Kill()
	w.checker.forget(earlier)
	for _, file := range files {
		if info, err := os.Stat(file.path); err == nil && info.Size() > file.size {
			if err := os.Truncate(file.path, file.size); err != nil {
				return err
			}
		}
	}
	if err := w.startHub(ctx); err != nil {
		return err
	}
	return w.repair(ctx)
}

// flipSpool waits until the hub has all the views posted, since until then the spool is their only copy.
func (w *world) flipSpool(ctx context.Context) error {
	if err := errors.Join(w.settle(ctx), w.feed()); err != nil {
		return err
	}
	e := w.anyEdge()
	e.Kill()
	return errors.Join(w.flipBit(e.name+"/spool/*/*.db"), e.start(ctx))
}
