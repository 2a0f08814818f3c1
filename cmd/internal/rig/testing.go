package rig

import (
	"os"
	"testing"

	"github.com/viewtally/viewtally/internal/testkit"
)

// Main is the TestMain of a package whose tests run the programs. It builds them,
// and whatever more builds, into a temporary folder, which it names in bin.
func Main(m *testing.M, bin *string, more ...func(dir string) error) {
	dir, err := os.MkdirTemp("", "viewtally-bin-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	for _, build := range append(more, Build) {
		if err := build(dir); err != nil {
			panic(err)
		}
	}
	*bin = dir
	m.Run()
}

// TestSite returns a site that lasts as long as a test.
func TestSite(tb testing.TB, bin string) *Site {
	tb.Helper()
	site, err := NewSite(bin, tb.TempDir())
	testkit.Must(tb, err)
	tb.Cleanup(site.Close)
	return site
}
