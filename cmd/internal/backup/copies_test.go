package backup

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func TestACopyOfALogThatTheFirstReleaseStoredIsRecognised(t *testing.T) {
	archive, err := zip.OpenReader("testdata/formats-1.zip")
	testkit.Must(t, err)
	dir := t.TempDir()
	testkit.Must(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
	h := hubtest.Start(t, hub.Config{Data: filepath.Join(dir, "hub")})
	h.Settle()
	before := h.All().Total

	// The stored log had the first three of these lines.
	var lines []byte
	for n := range 4 {
		lines = fmt.Appendf(lines, `192.0.2.%d - - [02/Nov/2026:10:00:00 +0000] "GET /v/small.mp4 HTTP/1.1" 200 20 "-" "Mozilla/5.0"`+"\n", n)
	}
	log := filepath.Join(dir, "copy.log")
	testkit.Must(t, os.WriteFile(log, lines, 0o600))
	invite := hubtest.Ask[jetstream.Invite](h, api.InviteSubject, api.InviteRequest{Name: "renamed"})
	defer runAgent(t, agent.Config{Invite: invite, Data: t.TempDir(), Logs: []string{log}})()
	awaitViews(t, h, before.Views+1)
	if requests := h.All().Total.Requests; requests != before.Requests+1 {
		t.Errorf("the hub had %d requests, and has %d", before.Requests, requests)
	}
}
