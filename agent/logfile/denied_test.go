package logfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent/logfile"
	"github.com/viewtally/viewtally/internal/testkit"
)

func TestTheRemedyForADeniedLogFollowsItsMode(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "closed"), 0o700))
	for name, mode := range map[string]os.FileMode{"caddy.log": 0o600, "nginx.log": 0o640} {
		path := filepath.Join(dir, name)
		testkit.Must(t, errors.Join(os.WriteFile(path, nil, mode), os.Chmod(path, mode)))
	}
	for name, want := range map[string]string{
		"caddy.log":         `denied; it has mode 0600, so "chmod g+r" it`,
		"nginx.log":         "denied; run as a user who may read it: ",
		"closed/access.log": `closed has mode 0700, so "chmod g+rx" it`,
	} {
		// Root may read anything, so the refusal is made up.
		err := logfile.ExplainDenied(&fs.PathError{Op: "open", Path: filepath.Join(dir, name), Err: fs.ErrPermission})
		if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "SupplementaryGroups=") {
			t.Errorf("%s: got %q, want %q", name, err, want)
		}
	}
}
