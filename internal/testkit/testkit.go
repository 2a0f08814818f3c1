// Package testkit holds what the tests of several packages share.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/viewtally/viewtally/internal/freeport"
)

// patience is long enough for a loaded machine under the race detector. It
// only ever runs out in a test that fails.
const patience = 90 * time.Second

// Eventually waits until check returns nil, and fails with its last error if it never does.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("still after %v: %v", patience, err)
		}
		time.Sleep(pause)
	}
}

// Need returns the path of an outside program, and skips the test without it.
func Need(tb testing.TB, program string) string {
	tb.Helper()
	for _, name := range []string{program, filepath.Join("/usr/sbin", program)} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	skip(tb, program+" is not installed")
	return ""
}

// Reference returns the folder of logs from real servers and players, which is
// not part of the project, and skips the test without it.
func Reference(tb testing.TB) string {
	tb.Helper()
	dir := os.Getenv("VIEWTALLY_REFERENCE")
	if dir == "" {
		skip(tb, "VIEWTALLY_REFERENCE does not name a folder of reference logs")
	}
	return dir
}

func skip(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("VIEWTALLY_NO_SKIP") != "" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// Must fails the test if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// FreeAddress returns a loopback address that stays free while its server is down.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	address, err := freeport.Loopback()
	Must(tb, err)
	return address
}
