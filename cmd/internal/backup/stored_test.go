package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/agent"
	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/freeport"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

// Each zip file in testdata has a hub's folder as a crash would leave it, its
// backup, and an agent's folder with one view unsent. Their keys open nothing else.
var store = flag.String("store", "", "write the data of this version to testdata/`NAME`.zip")

// What writeStored leaves: 20 views of /v/clip0, 10 of /v/clip2, and 3 from the agent's log.
const storedViews, unsentViews = 33, 1

func TestTheDataOfEveryFormatVersionOpens(t *testing.T) {
	current := writeStored(t)
	if *store != "" {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		testkit.Must(t, errors.Join(archive.AddFS(os.DirFS(current)), archive.Close()))
		testkit.Must(t, os.WriteFile(filepath.Join("testdata", *store+".zip"), packed.Bytes(), 0o644))
	}
	unstored := formatsIn(t, os.DirFS(current))
	paths, _ := filepath.Glob("testdata/*.zip")
	for _, path := range paths {
		archive, err := zip.OpenReader(path)
		testkit.Must(t, err)
		dir := t.TempDir()
		testkit.Must(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
		stored := formatsIn(t, os.DirFS(dir))
		maps.DeleteFunc(unstored, func(format string, _ bool) bool { return stored[format] })
		t.Run(filepath.Base(path), func(t *testing.T) { openStored(t, dir) })
	}
	for format := range unstored {
		t.Errorf("testdata lacks format %q; add a sample with: go test ./cmd/internal/backup -run Format -store NAME", format)
	}
}

// formatsIn finds the magic and version of every envelope.
func formatsIn(t *testing.T, files fs.FS) map[string]bool {
	t.Helper()
	found, header := map[string]bool{}, regexp.MustCompile("VT[a-z][\x01-\x09]")
	testkit.Must(t, fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(files, path) // a folder has none
		for _, match := range header.FindAll(data, -1) {
			found[string(match)] = true
		}
		return err
	}))
	return found
}

func runAgent(t *testing.T, config agent.Config) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- agent.Run(ctx, config) }()
	return func() { cancel(); testkit.Must(t, <-ended) }
}

func awaitViews(t *testing.T, h *hubtest.Hub, views int64) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if total := h.All().Total; total.Views != views {
			return fmt.Errorf("the hub has %d views, want %d", total.Views, views)
		}
		return nil
	})
}

func writeStored(t *testing.T) (dir string) {
	t.Helper()
	dir, log := t.TempDir(), filepath.Join(t.TempDir(), "access.log")
	h := hubtest.Start(t, hub.Config{})
	invite := hubtest.Ask[jetstream.Invite](h, api.InviteSubject, api.InviteRequest{Name: "edge"})
	testkit.Must(t, invite.Write(filepath.Join(dir, "edge.invite")))
	h.Send("a", views(0, 30)...)
	hubtest.Ask[api.Catalogue](h, api.TrackSubject, api.TrackRequest{Videos: []api.Tracked{{Video: "/v/clip0", Title: "Clip"}}})
	hubtest.Ask[api.Change](h, api.RulesSetSubject, api.RulesRequest{Text: "min_bytes = 10\n", Yes: true})
	hubtest.Ask[api.Change](h, api.RetractSubject, api.RetractRequest{Video: "/v/clip1", Reason: "sample", Yes: true})

	var lines []byte
	for n := range 3 {
		lines = fmt.Appendf(lines, `192.0.2.%d - - [02/Nov/2026:10:00:00 +0000] "GET /v/small.mp4 HTTP/1.1" 200 20 "-" "Mozilla/5.0"`+"\n", n)
	}
	address, err := freeport.Loopback()
	testkit.Must(t, errors.Join(err, os.WriteFile(log, lines, 0o600)))
	stop := runAgent(t, agent.Config{Invite: invite, Data: filepath.Join(dir, "agent"), Logs: []string{log}, HTTP: address})
	awaitViews(t, h, storedViews-10)
	h.RunBatch()
	_, err = Save(t.Context(), h.Client, filepath.Join(dir, "backup"))
	testkit.Must(t, err)
	for n := range 10 {
		h.Send("b", views(300+3*n, 301+3*n)...)
	}
	testkit.Must(t, os.CopyFS(filepath.Join(dir, "hub"), os.DirFS(h.Config.Data)))
	h.Stop()

	reply, err := http.Post("http://"+address+"/v1/views", "application/json", strings.NewReader(`{"video":"unsent"}`))
	testkit.Must(t, err)
	reply.Body.Close()
	stop()
	return dir
}

func openStored(t *testing.T, dir string) {
	h := hubtest.Start(t, hub.Config{Data: filepath.Join(dir, "hub")})
	h.Settle()
	if top := h.All(); top.Generation == 0 || top.Total.Views != storedViews || top.Videos[0].Title != "Clip" {
		t.Fatalf("the hub answers %+v", top)
	}
	if found := hubtest.Ask[api.Verification](h, api.VerifySubject, api.VerifyRequest{}); !found.Whole {
		t.Errorf("verify found %+v", found)
	}
	invite, err := jetstream.ReadInvite(filepath.Join(dir, "edge.invite"))
	testkit.Must(t, err)
	invite.URL = h.Invite().URL
	defer runAgent(t, agent.Config{Invite: invite, Data: filepath.Join(dir, "agent"), HTTP: "127.0.0.1:0"})()
	awaitViews(t, h, storedViews+unsentViews)
	h.RunBatch()
	awaitViews(t, h, storedViews+unsentViews)

	if total := restored(t, filepath.Join(dir, "backup")).All().Total; total.Views != storedViews-10 {
		t.Errorf("the backup has %+v", total)
	}
}
