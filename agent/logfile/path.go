// Package logfile reads log files: plain or compressed, in lines, whole or as they grow.
//
// A log keeps its identity and its line numbers through rotation, compression
// and a change of line endings, so reading it again adds nothing.
package logfile

import (
	"hash/crc32"
	"path/filepath"
	"regexp"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// dated matches a day, as 20261102 or 2026-11-02, and whatever gives a time after it.
const dated = `(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?(?:0[1-9]|[12]\d|3[01])(?:[-_T.]?\d+)*Z?`

var (
	compressedPattern = regexp.MustCompile(`(?i)(.)\.(?:gz|zst|zstd|bz2|xz)$`)
	// logrotate, Docker and rotatelogs add a number or a date at the end.
	suffixPattern = regexp.MustCompile(`^(.+?)(?:[-_.]` + dated + `|[-.]\d{10})?(?:\.\d{1,4})?$`)
	// Caddy puts a time, and of late a reason, before the extension.
	caddyPattern = regexp.MustCompile(`^(.+)-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}(?:-[a-z]+)?(\.[^.]+)?$`)
	// logrotate's "extension" puts its number or date there too.
	infixPattern = regexp.MustCompile(`^(.*\D)(?:-` + dated + `|\.\d{1,3})(\.(?:log|json))$`)
)

// BasePath returns the absolute path that a log had before it was rotated and
// compressed. Identities that are stored for good depend on it.
func BasePath(path string) string {
	if path == Stdin {
		return path
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	folder, name := filepath.Split(path)
	// A dated log may be rotated in its turn, and must still end at one name.
	for before := ""; name != before; {
		before = name
		name = compressedPattern.ReplaceAllString(name, "$1")
		name = caddyPattern.ReplaceAllString(name, "$1$2")
		name = infixPattern.ReplaceAllString(name, "$1$2")
		name = suffixPattern.ReplaceAllString(name, "$1")
	}
	return folder + name
}

// LogOf returns the Log of the events that are read under a base path. It is
// stored for good, and is not keyed, so that it outlasts the viewer key.
func LogOf(basePath string) uint32 { return max(crc32.ChecksumIEEE([]byte(basePath)), 1) }
