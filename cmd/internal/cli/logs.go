package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/viewtally/viewtally/agent/logfile"
)

// ExpandLogs turns paths and globs into the files to read, in the order given
// and each once. It fails if one of them names no file.
func ExpandLogs(args []string) ([]string, error) {
	var paths []string
	seen := map[string]bool{}
	for _, arg := range args {
		matches, err := expandLog(arg)
		if err != nil {
			return nil, err
		}
		for _, path := range matches {
			if file := resolved(path); !seen[file] {
				seen[file] = true
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

func expandLog(arg string) ([]string, error) {
	if arg == logfile.Stdin {
		return []string{arg}, nil
	}
	info, err := os.Stat(arg)
	switch {
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name the logs in it, such as '%s'", arg, filepath.Join(arg, "*access*"))
	case err == nil:
		return []string{arg}, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, logfile.ExplainDenied(err)
	case !strings.ContainsAny(arg, "*?[{"):
		return nil, fmt.Errorf("%s: %w; check the path", arg, errors.Unwrap(err))
	}
	matches, err := doublestar.FilepathGlob(arg, doublestar.WithFilesOnly())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", arg, err)
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("no file matches %s; check the pattern, and that you may list its folder", arg)
	}
	slices.Sort(matches)
	return matches, nil
}

// resolved returns one name for all the paths that lead to a file.
func resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// A ProgressBar shows how much of some logs has been read.
type ProgressBar struct{ bar *progressbar.ProgressBar }

// Progress returns a bar on standard error, which shows only on a terminal.
func Progress(command *cobra.Command, paths []string) *ProgressBar {
	if !IsTerminal(command.ErrOrStderr()) {
		return &ProgressBar{}
	}
	return &ProgressBar{progressbar.NewOptions64(totalSize(paths),
		progressbar.OptionSetWriter(command.ErrOrStderr()),
		progressbar.OptionSetDescription("reading"),
		progressbar.OptionShowBytes(true),
		progressbar.OptionSetWidth(24),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish())}
}

// totalSize returns the bytes in all files, or -1 if that is not known.
func totalSize(paths []string) (total int64) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return -1
		}
		total += info.Size()
	}
	return max(total, 1)
}

// Add counts bytes as read. It suits logfile.ScanOptions.Progress.
func (p *ProgressBar) Add(bytes int64) {
	if p.bar != nil {
		_ = p.bar.Add64(bytes) // it objects only when a log has grown meanwhile
	}
}

// Close takes the bar off the screen.
func (p *ProgressBar) Close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
