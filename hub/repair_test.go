package hub_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/viewtally/viewtally/hub"
	"github.com/viewtally/viewtally/hub/api"
	"github.com/viewtally/viewtally/hub/hubtest"
	"github.com/viewtally/viewtally/internal/testkit"
	"github.com/viewtally/viewtally/jetstream"
)

const (
	streamsDir     = "jetstream/*/streams/"
	intakeBlocks   = streamsDir + "*_INTAKE/msgs/*.blk"
	masterBlocks   = streamsDir + "*_MASTER/msgs/*.blk"
	settingsBlocks = streamsDir + "*_SETTINGS/msgs/*.blk"
)

// A harm is done to every file that matches a pattern.
type harm func(t *testing.T, dir, pattern string)

func eachStored(t *testing.T, dir, pattern string, do func(path string) error) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		testkit.Must(t, do(path))
	}
}

func rewriting(change func([]byte) []byte) harm {
	return func(t *testing.T, dir, pattern string) {
		t.Helper()
		eachStored(t, dir, pattern, func(path string) error {
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, change(data), 0o600))
		})
	}
}

var (
	flipBit = rewriting(func(data []byte) []byte { data[len(data)*2/3] ^= 4; return data })
	cutTail = rewriting(func(data []byte) []byte { return data[:len(data)-10] })
	erase   = func(t *testing.T, dir, pattern string) { t.Helper(); eachStored(t, dir, pattern, os.RemoveAll) }
)

// threeSegments returns a hub with 300 views in three segments and a generation, and a title among its settings.
func threeSegments(t *testing.T) *hubtest.Hub {
	t.Helper()
	h := hubtest.Start(t, hub.Config{})
	hubtest.Ask[api.Catalogue](h, api.TrackSubject, api.TrackRequest{Videos: []api.Tracked{{Video: "/v/clip0", Title: "Clip"}}})
	for i := range 3 {
		h.Send("a", viewsAt(100*i, 100*i+100, 3)...)
		hubtest.Ask[api.Holdings](h, api.SealSubject, api.Empty{})
	}
	h.RunBatch()
	return h
}

// crashed returns a copy of a quiet hub's folder, which is what SIGKILL would leave.
func crashed(t *testing.T, h *hubtest.Hub) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "hub")
	testkit.Must(t, os.CopyFS(dir, os.DirFS(h.Config.Data)))
	h.Stop()
	return dir
}

func startOn(t *testing.T, dir string) *hubtest.Hub {
	t.Helper()
	h := hubtest.Start(t, hub.Config{Data: dir})
	h.Settle()
	return h
}

func verify(h *hubtest.Hub, request api.VerifyRequest) api.Verification {
	return hubtest.Ask[api.Verification](h, api.VerifySubject, request)
}

func gapsOf(h *hubtest.Hub) []api.Gap {
	return hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}).Stream.Gaps
}

func awaitNoGap(t *testing.T, h *hubtest.Hub) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if gaps := gapsOf(h); len(gaps) > 0 {
			return fmt.Errorf("gaps: %+v", gaps)
		}
		return nil
	})
}

func TestAnyOneDamagedCopyIsSurvived(t *testing.T) {
	whole := threeSegments(t)
	whole.Send("a", viewsAt(300, 310, 3)...)
	password, original := whole.Invite().Password, crashed(t, whole)
	for _, pattern := range []string{
		intakeBlocks, masterBlocks, settingsBlocks, streamsDir + "*_LEDGER/msgs/*.blk", streamsDir + "*/meta.inf",
		"segments/*", "ledger/*", "settings/*", "generations/*", "tail.journal",
	} {
		for name, harm := range map[string]harm{"flip": flipBit, "cut": cutTail, "erase": erase} {
			t.Run(name+" "+pattern, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				testkit.Must(t, os.CopyFS(dir, os.DirFS(original)))
				harm(t, dir, pattern)
				h := startOn(t, dir)
				awaitNoGap(t, h)
				h.RunBatch()
				wantTotal(t, h, 310, true)
				if title := h.All().Videos[0].Title; title != "Clip" || h.Invite().Password != password {
					t.Errorf("the settings have changed: the title is %q", title)
				}
				verify(h, api.VerifyRequest{Repair: true})
				if found := verify(h, api.VerifyRequest{}); !found.Whole {
					t.Errorf("after a repair: %+v", found)
				}
			})
		}
	}
}

