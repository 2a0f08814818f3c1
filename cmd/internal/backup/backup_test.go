package backup

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/datadir"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

func views(from, to int) (events []event.Event) {
	for n := from; n < to; n++ {
		events = append(events, event.Event{Position: uint64(n), Viewer: uint64(n), Time: 1_793_577_600_000, Path: fmt.Appendf(nil, "/v/clip%d.mp4", n%3), Status: 200, Bytes: 2000})
	}
	return events
}

func save(tb testing.TB, h *hubtest.Hub) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "hub.backup")
	_, err := Save(tb.Context(), h.Client, path)
	testkit.Must(tb, err)
	return path
}

func restored(t *testing.T, path string) *hubtest.Hub {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "hub")
	_, err := Restore(t.Context(), path, dir)
	testkit.Must(t, err)
	h := hubtest.Start(t, hub.Config{Data: dir})
	h.RunBatch()
	return h
}

func smallBackup(tb testing.TB) []byte {
	tb.Helper()
	h := hubtest.Start(tb, hub.Config{})
	h.Send("a", views(0, 10)...)
	data, err := os.ReadFile(save(tb, h))
	testkit.Must(tb, err)
	h.Stop()
	return data
}

func TestARestoredHubGivesTheSameFiguresToTheSameInvites(t *testing.T) {
	old := hubtest.Start(t, hub.Config{})
	reader := hubtest.Ask[jetstream.Invite](old, api.InviteSubject, api.InviteRequest{Name: "board", Role: jetstream.Reader})
	old.Send("a", views(0, 100)...)
	hubtest.Ask[api.Catalogue](old, api.TrackSubject, api.TrackRequest{Videos: []api.Tracked{{Video: "/v/clip0", Title: "Clip"}}})
	hubtest.Ask[api.Change](old, api.RetractSubject, api.RetractRequest{Video: "/v/clip1", Reason: "test", Yes: true})
	old.Send("b", views(100, 130)...)
	old.RunBatch()
	want, path := old.All(), save(t, old)
	old.Send("b", views(130, 140)...)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}

	h := restored(t, path)
	h.Send("a", views(0, 100)...)
	for _, invite := range []jetstream.Invite{reader, old.Invite()} {
		invite.URL = h.Invite().URL
		client, err := api.Connect(invite)
		testkit.Must(t, err)
		got, err := client.Top(t.Context(), api.TopRequest{})
		if client.Close(); err != nil || !got.Exact || got.Total != want.Total || !reflect.DeepEqual(got.Videos, want.Videos) {
			t.Errorf("%s got %+v, %v; want %+v", invite.Name, got, err, want)
		}
	}
	if found := hubtest.Ask[api.Verification](h, api.VerifySubject, api.VerifyRequest{}); !found.Whole || !bytes.Equal(h.Invite().ViewerKey, old.Invite().ViewerKey) {
		t.Errorf("the restored hub has another key, or damage: %+v", found)
	}
}

func TestAGapSurvivesABackup(t *testing.T) {
	old := hubtest.Start(t, hub.Config{})
	old.Send("a", views(0, 10)...)
	old.Stop()
	testkit.Must(t, errors.Join(os.RemoveAll(filepath.Join(old.Config.Data, "segments")), os.RemoveAll(filepath.Join(old.Config.Data, "jetstream"))))
	old.Resume()
	h := restored(t, save(t, old))
	if top := h.All(); top.Exact || !strings.Contains(fmt.Sprint(top.Warnings), "10 events of agent a") {
		t.Errorf("the restored hub answers %+v", top.Basis)
	}
}

func TestABackupReplacesOnlyABackup(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	path := save(t, h)
	if _, err := Save(t.Context(), h.Client, path); err != nil {
		t.Errorf("a second backup: %v", err)
	}
	testkit.Must(t, os.WriteFile(path, []byte("my notes"), 0o600))
	for _, target := range []string{path, filepath.Dir(path)} {
		if _, err := Save(t.Context(), h.Client, target); err == nil || !strings.Contains(err.Error(), "is not a backup") {
			t.Errorf("a backup to %s gave: %v", target, err)
		}
	}
}

