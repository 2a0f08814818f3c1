package datadir

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const unfinishedFile = "unfinished"

// MarkUnfinished makes Lock refuse a folder until MarkFinished, so that one which
// a crash left half filled is never used.
func MarkUnfinished(dir string) error {
	return renameio.WriteFile(filepath.Join(dir, unfinishedFile), nil, 0o600, renameio.WithTempDir(dir))
}

// MarkFinished undoes MarkUnfinished.
func MarkFinished(dir string) error { return os.Remove(filepath.Join(dir, unfinishedFile)) }

func checkFinished(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, unfinishedFile)); err == nil {
		return fmt.Errorf("a restore into %s did not finish; delete that folder, and restore again", dir)
	}
	return nil
}
