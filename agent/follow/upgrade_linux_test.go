package follow_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"
)

// An agent of format version 1 wrote testdata/spool-1.zip, in three runs that
// each ended in a kill, with its hub away. It had read 60 requests. The log of
// the first ten is gone. access.log.1 opens like access.log and was read after
// it, so only the marks tell which has which source.
func TestASpoolOfVersion1IsTakenOver(t *testing.T) {
	r := newRig(t)
	archive, err := zip.OpenReader("testdata/spool-1.zip")
	r.must(err)
	defer archive.Close()
	r.must(os.CopyFS(r.dir, archive))
	// A source depends on its log's path, and this one is the same in any folder.
	t.Chdir(filepath.Join(r.dir, "logs"))
	r.log = "/proc/self/cwd/access.log"
	r.patterns, r.spoolDir, r.Written = []string{r.log}, filepath.Join(r.dir, "spool"), 60

	r.Log(r.log, 5)
	r.start()
	r.collectUntil(func() bool { return r.repeats == 50 }) // an upgrade reads the logs again
	r.wantEachOnceMore()
	r.awaitNoWarning()
	r.stop()
}