func TestRestoreRefusesAFolderInUseOrNotEmpty(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	path := save(t, h)
	refused := func(dir, why string) {
		t.Helper()
		before, _ := filepath.Glob(dir + "/*")
		_, err := Restore(t.Context(), path, dir)
		if after, _ := filepath.Glob(dir + "/*"); err == nil || !strings.Contains(err.Error(), why) || !slices.Equal(before, after) {
			t.Errorf("got %v, and %q from %q; want %q", err, after, before, why)
		}
	}
	refused(h.Config.Data, "locked")
	h.Stop()
	refused(h.Config.Data, "not empty")
	refused(filepath.Dir(path), "not empty")

	killed := t.TempDir()
	testkit.Must(t, datadir.MarkUnfinished(killed))
	if err := hub.Run(t.Context(), hub.Config{Data: killed, Listen: "127.0.0.1:0"}); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("a hub on a half-restored folder gave: %v", err)
	}
}

// tryRestore checks that a failure leaves nothing, and that nothing lands outside the folder.
func tryRestore(t *testing.T, data []byte) error {
	t.Helper()
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "backup"), data, 0o600))
	_, err := Restore(t.Context(), filepath.Join(dir, "backup"), filepath.Join(dir, "new", "hub"))
	if left, _ := os.ReadDir(dir); len(left) > 2 || err != nil && len(left) > 1 {
		t.Fatalf("%v is left, after the error %v", left, err)
	}
	return err
}

func TestACutOrDamagedBackupLeavesNothingBehind(t *testing.T) {
	whole := smallBackup(t)
	end := bytes.LastIndex(whole, []byte(`"checksum"`))
	for at := 0; at < end; at += 256 {
		if tryRestore(t, whole[:at]) == nil {
			t.Errorf("the first %d bytes were restored", at)
		}
	}
	for at := 0; at < end; at += 37 {
		damaged := slices.Clone(whole)
		if damaged[at] ^= 2; whole[at] != 0 && tryRestore(t, damaged) == nil { // zeros may be padding
			t.Errorf("a backup damaged at byte %d was restored", at)
		}
	}
}

func pack(entries ...[2]string) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		_ = archive.WriteHeader(&tar.Header{Name: entry[0], Size: int64(len(entry[1]))})
		_, _ = archive.Write([]byte(entry[1]))
	}
	archive.Close()
	return out.Bytes()
}

func TestRestoreNamesWhatItCannotRead(t *testing.T) {
	newer := format
	newer.Version++
	for why, data := range map[string][]byte{
		"backup was written by a newer": pack([2]string{firstEntry, string(newer.Wrap(nil))}),
		"which no backup does":          pack([2]string{firstEntry, string(format.Wrap(nil))}, [2]string{"../../x", "x"}),
		"not a file that":               []byte("my notes"),
	} {
		if err := tryRestore(t, data); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}

func FuzzRestore(f *testing.F) {
	f.Add(inviteFile, "{}", []byte(`{"segments":1,"lost":[1]}`))
	f.Add("segments/000000000001.seg", "VTs", []byte(`{"checksum":1}`))
	f.Fuzz(func(t *testing.T, name, content string, manifest []byte) {
		_ = tryRestore(t, pack([2]string{firstEntry, string(format.Wrap(nil))}, [2]string{name, content}, [2]string{lastEntry, string(format.Wrap(manifest))}))
	})
}

func TestARestoredHubSoonNeedsOnlyItsStreams(t *testing.T) {
	old := hubtest.Start(t, hub.Config{})
	old.Send("a", views(0, 10)...)
	h := restored(t, save(t, old))
	h.Stop()
	paths, _ := filepath.Glob(h.Config.Data + "/*")
	for _, path := range paths {
		if filepath.Base(path) != "jetstream" {
			testkit.Must(t, os.RemoveAll(path))
		}
	}
	h.Resume()
	h.RunBatch()
	if top := h.All(); !top.Exact || top.Total.Views != 10 {
		t.Errorf("the hub answers %+v and %+v", top.Total, top.Basis)
	}
}
