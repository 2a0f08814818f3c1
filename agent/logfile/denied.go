package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"syscall"
)

// ExplainDenied adds the remedy to an error that says a log may not be read.
// That depends on the mode of the log, or of the folder that hides it.
func ExplainDenied(err error) error {
	denied, hasPath := errors.AsType[*fs.PathError](err)
	if !hasPath || !errors.Is(err, os.ErrPermission) {
		return err
	}
	const remedy = "run as a user who may read it"
	path, info := nearestVisible(denied.Path)
	if info == nil {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	join := groupRemedy(info)
	switch mode := info.Mode().Perm(); {
	case info.IsDir() && mode&0o010 == 0:
		return fmt.Errorf(`%w; the folder %s has mode %04o, so "chmod g+rx" it, and %s: %s`, err, path, mode, remedy, join)
	case !info.IsDir() && mode&0o040 == 0:
		return fmt.Errorf(`%w; it has mode %04o, so "chmod g+r" it and its rotated files `+
			`(Caddy, whose default is 0600, keeps the new mode when it rolls the log), and %s: %s`, err, mode, remedy, join)
	}
	return fmt.Errorf("%w; %s: %s", err, remedy, join)
}

// nearestVisible returns a path itself if it can be looked at, or else the nearest folder above it that can.
func nearestVisible(path string) (string, fs.FileInfo) {
	for {
		info, err := os.Stat(path)
		if err == nil || path == filepath.Dir(path) {
			return path, info
		}
		path = filepath.Dir(path)
	}
}

// groupRemedy says which group to join. It is never root's, which opens far more than logs.
func groupRemedy(info fs.FileInfo) string {
	const join = "one in the group %s (under systemd, SupplementaryGroups=%[1]s)"
	name := fmt.Sprint(info.Sys().(*syscall.Stat_t).Gid)
	if name == "0" {
		return fmt.Sprintf(`after "chgrp adm", `+join, "adm")
	}
	if group, err := user.LookupGroupId(name); err == nil {
		name = group.Name
	}
	return fmt.Sprintf(join, name)
}
