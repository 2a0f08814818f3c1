package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/viewtally/viewtally/jetstream"
)

// rewrite replaces a file with an edited one in one step, as sed -i does, at times behind its agent's back.
// The hub must have the lines first, or else those that the edit removes would be lost.
func (w *world) rewrite(ctx context.Context, e *edge, path string, edit func(lines []string) []string) error {
	if err := w.settle(ctx); err != nil {
		return err
	}
	down := w.random.IntN(3) == 0
	if down {
		e.Kill()
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	edited := strings.Join(edit(slices.Collect(strings.Lines(string(content)))), "")
	scratch := w.Path("edited")
	err = errors.Join(os.WriteFile(scratch, []byte(edited), 0o600), os.Rename(scratch, path), w.feed())
	if down {
		err = errors.Join(err, e.start(ctx))
	}
	return err
}

func (w *world) deleteLines(ctx context.Context) error {
	e := w.anyEdge()
	return w.rewrite(ctx, e, e.log, func(lines []string) []string {
		for range min(3, len(lines)/10) {
			line := w.random.IntN(len(lines))
			lines = slices.Delete(lines, line, line+1)
		}
		return lines
	})
}

func (w *world) trim(ctx context.Context) error {
	e := w.anyEdge()
	return w.rewrite(ctx, e, e.log, func(lines []string) []string { return lines[w.random.IntN(len(lines)/2+1):] })
}

var address = regexp.MustCompile(`^\S+`)

func (w *world) anonymise(ctx context.Context) error {
	e := w.anyEdge()
	old := e.nextRotation()
	if err := errors.Join(os.Rename(e.log, old), os.WriteFile(e.log, nil, 0o600)); err != nil {
		return err
	}
	return w.rewrite(ctx, e, old, func(lines []string) []string {
		for i, line := range lines {
			lines[i] = address.ReplaceAllString(line, "2001:db8::")
		}
		return lines
	})
}

// importCopy sends a log under another name and path, while its agent may still be sending it.
func (w *world) importCopy(ctx context.Context) error {
	content, err := os.ReadFile(w.anyEdge().log)
	if err != nil {
		return err
	}
	path := w.Path("copy.txt")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	_, err = w.Run(ctx, "import", "--as", "laptop", path)
	return err
}

// rename starts an agent again as a container would: under a new name, with an empty spool.
func (w *world) rename(ctx context.Context) error {
	// Until they are sealed, the old spool may be needed for the views that were posted.
	if err := w.prime(ctx); err != nil {
		return err
	}
	e := w.anyEdge()
	e.Kill()
	if _, err := w.Run(ctx, "revoke", e.agent); err != nil {
		return err
	}
	e.renames++
	e.agent = fmt.Sprintf("%s-%d", e.name, e.renames)
	invite, err := w.Invite(ctx, e.agent)
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(invite, w.Path(e.name+".invite")), empty(w.Path(e.name)), w.feed(), e.start(ctx))
}

// revokeRetired does as status advises for an agent that was renamed. The hub keeps
// one copy of each agent's state, so damage can bring back the state of an old name.
func (w *world) revokeRetired(ctx context.Context) error {
	status, err := w.client.Status(ctx)
	for _, agent := range status.Agents {
		if err == nil && !slices.ContainsFunc(w.edges, func(e *edge) bool { return e.agent == agent.Name }) {
			_, err = w.Run(ctx, "revoke", agent.Name)
		}
	}
	return err
}

// restore takes the hub back to a backup from before some events that it has sealed. The agents must notice.
func (w *world) restore(ctx context.Context) error {
	if err := w.settle(ctx); err != nil {
		return err
	}
	earlier, backup := w.traffic.written(), w.Path("hub.backup")
	if _, err := w.Run(ctx, "backup", backup); err != nil {
		return err
	}
	if err := errors.Join(w.feed(), w.prime(ctx)); err != nil {
		return err
	}
	w.pause(2 * jetstream.HeartbeatInterval) // in which the agents may learn of the seal, and empty their spools
	w.hub.Kill()
	w.checker.forget(earlier)
	if err := empty(w.Path("hub")); err != nil {
		return err
	}
	if _, err := w.Run(ctx, "restore", backup, "--data", w.Path("hub")); err != nil {
		return err
	}
	if err := w.startHub(ctx); err != nil {
		return err
	}
	return w.prime(ctx)
}

// empty removes what is in a folder, which may be a mount point.
func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}
