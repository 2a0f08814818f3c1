package main

import (
	"fmt"
	"os"
	"syscall"
)

const diskSize = 1 << 30

// A disk is a file system in memory, which can be made full at once.
type disk struct{ dir string }

func mountDisk(dir string) (*disk, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return &disk{dir}, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("mode=700,size=", diskSize))
}

// fill shrinks the disk to what it holds, and a little room.
func (d *disk) fill(room int64) (err error) {
	for range 100 { // it is refused if more has been written meanwhile
		var used syscall.Statfs_t
		if err = syscall.Statfs(d.dir, &used); err == nil {
			err = d.resize(int64(float64(used.Blocks-used.Bfree)*float64(used.Bsize)) + room)
		}
		if err == nil {
			break
		}
	}
	return err
}

func (d *disk) makeRoom() error { return d.resize(diskSize) }

func (d *disk) resize(size int64) error {
	return syscall.Mount("tmpfs", d.dir, "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("size=", size))
}

func (d *disk) unmount() { _ = syscall.Unmount(d.dir, syscall.MNT_DETACH) }
