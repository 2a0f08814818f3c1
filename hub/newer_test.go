package hub_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/envelope"
	"github.com/viewtally/viewtally/internal/event"
	"github.com/viewtally/viewtally/internal/testkit"
)

// inNewerFormat returns a stored thing as a later version would have written it.
func inNewerFormat(data []byte) []byte {
	return envelope.Format{Magic: string(data[:3]), Version: data[3] + 1}.Wrap(data[envelope.HeaderSize : len(data)-envelope.ChecksumSize])
}

func TestABatchFromANewerAgentIsKeptAndReported(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	h.Publish("new", inNewerFormat(event.BatchOf(viewsAt(0, 5, 3)...).Encode(nil)))
	h.Publish("old", []byte("junk"))
	h.Send("old", viewsAt(0, 10, 3)...)
	for range 2 {
		h.RunBatch()
		wantTotal(t, h, 10, false)
		stream := hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}).Stream
		if stream.Junk != 1 || len(stream.Gaps) != 1 || stream.Gaps[0].Agent != "new" || !strings.Contains(stream.Gaps[0].Message, "upgrade") {
			t.Fatalf("status has %+v", stream)
		}
		h.Stop()
		h.Resume()
	}
	verify(h, api.VerifyRequest{AcceptLoss: true})
	wantTotal(t, h, 10, true)
}

func TestANewerFormatIsRefusedByNameAndLeftUntouched(t *testing.T) {
	original := crashed(t, threeSegments(t))
	testkit.Must(t, os.WriteFile(filepath.Join(original, "gaps"), envelope.Format{Magic: "VTh", Version: 1}.Wrap([]byte("[]")), 0o600))
	for pattern, name := range map[string]string{
		"segments/*2.seg": "segment", "ledger/*2.inv": "inventory", "settings/*2.rec": "settings record",
		"generations/*.gen": "generation", "tail.journal": "journal", "gaps": "list of gaps",
	} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(original)))
		rewriting(func(data []byte) []byte {
			if name == "journal" {
				return envelope.AppendBytes(nil, inNewerFormat(envelope.NewReader(data).Bytes()))
			}
			return inNewerFormat(data)
		})(t, dir, pattern)
		before := ownFiles(t, dir)
		err := hub.Run(t.Context(), hub.Config{Data: dir, Listen: "127.0.0.1:0"})
		if !errors.Is(err, envelope.ErrNewer) || !strings.Contains(err.Error(), name+" was written by a newer") || !strings.Contains(err.Error(), dir) {
			t.Errorf("a newer %s gave: %v", name, err)
		}
		if !maps.Equal(before, ownFiles(t, dir)) {
			t.Errorf("refusing a newer %s changed the folder", name)
		}
	}
}

// ownFiles returns the content of a data folder, but for JetStream's files and the invite, which has the port.
func ownFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testkit.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "jetstream") || path == "admin.invite" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	}))
	return files
}
