package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/viewtally/viewtally/agent/logfile"
)

// A sighting is one file that belongs to a followed log.
type sighting struct {
	base, path string
	named      bool // by a pattern, rather than found as a rotated sibling
	info       fs.FileInfo
}

// A lister finds the files that patterns stand for.
type lister struct {
	// Both last for one listing. Working out a base path is slow, so the
	// listing before is asked first.
	folders       map[string]map[string][]string // each one's files, by base path
	bases, before map[string]string
}

// A listing is all that was found, and what was wrong with each pattern or path.
type listing struct {
	sightings []sighting
	awaited   []string // the base paths of logs that are named and absent
	problems  map[string]string
}

// list looks for the patterns' files. A glob goes on standing for the known
// logs that it matches, even while only their rotated siblings exist.
func (l *lister) list(patterns []string, known map[string]bool) listing {
	l.folders, l.bases, l.before = map[string]map[string][]string{}, make(map[string]string, len(l.bases)), l.bases
	found := listing{sightings: make([]sighting, 0, len(l.before)), problems: map[string]string{}}
	for _, pattern := range patterns {
		if _, err := os.Lstat(pattern); err == nil || !strings.ContainsAny(pattern, "*?[{") {
			if !l.add(&found, pattern) {
				found.awaited = append(found.awaited, l.baseOf(pattern))
				found.problems[pattern] = pattern + " does not exist; it is read as soon as it does; if it should by now, check the path"
			}
			continue
		}
		paths, _ := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly()) // Check has passed the pattern
		if len(paths) == 0 {
			found.problems[pattern] = "no file matches " + pattern + "; any is read as soon as it does; check the pattern, and that the agent may list its folder"
		}
		matched := make(map[string]bool, len(paths))
		for _, path := range paths {
			matched[path] = true
			l.add(&found, path)
		}
		for base := range known {
			if !matched[base] && doublestar.PathMatchUnvalidated(pattern, base) {
				l.add(&found, base)
			}
		}
	}
	return found
}

// add lists a named path with its siblings, and reports whether it exists.
func (l *lister) add(found *listing, path string) (exists bool) {
	base := l.baseOf(path)
	exists, isLink := found.see(sighting{base: base, path: path, named: true})
	if base != path {
		return exists
	}
	siblings := l.siblings(path)
	// A link's target is rotated where it lies, as in Kubernetes.
	if isLink {
		if target, err := filepath.EvalSymlinks(path); err == nil && l.baseOf(target) == target {
			siblings = slices.Concat(siblings, l.siblings(target))
		}
	}
	for _, sibling := range siblings {
		if sibling != path {
			found.see(sighting{base: base, path: sibling})
		}
	}
	return exists
}

func (found *listing) see(s sighting) (exists, isLink bool) {
	var err error
	s.info, err = os.Lstat(s.path)
	isLink = err == nil && s.info.Mode()&fs.ModeSymlink != 0
	if isLink {
		s.info, err = os.Stat(s.path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, isLink
	case err != nil:
		found.problems[s.path] = cannotRead(err)
	case s.info.Mode().IsRegular():
		found.sightings = append(found.sightings, s)
	case s.named:
		found.problems[s.path] = s.path + " is not a regular file, and cannot be followed; have the server log to a file"
	}
	return true, isLink
}

func cannotRead(err error) string {
	return fmt.Sprintf("a log cannot be read, and is tried again until it can: %v", logfile.ExplainDenied(err))
}

func (l *lister) siblings(base string) []string {
	folder := filepath.Dir(base)
	if l.folders[folder] == nil {
		l.folders[folder] = map[string][]string{}
		entries, _ := os.ReadDir(folder) // the log itself can be read without listing its folder
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			of := l.baseOf(path)
			l.folders[folder][of] = append(l.folders[folder][of], path)
		}
	}
	return l.folders[folder][base]
}

func (l *lister) baseOf(path string) string {
	base, known := l.before[path]
	if !known {
		base = logfile.BasePath(path)
	}
	l.bases[path] = base
	return base
}

// covers reports whether a pattern stands for files with a base path.
func covers(pattern, base string) bool {
	return logfile.BasePath(pattern) == base || doublestar.PathMatchUnvalidated(pattern, base)
}
