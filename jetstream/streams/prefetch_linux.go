package streams

import "golang.org/x/sys/unix"

// Prefetch has the kernel start to read a record's file, if there is one.
func (a *Archive) Prefetch(number uint64) {
	if file, err := unix.Open(a.Path(a.data, number), unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Fadvise(file, 0, 0, unix.FADV_WILLNEED) // only a hint
		unix.Close(file)
	}
}