func TestVerifyFindsDamageAndRepairRestoresTheSecondCopy(t *testing.T) {
	for _, tc := range []struct{ pattern, what, other string }{
		{"segments/*2.seg", "segment 2", "jetstream"},
		{"settings/*1.rec", "settings record 1", "jetstream"},
		{"ledger/*3.inv", "inventory 3", "jetstream"},
		{"generations/*1.gen", "generation 1", "segments"},
		{"tail.journal", "the tail's journal", "segments"},
		{masterBlocks, "segment ", "segments"},
		{settingsBlocks, "settings record ", "settings"},
		{intakeBlocks, "the intake stream", "segments"},
	} {
		t.Run(tc.what, func(t *testing.T) {
			t.Parallel()
			h := threeSegments(t)
			h.RunBatch()
			if strings.HasSuffix(tc.pattern, ".blk") { // a running server would answer from its cache
				h.Stop()
				rewriting(func(data []byte) []byte { data[bytes.Index(data, []byte("VT"))+6] ^= 1; return data })(t, h.Config.Data, tc.pattern)
				h.Resume()
			} else {
				flipBit(t, h.Config.Data, tc.pattern)
			}
			for range 2 {
				if found := verify(h, api.VerifyRequest{}); found.Whole || found.Damaged != 1 || !strings.HasPrefix(found.Damage[0].What, tc.what) {
					t.Fatalf("verify found %+v", found)
				}
			}
			if status := hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}); !strings.Contains(fmt.Sprint(status.Warnings), tc.what) {
				t.Errorf("status warns %q", status.Warnings)
			}
			if found := verify(h, api.VerifyRequest{Repair: true}); !found.Whole || found.Repaired != 1 {
				t.Fatalf("a repair gave %+v", found)
			}
			if found := verify(h, api.VerifyRequest{}); !found.Whole {
				t.Fatalf("after a repair: %+v", found)
			}
			h.Stop()
			erase(t, h.Config.Data, tc.other)
			h.Resume()
			awaitNoGap(t, h)
			h.RunBatch()
			wantTotal(t, h, 300, true)
		})
	}
}

func TestARepairOfTheIntakeStreamOutlastsARestart(t *testing.T) {
	h := threeSegments(t)
	h.Stop()
	rewriting(func(data []byte) []byte { data[len(data)/2] ^= 1; return data })(t, h.Config.Data, intakeBlocks)
	h.Resume()
	if found := verify(h, api.VerifyRequest{Repair: true}); !found.Whole || found.Repaired != 1 {
		t.Fatalf("a repair gave %+v", found)
	}
	h.Stop()
	h.Resume()
	if found := verify(h, api.VerifyRequest{}); !found.Whole {
		t.Errorf("after a restart: %+v", found)
	}
}

func TestADamagedAgentStateDoesNotKeepTheHubFromStarting(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	conn, err := h.Invite().Connect()
	testkit.Must(t, err)
	for _, agent := range []string{"a", "b"} {
		_, err = conn.RequestWithContext(t.Context(), jetstream.HeartbeatPrefix+agent, []byte(`{"report":{"version":"of-`+agent+`"}}`))
		testkit.Must(t, err)
	}
	conn.Close()
	h.Stop()
	rewriting(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("of-b"), []byte("of-c")) })(t, h.Config.Data, streamsDir+"*_STATE/msgs/*.blk")
	h.Resume()
	if agents := hubtest.Ask[api.Status](h, api.StatusSubject, api.Empty{}).Agents; len(agents) != 1 || agents[0].Name != "a" {
		t.Errorf("the agents are %+v", agents)
	}
}

func TestADamagedDescriptionOfAStreamIsWrittenAgain(t *testing.T) {
	h := threeSegments(t)
	h.Stop()
	rewriting(bytes.ToUpper)(t, h.Config.Data, streamsDir+"VIEWTALLY_*/meta.inf")
	h.Resume()
	h.Settle()
	eachStored(t, h.Config.Data, streamsDir+"VIEWTALLY_*/meta.inf", func(path string) error {
		data, err := os.ReadFile(path)
		if !bytes.Contains(data, []byte(`"name"`)) {
			t.Errorf("%s is still damaged", path)
		}
		return err
	})
}

func TestAFlippedSequenceDoesNotExhaustTheServer(t *testing.T) {
	h := threeSegments(t)
	h.Stop()
	// The first message's length says where the second is, and its sequence follows its own length.
	rewriting(func(data []byte) []byte { data[int(data[0])+int(data[1])<<8+4+3] ^= 4; return data })(t, h.Config.Data, masterBlocks)
	var log lockedLog
	h.Config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	h.Resume()
	if found := verify(h, api.VerifyRequest{}); !found.Whole || !log.has("looks damaged") {
		t.Errorf("verify found %+v", found)
	}
}

func TestAFlippedLengthOfHeadersIsDamage(t *testing.T) {
	original := threeSegments(t)
	original.Stop()
	for _, bit := range []int{0, 2, 5, 6, 9, 30} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(original.Config.Data)))
		rewriting(func(data []byte) []byte {
			data[bytes.Index(data, []byte("NATS/1.0"))-4+bit/8] ^= 1 << (bit % 8)
			return data
		})(t, dir, masterBlocks)
		h := startOn(t, dir)
		if found := verify(h, api.VerifyRequest{Repair: true}); !found.Whole {
			t.Errorf("bit %d: a repair gave %+v", bit, found)
		}
		h.Stop()
	}
}

type lockedLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, line...)
	return len(line), nil
}

func (l *lockedLog) has(words string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.text, []byte(words))
}
