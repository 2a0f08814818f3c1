// Package datadir gives one process at a time the use of a data folder.
package datadir

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock creates dir if need be, for its owner's eyes only, and holds it until
// the result is closed or the process ends.
func Lock(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w; choose another with --data", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder: %w; run as its owner, or choose another with --data", err)
	}
	if !locked {
		return nil, fmt.Errorf("data folder %s is locked by another viewtally; stop that one, or choose another folder with --data", dir)
	}
	if err := checkFinished(dir); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}
