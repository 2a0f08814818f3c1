package follow

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/viewtally/viewtally/internal/event"
)

const (
	// settleTime is how long a rotated file must rest before it is taken to be
	// finished, and a compressed one waits before it is read.
	settleTime = time.Second
	// linger keeps a rotated or deleted file open for a server that has yet to reopen its log.
	linger = 2 * time.Second
	// strayLinger does that for one that has moved out of sight, and could not be found again.
	strayLinger = 2 * time.Hour
)

// A fileID tells files apart for as long as they exist.
type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{widen(stat.Dev), stat.Ino}
}

// widen takes a field whose type differs from system to system.
func widen[T int32 | uint32 | uint64](n T) uint64 { return uint64(n) }

// descriptorShare returns how many logs may be held open.
func descriptorShare() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 16
	}
	return int(min(limit.Cur/4, 4096))
}

// A stamp changes when a file does.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"` // Unix nanoseconds
}

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// A file is one file of a log, under whatever name it has now.
type file struct {
	id     fileID
	log    *log
	path   string
	listed bool     // whether the last scan found it
	handle *os.File // nil while closed

	stamp     stamp
	changed   time.Time
	due       bool // whether it may hold something unread
	notBefore time.Time
	failing   bool

	content
}

// content is what has been learnt by reading a file. It is forgotten when the
// file turns out to hold something else.
type content struct {
	packed  bool    // compressed or in UTF-16, and so only to be read from its start
	search  *search // until the first request is found
	opening opening // that request
	source  event.Source
	twin    int // how many files with that source it has proved to differ from
	cursor  *cursor

	wasUnread  bool      // the cursor's Unread, before this file had it
	shortSince time.Time // since when it has ended before the cursor's place
}

func (file *file) isCurrent() bool { return file.log.current == file }

// observe notes whether a file has changed.
func (f *Follower) observe(file *file, info fs.FileInfo) {
	now := stampOf(info)
	if now == file.stamp {
		return
	}
	first := file.changed.IsZero()
	if file.changed = time.Now(); first && info.ModTime().Before(file.changed) {
		file.changed = info.ModTime()
	}
	file.stamp = now
	switch {
	case !file.packed:
		file.notBefore = time.Time{}
		if c := file.cursor; c != nil && now.Size > c.end() {
			f.setUnread(c, true)
		}
	case !file.due || time.Until(file.notBefore) > settleTime:
		file.notBefore = file.changed.Add(settleTime)
		fallthrough
	default:
		f.forget(file)
	}
	file.due = true
}

// forget makes a file a stranger again.
func (f *Follower) forget(file *file) {
	f.stopUnpacking(file)
	file.content, file.due = content{packed: file.packed}, true
}

// open returns errMoved if the file's path has come to name another.
func (f *Follower) open(file *file) error {
	if file.handle != nil {
		return nil
	}
	// Should the path have become a pipe, opening it must not wait.
	handle, err := os.OpenFile(file.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if os.IsNotExist(err) {
		return errMoved
	} else if err != nil {
		return err
	}
	if info, err := handle.Stat(); err != nil || idOf(info) != file.id {
		handle.Close()
		return errMoved
	}
	file.handle = handle
	f.opened++
	return nil
}

// rest closes a file unless there is a reason to hold it, and room to.
func (f *Follower) rest(file *file) {
	if file.handle == nil || f.unpacking != nil && f.unpacking.file == file {
		return
	}
	quiet := time.Since(file.changed)
	wanted := file.due || file.isCurrent() || quiet < linger || !file.listed && quiet < strayLinger && !isDeleted(file.handle)
	if !wanted || f.opened > f.maxOpen && file.listed {
		f.release(file)
	}
}

func isDeleted(handle *os.File) bool {
	info, err := handle.Stat()
	return err != nil || info.Sys().(*syscall.Stat_t).Nlink == 0
}

func (f *Follower) release(file *file) {
	f.stopUnpacking(file)
	if file.handle != nil {
		file.handle.Close()
		file.handle = nil
		f.opened--
	}
}
